// Rewrites an ApplicationSet's Go template so that Helm evaluates it as the controller does. The two use the same engine
// and nearly the same functions, but Helm treats a missing key differently.
// Follows applicationset/utils/{utils,template_functions}.go of Argo CD 3.4.3.
import { Unrendered, UserError } from '../../model/errors.ts';
import { shorten } from '../../model/words.ts';

/** Helm has these and the controller does not, or they could reach outside the template. */
const FOREIGN =
  /^(?:include|tpl|required|lookup|env|expandenv|getHostByName|(?:to|from|mustTo)Toml|fromJsonArray|toYamlPretty|mustToYaml)$/;

const QUOTED = String.raw`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\x60[^\x60]*\x60`;
const FIELDS = String.raw`(?:\.[\p{L}_][\p{L}\d_]*)+`;
const TOKEN = new RegExp(
  String.raw`(?<end>\}\})|\/\*.*?\*\/|${QUOTED}|(?<slug>slugify\b(?:\s+(?<most>\d+)(?:\s+(?<smart>true|false)\b)?)?)|(?<base>\$[\p{L}\d_]*|\))?(?<fields>${FIELDS})|\$[\p{L}\d_]*|\d[\w.]*|(?<word>[\p{L}_][\p{L}\d_]*)|.`,
  'suy',
);

export const HELPERS = `{{- define "normalize" }}{{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}{{ end }}
{{- define "slug" }}{{ regexReplaceAll "[-.]+" (include "normalize" .) "-" }}{{ end }}`;

/** A smart cut falls between two words. */
function slugHelper(most: number, isSmart: boolean): { name: string; text: string } {
  const name = `slugify-${most}-${isSmart}`;
  const cut = `{{ if and ${isSmart && most > 0} (gt (len $s) ${most}) }}{{ regexFind "^.*-" (trunc ${most + 1} $s) | trimSuffix "-" | default (trunc ${most} $s) }}{{ else }}{{ trunc ${most || 253} $s }}{{ end }}`;
  return { name, text: `{{- define "${name}" }}{{ $s := include "slug" . }}${cut}{{ end }}` };
}

export interface TemplateOptions {
  /** `missingkey=error`. */
  readonly isStrict: boolean;
  /** The fields, such as `.metadata.labels`, that are maps of strings in the controller. */
  readonly textMaps: readonly string[];
}

const OPERAND = new RegExp(String.raw`^\s+(\$[\p{L}\d_]*)?(${FIELDS})?\s`, 'u');

/** Whether the operand at `position` is a map of strings: by its fields, or as a variable that was set to one. */
function isTextMapAt(text: string, position: number, { textMaps }: TemplateOptions): boolean {
  const [, variable, own] = OPERAND.exec(text.slice(position)) ?? [];
  const assignments = [...text.slice(0, position).matchAll(/(\$\w+)\s*:?=\s*(?:\$\w*)?([.\w]*)/g)];
  const fields = own ?? assignments.findLast(([, name]) => name === variable)?.[2];
  return textMaps.includes(fields ?? '');
}

/** `helpers` receives the definitions that the result needs. */
export function rewriteTemplate(
  text: string,
  options: TemplateOptions,
  helpers: Map<string, string>,
): string {
  const fault = (why: string): UserError =>
    new UserError(`the template "${shorten(text, 100)}" ${why}. Fix it.`);
  let [result, position, depth] = ['', 0, 0];
  for (let start = text.indexOf('{{'); start >= 0; start = text.indexOf('{{', position)) {
    result += text.slice(position, start + 2);
    TOKEN.lastIndex = start + 2;
    const [parentheses, words]: [number[], string[]] = [[], []];
    for (let isOpen = true; isOpen; position = TOKEN.lastIndex) {
      const match = TOKEN.exec(text);
      if (!match) throw fault('has an action that is not closed');
      const { end, slug, most = '50', smart, base, fields, word } = match.groups ?? {};
      const opening = match[0].startsWith(')') ? parentheses.pop() : undefined;
      if (match[0] === '(') parentheses.push(result.length);
      if (word && FOREIGN.test(word)) throw fault(`calls "${word}", which Argo CD does not have`);
      if (word && /^(?:define|block|template)$/.test(word))
        throw new Unrendered(
          `the template "${shorten(text, 100)}" uses "${word}", which kubeplan cannot evaluate.`,
        );
      if (word) words.push(word);
      isOpen = !end;
      if (fields) {
        // In Helm a field of a missing key is a fault, and in parentheses it is not.
        const receiver = base === ')' ? `${result.slice(opening)})` : base;
        const step = (from: string | undefined, key: string): string =>
          options.isStrict ? `(index (pluck "${key}" ${from ?? '.'}) 0)` : `(${from ?? ''}.${key})`;
        result =
          result.slice(0, base === ')' ? opening : undefined) +
          fields.split('.').slice(1).reduce(step, receiver);
      } else if (slug) {
        const helper = slugHelper(Number(most), smart !== 'false');
        helpers.set(helper.name, helper.text);
        result += `include "${helper.name}"`;
      } else if (word === 'index' && isTextMapAt(text, TOKEN.lastIndex, options)) {
        // A missing key of such a map gives an empty string. In Helm every map holds values of any type, and only `get` does that.
        result += 'get';
      } else result += word === 'normalize' ? 'include "normalize"' : match[0];
    }
    depth += /^(?:if|range|with)$/.test(words[0] ?? '') ? 1 : words[0] === 'end' ? -1 : 0;
    if (depth < 0) throw fault('has an "end" too many');
  }
  if (depth > 0) throw fault('lacks an "end"');
  return result + text.slice(position);
}
