// What is printed of the server's messages.
// A server, webhook or proxy can quote a value escaped, cut short or line by line, so no search for the value is safe.
// The message about a sensitive object is therefore built anew, from the parts that cannot hold a value.
import { unique } from '../model/collections.ts';
import { textAt } from '../model/json.ts';
import { asSentence, enumerate, shorten } from '../model/words.ts';
import { WITHHELD } from '../objects/secrets/secrecy.ts';
import type { Failure } from './failure.ts';
import { quotablePart, withoutPreamble } from './rejection.ts';

const STATUS_REASONS =
  /^(?:Unauthorized|Forbidden|NotFound|AlreadyExists|Conflict|Gone|Invalid|ServerTimeout|Timeout|TooManyRequests|BadRequest|MethodNotAllowed|NotAcceptable|RequestEntityTooLarge|UnsupportedMediaType|InternalError|Expired|ServiceUnavailable)$/;

const CAUSES: Readonly<Record<string, string>> = {
  FieldValueRequired: 'is required',
  FieldValueDuplicate: 'is given twice',
  FieldValueNotSupported: 'has an unsupported value',
  FieldValueForbidden: 'is forbidden',
  FieldValueTooLong: 'is too long',
  FieldValueTooMany: 'has too many items',
  FieldValueTypeInvalid: 'has the wrong type',
};

const FIELD_PATH = /^[\w.-]+(?:\[[\w./-]+\][\w.-]*)*$/;

export function safeMessage({ status, reason, message, causes, isSafe }: Failure): string {
  // Where no answer arrived, the words are Node's or our own.
  if (status === 0 || isSafe) return message;
  const fields = causes
    .filter(({ field }) => FIELD_PATH.test(field))
    .map((cause) => `${cause.field} ${textAt(CAUSES, cause.reason) ?? 'is invalid'}`);
  // A webhook's refusal has a quotable part, so the causes that it wrote are never used.
  const detail = quotablePart(message) ?? enumerate(unique(fields));
  const answer = [status, STATUS_REASONS.test(reason) && reason].filter(Boolean).join(' ');
  return `The server answered ${answer}${detail && `: ${detail}`}. ${WITHHELD}`;
}

export const safeWarning = (warning: string): string =>
  `${quotablePart(warning) ?? 'The server or a webhook warns about it'}. ${WITHHELD}`;

const LONGEST_MESSAGE = 1500;

/** A failure as one sentence. For a `sensitive` object it has only the safe parts. */
export function serverWords(failure: Failure, sensitive: boolean): string {
  const words = sensitive ? safeMessage(failure) : withoutPreamble(failure.message);
  return asSentence(shorten(words.replace(/\s*\n\s*/g, '; '), LONGEST_MESSAGE));
}
