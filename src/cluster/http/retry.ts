import { type Failure, isCertificateFault } from '../failure.ts';
import { isTransient } from '../rejection.ts';

const MOST_ATTEMPTS = 6;
const MOST_THROTTLED_ATTEMPTS = 10;
const MOST_TIMED_OUT_ATTEMPTS = 2;
const LONGEST_WAIT_MS = 30_000;

/** The pause before the next attempt, given the failures so far; undefined means give up. */
export function retryDelayMs(failures: readonly Failure[], random: number): number | undefined {
  const last = failures.at(-1);
  if (!last || !isTransient(last) || isCertificateFault(last) || last.reason === 'ENOTFOUND')
    return undefined;
  const throttled = failures.filter(({ status }) => status === 429).length;
  const timedOut = failures.filter(({ reason }) => reason === 'ETIMEDOUT').length;
  if (
    failures.length - throttled >= MOST_ATTEMPTS ||
    throttled >= MOST_THROTTLED_ATTEMPTS ||
    timedOut >= MOST_TIMED_OUT_ATTEMPTS
  )
    return undefined;
  const backoff = Math.min(2000, 100 * 2 ** (failures.length - 1)) * (0.5 + random / 2);
  return Math.min(LONGEST_WAIT_MS, Math.max(backoff, last.retryAfterMs ?? 0));
}

const PATIENCE_MS = 4000;
const THROTTLED_PATIENCE_MS = 30_000;
const FEWEST_FAULTS = 12;
const REST_MS = 3000;

/** Notices that the server is gone, so that the requests still queued fail at once and not each in its own time. */
export class Breaker {
  #faults = 0;
  #failingSince = 0;
  #open: { readonly failure: Failure; readonly until: number } | undefined;

  /** The failure to answer with, while the breaker is open. */
  refusal(now: number): Failure | undefined {
    return this.#open && now < this.#open.until ? this.#open.failure : undefined;
  }

  /** One webhook or aggregated API that is down answers 500 or 503, which says nothing about the rest. */
  record(failure: Failure | undefined, startedAt: number, now: number): void {
    if (!failure || ![0, 429, 502, 504].includes(failure.status)) {
      this.#faults = 0;
      this.#open = undefined;
      return;
    }
    if (this.#faults++ === 0) this.#failingSince = now;
    const patience = failure.status === 429 ? THROTTLED_PATIENCE_MS : PATIENCE_MS;
    // One broken connection fails all requests in flight. Only a request that started after that counts as a further
    // failure.
    if (
      this.#faults >= FEWEST_FAULTS &&
      startedAt >= this.#failingSince &&
      now - this.#failingSince >= patience
    ) {
      this.#open = { failure, until: now + REST_MS };
    }
  }
}
