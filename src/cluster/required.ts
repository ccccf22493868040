import { UserError } from '../model/errors.ts';
import { asSentence } from '../model/words.ts';
import { isCertificateFault, type Result } from './failure.ts';
import { isTransient } from './rejection.ts';

/** The run cannot go on now, and may well later. */
export const unreachable = (message: string): UserError => new UserError(message, { code: 'unreachable' });

/** For a request that the whole run depends on. `what` completes "cannot …". */
export function required<T>(result: Result<T>, what: string): T {
  if (result.ok) return result.value;
  const { failure } = result;
  const advice =
    failure.status === 401
      ? 'The server refused the credentials: log in again.'
      : failure.status === 403
        ? 'Ask for that right, or use another identity.'
        : isCertificateFault(failure)
          ? "Check the kubeconfig's certificate authority."
          : isTransient(failure)
            ? 'Check that the cluster is up and can be reached.'
            : '';
  const message = `cannot ${what}: ${asSentence(failure.message)} ${advice}`.trim();
  if (failure.status === 403) throw new UserError(message, { code: 'forbidden' });
  throw isTransient(failure) || failure.status === 401 ? unreachable(message) : new UserError(message);
}
