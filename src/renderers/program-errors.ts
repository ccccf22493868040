// kustomize and helm quote their input in errors: literals, env files, patches and values. So their message is not
// printed. What is printed is picked from it: fixed phrases, keys, and other words that are known to be no values.
import { unique } from '../model/collections.ts';

/** The renderers' own words for a kind of fault. None has a part that comes from the input. */
const PHRASES = [
  'no such file or directory',
  'permission denied',
  'is a directory',
  'cycle detected',
  'is not in or below',
  'is empty',
  'unable to find one of',
  'invalid Kustomization',
  'invalid literal source',
  'expected key=value',
  'literal sources',
  'env source files',
  'file sources',
  'has invalid utf8 bytes',
  'is not a valid key name',
  'illegally repeats the key',
  'does not exist; cannot merge or replace',
  'behavior must be merge or replace',
  'missing (?:metadata\\.name|kind|Resource metadata)',
  'may not add resource with an already registered id',
  'no resource matches strategic merge patch',
  'failed to find unique target for patch',
  'unable to parse SM or JSON patch',
  '(?:add|remove|replace|move|copy|test) operation does not apply',
  'doc is missing (?:path|key)',
  'nothing selected by',
  'unable to find field',
  'multiple matches for selector',
  'wrong [nN]ode [kK]ind',
  'namespace transformation produces ID conflict',
  'expected (?:sequence|mapping|scalar)(?: or (?:sequence|mapping|scalar))? node',
  "expected kind '?(?:Kustomization|Component)",
  'trouble configuring builtin [A-Z][A-Za-z6902]+(?:Transformer|Generator)',
  'external plugins disabled',
  'must specify --enable-helm',
  "failed to run '[^']*?git (?=fetch|remote|checkout|submodule)",
  "couldn't find remote ref",
  'Could not resolve host',
  'Authentication failed',
  'connection refused',
  'hit \\d+s timeout',
  'yaml: line \\d+',
  'line \\d+: mapping key',
  'already defined at line \\d+',
  "did not find expected (?:key|node content|alphabetic or numeric character|'-' indicator|',' or '[\\]}]'|<document start>)",
  "could not find expected ':'",
  '(?:mapping values|block sequence entries|mapping keys) are not allowed in this context',
  'found (?:character that cannot start any token|unexpected end of stream|unknown escape character|a tab character that violates indentation)',
  'unknown anchor',
  'invalid map key',
  'cannot unmarshal (?:string|number|bool|array|object)(?: into Go struct field [\\w.]+)?',
  '(?:YAML )?parse error',
  'execution error',
  'nil pointer evaluating',
  "can't evaluate field",
  "range can't iterate",
  'wrong type for value',
  'wrong number of args',
  'incompatible types for comparison',
  'index (?:out of range|of untyped nil)',
  'missing value for (?:if|range|with|command)',
  'unexpected (?:EOF|\\{\\{(?:end|else)\\}\\})',
  'unclosed action',
  'unterminated quoted string',
  'undefined variable',
  'not defined',
  "values don't meet the specifications of the schema",
  'does not match pattern',
  'missing propert(?:y|ies)',
  'additional propert(?:y|ies)',
  'value must be one of',
  'got (?:string|number|boolean|array|object|null), want (?:string|number|integer|boolean|array|object|null)',
  '(?:min|max)(?:Length|Items|imum)(?=:)',
  'failed parsing --set(?:-\\w+)? data',
  'has no value',
  'Chart\\.yaml file is missing',
  'chart\\.metadata\\.\\w+ is (?:required|invalid)',
  'library charts are not installable',
  'found in Chart\\.yaml, but missing in charts/ directory',
  'chart requires kubeVersion',
  'is incompatible with Kubernetes v[\\d.]+',
  'invalid release name',
].join('|');

/** An object as kustomize names it, such as `Secret.v1.[noGrp]/db.[noNs]`. */
const RESOURCE_ID = String.raw`\b[A-Z]\w*\.(?:v\d\w*|\[noVer\])\.[\w.[\]-]+/[\w.[\]:-]*[\w\]]`;

/** What stands in these is kept if the caller knows it: a path, a word of a template, the text of a `fail`. */
const CANDIDATES = [
  String.raw`(?<=execution error at \([^)\n]*\): )(?<text>[^\n]+)`,
  String.raw`(?<=\bat <)(?<code>[^\n]*?)(?=>:)`,
  String.raw`(?<=- at ')(?<pointer>/[\w./-]*)(?=':)`,
  String.raw`(?<label>unknown field|function|no template|template(?= ")|error calling|missing property) ["']?(?<word>[\w.-]+)["']?`,
  String.raw`(?<path>[\w.@~+/-]*[\w/])(?<place>(?::\d+){0,2})`,
].join('|');

const PART = new RegExp(`(?<phrase>${PHRASES}|${RESOURCE_ID})|${CANDIDATES}`, 'g');

export interface KnownText {
  /** The file as the user knows it, if this is one that the renderer was meant to read. */
  file(path: string): string | undefined;
  /** Whether this is a template's own code or text, as opposed to a value. */
  isCode(text: string): boolean;
  /** The texts that hold values, such as YAML files and `KEY=VALUE`. Without them, no key and no other word is told. */
  readonly inputs?: readonly string[];
}

const KEY = /(?<=^|[\s{,"'-])[A-Za-z][\w./-]*(?=["']?:(?:\s|$|(?<=":)))|^[\w.[\]-]+(?==)/gm;

function vocabularyOf(inputs: readonly string[]): { keys: Set<string>; valueWords: Set<string> } {
  const text = inputs.join('\n');
  return {
    keys: new Set((text.match(KEY) ?? []).flatMap((key) => [key, ...key.split('.')])),
    valueWords: new Set(
      text
        .replace(KEY, '')
        .toLowerCase()
        .match(/[a-z\d]+/g),
    ),
  };
}

/** For a fault that has no phrase: the program's sentences, less each word that a value has too. */
function proseIn(message: string, valueWords: ReadonlySet<string>): string[] {
  // What a template or a quotation says may be made from a value.
  const own = message.replace(/(?:execution error|error calling)[^]*|"[^"\n]*"|'[^'\n]*'|\[.*\]/g, ':');
  return (own.match(/(?<![\w./-])[a-z]+(?: [a-z]+){2,}(?![\w/-])/g) ?? []).map((sentence) =>
    sentence.replace(/[a-z]{4,}/g, (word) => (valueWords.has(word) ? '…' : word)),
  );
}

const MOST_PARTS = 12;

/** Where the fault is and what kind it is, in the renderer's order; empty if nothing in the message is known. */
export function safeParts(message: string, known: KnownText): string[] {
  const { keys, valueWords } = vocabularyOf(known.inputs ?? []);
  /** A plain word counts only in quotes or at a path, or each "name" of a sentence would. */
  const isKey = (word: string, index: number): boolean =>
    !valueWords.has(word.toLowerCase()) &&
    word.split('/').every((step) => keys.has(step.replace(/\[\]$/, ''))) &&
    (/["']/.test(message.charAt(index - 1)) || /[A-Z/]/.test(word.slice(1)));
  const matches = [...message.matchAll(PART)];
  const parts = matches.flatMap(({ groups = {}, index }) => {
    const { phrase, text, code, pointer, label, word = '', path = '', place } = groups;
    if (phrase) return phrase.replace(/^failed to run .*/, 'git failed');
    if (pointer) return `at ${pointer}`;
    if (label === 'template') return known.isCode(`"${word}"`) ? `template "${word}"` : [];
    if (label) return label === 'unknown field' || known.isCode(word) ? `${label} "${word}"` : label;
    if (text) return known.isCode(text) ? text : [];
    if (code) return known.isCode(code) && !code.includes('"') ? `at ${code}` : [];
    const file = known.file(path);
    return file ? file + place : isKey(path, index) ? `"${path}"` : [];
  });
  const hasReason = matches.some(
    ({ groups = {} }) => groups.label ?? (groups.phrase && !new RegExp(RESOURCE_ID).test(groups.phrase)),
  );
  return unique([...parts, ...(hasReason || !known.inputs ? [] : proseIn(message, valueWords))]).slice(
    0,
    MOST_PARTS,
  );
}
