import { codeOf, messageOf } from '../model/errors.ts';
import { type Json, type JsonObject, listAt, recordAt, textAt } from '../model/json.ts';
import { shorten } from '../model/words.ts';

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
  /** It stands for the refusal that a request with this verb would get, by a review of the identity's rights. */
  readonly deniedVerb?: string;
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

export const isCertificateFault = ({ status, reason }: Failure): boolean =>
  status === 0 && /CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(reason);

/**
 * Only the API's own NotFound for the object means that it is absent, and that names the object. A gateway's 404 does
 * not, and neither does the one for a path that the server does not serve, as while it starts.
 */
export const isNotFound = ({ status, reason, details }: Failure): boolean =>
  status === 404 && reason === 'NotFound' && Boolean(textAt(details, 'name'));
