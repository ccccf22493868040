// Flux's `${…}` substitution. It looks like the shell's and differs in much; a test holds it to `flux envsubst`.
// Follows envsubst/ of fluxcd/pkg, as in Flux 2.8.
import { globMatcher } from '../../model/glob.ts';

/** The variable's value. `hasDefault` says that the expression has one for when it is empty. */
export type Variables = (name: string, hasDefault: boolean) => string;

/** The message never quotes the text, which may be a Secret's. */
export class BadSubstitution extends Error {}

const MOST_NESTED = 100;
const reversed = (text: string): string => [...text].reverse().join('');

function withoutPrefix(value: string, pattern: string, longest: boolean): string {
  const [matches, chars] = [globMatcher(pattern, ''), [...value]];
  const lengths = chars.map((_, index) => (longest ? chars.length - index : index + 1));
  return chars.slice(lengths.find((length) => matches(chars.slice(0, length).join(''))) ?? 0).join('');
}

/** In bytes. Anything but integers leaves the value whole. */
function slice(value: string, [offset = '', length]: readonly string[]): string {
  if (![offset, length ?? '0'].every((text) => /^[-+]?\d{1,18}$/.test(text))) return value;
  const bytes = Buffer.from(value);
  const start = Number(offset) < 0 ? Math.max(0, bytes.length + Number(offset)) : Number(offset);
  return bytes
    .subarray(start, length === undefined ? undefined : Math.max(start, start + Number(length)))
    .toString();
}

/** Go maps letter by letter, so "ß" stays. */
const recased = (text: string, isUpper: boolean): string =>
  text.replace(
    /./gsu,
    (char) =>
      [isUpper ? char.toUpperCase() : char.toLowerCase()].find(({ length }) => length === char.length) ??
      char,
  );

function evaluate(operator: string, value: string, args: readonly string[]): string {
  const [first = '', second] = args;
  switch (operator) {
    case '^':
    case ',':
      return value.replace(/^./su, (char) => recased(char, operator === '^'));
    case '^^':
    case ',,':
      return recased(value, operator === '^^');
    case ':':
      return slice(value, args);
    case '#':
    case '##':
      return withoutPrefix(value, first, operator === '##');
    case '%':
    case '%%':
      return reversed(withoutPrefix(reversed(value), reversed(first), operator === '%%'));
    case '/':
      return value.replace(first, () => second ?? '');
    case '//':
      return value.replaceAll(first, () => second ?? '');
    case '/#':
      return second !== undefined && value.startsWith(first) ? second + value.slice(first.length) : value;
    case '/%':
      return second !== undefined && value.endsWith(first)
        ? value.slice(0, value.length - first.length) + second
        : value;
    default:
      return value || args.join('');
  }
}

const NAME = /[\p{L}\p{Nd}_]+/uy;
const OPERATOR = /:[-=?+]|[=:]|[,^]{1,2}|\/[/#%]?|#{1,2}|%{1,2}/y;
const UP_TO_BRACE = /(?:(?!\$\{)[^}])+/y;
const UP_TO_COLON = /(?:(?!\$\{)[^}:])+/y;
const ESCAPED_UP_TO_SLASH = /(?:\$\$|\\[/\\]|(?!\$\{)[^/])+/y;
const ESCAPED_UP_TO_BRACE = /(?:\$\$|\\[/\\]|(?!\$\{)[^}])+/y;

export function substitute(text: string, variables: Variables): string {
  let position = 0;
  const take = (pattern: RegExp): string | undefined => {
    pattern.lastIndex = position;
    const found = pattern.exec(text)?.[0];
    position += found?.length ?? 0;
    return found;
  };
  const must = (pattern: RegExp): string => {
    const found = take(pattern);
    if (found === undefined)
      throw new BadSubstitution('a "${" does not start a substitution that Flux can read');
    return found;
  };

  /** From after a `${` to after its `}`. */
  function expression(depth: number): string {
    if (depth > MOST_NESTED) throw new BadSubstitution(`substitutions are nested over ${MOST_NESTED} deep`);
    const isLength = take(/#/y) !== undefined;
    const name = must(NAME);
    const operator = isLength ? '' : (take(OPERATOR) ?? '');
    const argument = (pattern: RegExp, hasEscapes = false): string =>
      take(/\$\{/y)
        ? expression(depth + 1)
        : hasEscapes
          ? must(pattern).replace(/\$(\$)|\\([/\\])/g, '$1$2')
          : must(pattern);
    const hasDefault = /^(?::[-=?+]|=)$/.test(operator);
    const args: string[] = [];
    if (hasDefault) while (text[position] !== '}') args.push(argument(UP_TO_BRACE));
    else if (/^[#%]/.test(operator)) args.push(argument(UP_TO_BRACE));
    else if (operator === ':')
      args.push(argument(UP_TO_COLON), ...(take(/:+/y) ? [argument(UP_TO_BRACE)] : []));
    else if (operator.startsWith('/')) {
      args.push(argument(ESCAPED_UP_TO_SLASH, true));
      must(/\/+/y);
      if (text[position] !== '}') args.push(argument(ESCAPED_UP_TO_BRACE, true));
    }
    must(/\}/y);
    const value = variables(name, hasDefault);
    return isLength ? String(Buffer.byteLength(value)) : evaluate(operator, value, args);
  }

  const parts: string[] = [];
  for (const marks = /\$[${]/g; ;) {
    marks.lastIndex = position;
    const mark = marks.exec(text);
    parts.push(text.slice(position, mark?.index));
    if (!mark) return parts.join('');
    position = marks.lastIndex;
    parts.push(mark[0] === '$$' ? '$' : expression(0));
  }
}
