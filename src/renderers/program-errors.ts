// kustomize and helm quote their input in errors: literals, env files, patches and values. So their message is not
// printed. What is printed is picked from it: fixed phrases, and names that are known to be no values.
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
  String.raw`(?<label>unknown field|function|no template|error calling|missing property) ["']?(?<word>[\w.-]+)["']?`,
  String.raw`(?<path>[\w.@~+/-]*[\w/])(?<place>(?::\d+){0,2})`,
].join('|');

const PART = new RegExp(`(?<phrase>${PHRASES}|${RESOURCE_ID})|${CANDIDATES}`, 'g');

export interface KnownText {
  /** The file as the user knows it, if this is one that the renderer was meant to read. */
  file(path: string): string | undefined;
  /** Whether this is a template's own code or text, as opposed to a value. */
  isCode(text: string): boolean;
}

const MOST_PARTS = 12;

/** Where the fault is and what kind it is, in the renderer's order; empty if nothing in the message is known. */
export function safeParts(message: string, known: KnownText): string[] {
  const parts = [...message.matchAll(PART)].flatMap(({ groups = {} }) => {
    const { phrase, text, code, pointer, label, word = '', path = '', place } = groups;
    if (phrase) return phrase.replace(/^failed to run .*/, 'git failed');
    if (pointer) return `at ${pointer}`;
    if (label) return label === 'unknown field' || known.isCode(word) ? `${label} "${word}"` : label;
    if (text) return known.isCode(text) ? text : [];
    if (code) return known.isCode(code) && !code.includes('"') ? `at ${code}` : [];
    const file = known.file(path);
    return file ? file + place : [];
  });
  return unique(parts).slice(0, MOST_PARTS);
}
