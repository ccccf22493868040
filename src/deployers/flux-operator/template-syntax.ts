// Rewrites a ResourceSet's template so that Helm evaluates it as the operator does. Both use Go's text/template and
// Sprig, but the operator has the delimiters `<<` and `>>`, fails on a missing key, and has a few functions of its own.
// Written from the documented behaviour of the ResourceSet API, as of flux-operator 0.58.
import { Unrendered, UserError } from '../../model/errors.ts';

/** Helm has these and the operator does not. They include all that could reach outside the template. */
const FOREIGN = new RegExp(
  `^(?:${`include tpl required lookup env expandenv getHostByName now date uuidv4 rand(?:Alpha|Ascii|Numeric|Bytes)\\w*
    \\w+Toml fromYaml\\w* fromJsonArray toYamlPretty semver\\w* (?:mustM|m)erge\\w* \\w*[dD]eepCopy (?:camel|snake|kebab|swap)case
    gen[A-Z]\\w+ bcrypt htpasswd \\w+cryptAES derivePassword buildCustomCert`.replace(/\s+/g, '|')})$`,
);

const OWN_FUNCTIONS = new Map([
  ['inputs', '$kubeplanInputs'],
  ['toYaml', 'include "toYaml"'],
  ['mustToYaml', 'include "toYaml"'],
  ['slugify', 'include "slugify"'],
]);

const QUOTED = String.raw`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\x60[^\x60]*\x60`;
const NAME = String.raw`[\p{L}_][\p{L}\d_]*`;
const TOKEN = new RegExp(
  String.raw`(?<end>>>)|\/\*.*?\*\/|${QUOTED}|\d[\w.]*|(?<base>\$[\p{L}\d_]*|\)|${NAME})(?<fields>(?:\.${NAME})*)|(?<ofDot>(?:\.${NAME})+)|.`,
  'suy',
);

/** `pluck` gives no item for a missing key, and `index` then fails. `split` makes maps that `pluck` does not take. */
const strictField = (receiver: string, key: string): string =>
  /^_\d+$/.test(key) ? `(index ${receiver} "${key}")` : `(index (pluck "${key}" ${receiver}) 0)`;

/** Helm would take these braces for the start of an action. */
const asPlainText = (text: string): string => text.replace(/\{(?=\{|$)|(?<=\{)\{/g, '{{"{"}}');

interface RewrittenAction {
  readonly text: string;
  readonly end: number;
  /** Its first word. */
  readonly keyword: string | undefined;
}

function rewriteAction(template: string, start: number): RewrittenAction {
  const [parentheses, words]: [number[], string[]] = [[], []];
  let text = '';
  TOKEN.lastIndex = start;
  for (let match = TOKEN.exec(template); match; match = TOKEN.exec(template)) {
    const { end, base = '.', ofDot, fields = ofDot } = match.groups ?? {};
    if (end) return { text: `{{${text}}}`, end: TOKEN.lastIndex, keyword: words[0] };
    if (match[0] === '(') parentheses.push(text.length);
    if (match[0] === '}') throw new UserError('a template has a "}" between "<<" and ">>". Remove it.');
    if (FOREIGN.test(base))
      throw new UserError(`a template calls "${base}", which the Flux Operator does not have. Remove it.`);
    if (/^(?:define|block|template)$/.test(base))
      throw new Unrendered(`a template uses "${base}", which kubeplan cannot evaluate.`);
    if (/^\p{L}/u.test(base)) words.push(base);
    if (fields === undefined) text += match[0];
    else {
      const opening = base === ')' ? (parentheses.pop() ?? text.length) : text.length;
      const receiver = text.slice(opening) + (OWN_FUNCTIONS.get(base) ?? base);
      text = text.slice(0, opening) + fields.split('.').slice(1).reduce(strictField, receiver);
    }
  }
  throw new UserError('a template has a "<<" that is not closed. Add the ">>".');
}

/** The body of a Helm template that is given the row as its dot. */
export function inHelmSyntax(template: string): string {
  let [result, position, depth] = ['', 0, 0];
  for (let start = template.indexOf('<<'); start >= 0; start = template.indexOf('<<', position)) {
    const { text, end, keyword = '' } = rewriteAction(template, start + 2);
    result += asPlainText(template.slice(position, start)) + text;
    position = end;
    depth += /^(?:if|range|with)$/.test(keyword) ? 1 : keyword === 'end' ? -1 : 0;
    if (depth < 0) throw new UserError('a template has an "end" too many. Remove it.');
  }
  if (depth > 0) throw new UserError('a template lacks an "end". Add it.');
  // The operator's dot is empty.
  return `{{ $kubeplanInputs := . }}{{ range list dict }}${result}${asPlainText(template.slice(position))}{{ end }}`;
}
