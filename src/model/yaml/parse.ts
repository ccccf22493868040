import yaml from 'js-yaml';
import { type Json, listAt } from '../json.ts';
import { readBoolean, readFloat, readInteger, readNull } from './scalars.ts';
import { expandDocument } from './expand.ts';
import { type InputBudget, MAX_DEPTH, SyntaxProblem, TOO_DEEP } from '../limits.ts';
import { yamlGuard } from './guard.ts';

const scalarType = (name: string, read: (text: string) => unknown): yaml.Type =>
  new yaml.Type(`tag:yaml.org,2002:${name}`, {
    kind: 'scalar',
    resolve: (text: string | null) => read(text ?? '') !== undefined,
    construct: (text: string | null) => read(text ?? ''),
  });

function readBinary(text: string): string | undefined {
  const digits = text.replace(/[\r\n]/g, '');
  const bytes = Buffer.from(digits, 'base64');
  // Go replaces each invalid byte and Node each invalid run, so only a lone one is read alike.
  const decoded = bytes.toString();
  return bytes.toString('base64') === digits && (bytes.length === 1 || !decoded.includes('\uFFFD'))
    ? decoded
    : undefined;
}

const readTaggedFloat = (text: string): number | undefined => {
  const integer = readInteger(text);
  return integer === undefined ? readFloat(text) : Number(integer);
};

const KUBECTL_SCHEMA = yaml.FAILSAFE_SCHEMA.extend({
  implicit: [
    scalarType('null', readNull),
    scalarType('bool', readBoolean),
    scalarType('int', readInteger),
    scalarType('float', readTaggedFloat),
  ],
  explicit: [
    scalarType('binary', readBinary),
    // kubectl ignores a tag that it does not know.
    new yaml.Type('', { kind: 'scalar', multi: true, construct: (text: string | null) => text ?? '' }),
    new yaml.Type('', { kind: 'sequence', multi: true }),
    new yaml.Type('', { kind: 'mapping', multi: true }),
  ],
});

// eslint-disable-next-line no-control-regex -- these are the characters to find
const UNREADABLE = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029]/;

/** js-yaml quotes aliases and tags in its reasons, and an unquoted password can look like either. */
function safeReason(reason: string): string {
  if (reason.includes('maxDepth')) return TOO_DEEP;
  if (/alias|anchor/.test(reason))
    return 'an alias has no anchor, or is malformed. Quote a value that starts with * or &';
  if (/\btag\b/.test(reason))
    return 'a tag is malformed or does not fit its value. Quote a value that starts with !';
  if (reason.includes('duplicated'))
    return 'a key is given twice in a document that uses "<<". Keep one of the two';
  if (reason.includes('single document'))
    return 'text follows "...", which kubectl would drop. Start the next document with "---"';
  return `invalid YAML: ${reason}`;
}

function load(text: string, lines?: WeakMap<object, number>): unknown {
  const unreadable = UNREADABLE.exec(text);
  if (unreadable) {
    const line = text.slice(0, unreadable.index).split('\n').length - 1;
    throw new SyntaxProblem(
      unreadable[0] === '\0'
        ? 'it holds NUL bytes: it is binary, or UTF-16 without a byte order mark. Save it as UTF-8'
        : 'a control character or Unicode line break must be written as an escape, in double quotes',
      line,
    );
  }
  // The last of two equal keys wins, as in kubectl. Next to a merge its place would matter, and that is lost.
  const options = {
    schema: KUBECTL_SCHEMA,
    json: !/<<\s*:/.test(text),
    maxDepth: MAX_DEPTH + 5,
    listener: yamlGuard(lines),
  };
  try {
    return yaml.load(text, options as unknown as yaml.LoadOptions);
  } catch (error) {
    if (!(error instanceof yaml.YAMLException)) throw error;
    throw new SyntaxProblem(safeReason(error.reason), (error.mark as yaml.Mark | undefined)?.line);
  }
}

/** Reads one YAML document as kubectl does. */
export const parseYamlDocument = (text: string, budget: InputBudget): Json =>
  expandDocument(load(text), budget, /<<\s*:|&[\w-]/.test(text));

/** The line, from 0, on which each of a List's items starts. JSON is read as YAML for this, where that works. */
export function itemLines(text: string): (number | undefined)[] {
  const lines = new WeakMap<object, number>();
  try {
    return listAt(load(text, lines) as Json, 'items').map((item) => lines.get(item as object));
  } catch (error) {
    if (error instanceof SyntaxProblem) return [];
    throw error;
  }
}
