import { UserError } from './errors.ts';

const UNIT_MS: Readonly<Record<string, number>> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  ms: 1,
  s: 1e3,
  m: 60e3,
  h: 3600e3,
};
/** Node's timers fire at once when given more than this. */
const LONGEST_MS = 2 ** 31 - 1;

/** Reads a Go duration such as `1m30s`. A bare number is seconds, as in kubectl. */
export function parseDurationMs(text: string): number {
  const spelled = /^\d+$/.test(text) ? `${text}s` : text;
  const parts = [...spelled.matchAll(/(\d+(?:\.\d+)?|\.\d+)(ns|us|µs|ms|s|m|h)/gy)];
  if (spelled === '' || parts.map(([part]) => part).join('') !== spelled) {
    throw new UserError(`"${text}" is not a duration. Write it like 30s, 5m or 1h30m.`);
  }
  return Math.min(
    LONGEST_MS,
    parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (UNIT_MS[unit] ?? 0), 0),
  );
}
