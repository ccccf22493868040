// A server, webhook or proxy can quote a value escaped, cut short or line by line, so no search for the value is safe.
// The message about a sensitive object is therefore built anew, from the parts that cannot hold a value.
import { unique } from '../model/collections.ts';
import { textAt } from '../model/json.ts';
import { enumerate } from '../model/words.ts';
import { WITHHELD } from '../secrets/secrecy.ts';
import type { Failure } from './failure.ts';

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

const NAME = '[a-z0-9.-]+';
const PREAMBLE = String.raw`^(?:Internal error occurred: |\S+ "[^"]*" is forbidden: )?`;

/** Each is anchored where the API server's own words stand, before any text from a webhook, a policy or the object. */
const OPENINGS = [
  `admission webhook "${NAME}" (?:denied the request|does not support dry run)`,
  `failed calling webhook "${NAME}"`,
  `ValidatingAdmissionPolicy '${NAME}' with binding '${NAME}' denied request`,
  String.raw`User "[^"]*" cannot \w+ resource "[\w/]+" in API group "[\w.-]*"(?: in the namespace "${NAME}")?`,
  `(?:exceeded|failed|insufficient) quota: ${NAME}`,
  `namespaces "${NAME}" not found`,
  `unable to create new content in namespace ${NAME} because it is being terminated`,
].map((opening) => new RegExp(`${PREAMBLE}(${opening})`));

/** Server-side apply names the field first, and may then quote its value. */
const SCHEMA_FAULT =
  /^failed to create typed patch object \(.*?\): (?:errors:\s+)?(\.[\w./-]+: (?:field not declared in schema|expected (?:string|map|list|numeric|boolean)))/;
const FIXED_PHRASES = /illegal base64 data|cannot unmarshal|quantities must match|request is too large/;
const FIELD_PATH = /^[\w.-]+(?:\[[\w./-]+\][\w.-]*)*$/;

export function safeMessage({ status, reason, message, causes, isSafe }: Failure): string {
  // Where no answer arrived, the words are Node's or our own.
  if (status === 0 || isSafe) return message;
  const opening = OPENINGS.map((pattern) => pattern.exec(message)?.[1]).find(Boolean);
  // A webhook writes its own causes, so those are no safer than its message.
  const fields = (opening ? [] : causes)
    .filter(({ field }) => FIELD_PATH.test(field))
    .map((cause) => `${cause.field} ${textAt(CAUSES, cause.reason) ?? 'is invalid'}`);
  const detail =
    opening ??
    SCHEMA_FAULT.exec(message)?.[1] ??
    FIXED_PHRASES.exec(message)?.[0] ??
    enumerate(unique(fields));
  const answer = [status, STATUS_REASONS.test(reason) && reason].filter(Boolean).join(' ');
  return `The server answered ${answer}${detail && `: ${detail}`}. ${WITHHELD}`;
}

export const safeWarning = (warning: string): string =>
  `${/^unknown field "[\w.[\]-]+"$/.exec(warning)?.[0] ?? 'The server or a webhook warns about it'}. ${WITHHELD}`;
