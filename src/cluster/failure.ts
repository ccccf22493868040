import { codeOf, messageOf, UserError } from '../model/errors.ts';
import { type Json, type JsonObject, listAt, recordAt, textAt } from '../model/json.ts';
import { asSentence, shorten } from '../model/words.ts';

export interface Cause {
  readonly reason: string;
  readonly field: string;
  readonly message: string;
}

/** A request that did not succeed. Its text is the server's own, and may quote what was sent. */
export interface Failure {
  /** The HTTP status, or 0 if no whole answer arrived. */
  readonly status: number;
  /** The Status object's reason, or Node's error code; empty for an answer that is not from the API. */
  readonly reason: string;
  readonly message: string;
  readonly details: JsonObject;
  readonly causes: readonly Cause[];
  readonly retryAfterMs?: number;
  /** The message is known to quote no value. */
  readonly isSafe?: boolean;
}

export interface Success<T> {
  readonly ok: true;
  readonly value: T;
  readonly status: number;
  readonly warnings: readonly string[];
}

export type Result<T> = Success<T> | { readonly ok: false; readonly failure: Failure };

export const succeeded = <T>(value: T): Success<T> => ({ ok: true, value, status: 200, warnings: [] });
export const failed = (failure: Failure): Result<never> => ({ ok: false, failure });

export const networkFailure = (error: unknown): Failure => ({
  status: 0,
  reason: codeOf(error) ?? '',
  message: messageOf(error) || (codeOf(error) ?? 'the connection failed'),
  details: {},
  causes: [],
});

export function failureOf(status: number, body: Json | undefined, text: string): Failure {
  const details = recordAt(body, 'details');
  return {
    status,
    reason: textAt(body, 'reason') ?? '',
    message:
      textAt(body, 'message') ??
      `status ${status}${text.trim() && `: ${shorten(text.trim().replace(/\s+/g, ' '), 200)}`}`,
    details,
    causes: listAt(details, 'causes').map((cause) => ({
      reason: textAt(cause, 'reason') ?? '',
      field: textAt(cause, 'field') ?? '',
      message: textAt(cause, 'message') ?? '',
    })),
  };
}

/** Server-side apply answers 500 to an unknown field, a wrong type or a repeated list key. */
const MANIFEST_FAULT =
  /failed to create typed (?:patch|live) object|field not declared in schema|duplicate entries for key|failed to convert new object|failed to (?:prune|merge|update ManagedFields)|cannot unmarshal|illegal base64|quantities must match|unable to parse quantity|is already allocated/;

export const isManifestFault = (failure: Failure): boolean =>
  failure.status === 500 && MANIFEST_FAULT.test(failure.message);

export const isCertificateFault = ({ status, reason }: Failure): boolean =>
  status === 0 && /CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(reason);

/** Whether the same request may well succeed later. */
export const isTransient = (failure: Failure): boolean =>
  failure.status === 0 ||
  failure.status === 408 ||
  failure.status === 429 ||
  (failure.status >= 500 && !isManifestFault(failure));

/**
 * Only the API's own NotFound for the object means that it is absent, and that names the object. A gateway's 404 does
 * not, and neither does the one for a path that the server does not serve, as while it starts.
 */
export const isNotFound = ({ status, reason, details }: Failure): boolean =>
  status === 404 && reason === 'NotFound' && Boolean(textAt(details, 'name'));

/** The run cannot go on now, and may well later. */
export class Unreachable extends UserError {}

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
  throw isTransient(failure) || failure.status === 401 ? new Unreachable(message) : new UserError(message);
}
