// Shell patterns as Go's path.Match reads them: `*`, `?`, `[a-z]`, `[^a]`, and `\` before a plain character.
// No regular expression is used, which a pattern from a pull request could make slow.
import { UserError } from './errors.ts';
import { count, shorten } from './words.ts';

type Token = '*' | ((char: string) => boolean);

function classToken(body: string): Token | undefined {
  const isNegated = body.startsWith('^');
  const text = isNegated ? body.slice(1) : body;
  const ranges = [...text.matchAll(/(?:\\(.)|([^\\-]))(?:-(?:\\(.)|([^\\-])))?/gsuy)];
  if (text === '' || ranges.map(([range]) => range).join('') !== text) return undefined;
  const bounds = ranges.map(([, a, b, c, d]) => [a ?? b ?? '', c ?? d ?? a ?? b ?? ''] as const);
  return (char) => bounds.some(([low, high]) => low <= char && char <= high) !== isNegated;
}

function tokensOf(pattern: string, separator: string): (Token | undefined)[] {
  return [...pattern.matchAll(/\\(.)|\[((?:\\.|[^\\\]])*)\]|./gsu)].map(([whole, escaped, body]) => {
    if (body !== undefined) return classToken(body);
    if (whole === '*') return '*';
    if (whole === '[' || whole === '\\') return undefined;
    return whole === '?' ? (char) => char !== separator : (char) => char === (escaped ?? whole);
  });
}

/** `*` and `?` do not match the `separator`; pass '' to let them match anything. A malformed pattern matches nothing. */
export function globMatcher(pattern: string, separator = '/'): (text: string) => boolean {
  if (!/[*?[\\]/.test(pattern)) return (text) => text === pattern;
  const [tokens, plainEnd] = [tokensOf(pattern, separator), pattern.split(/[*?[\]\\]/).at(-1) ?? ''];
  return (text) => {
    if (!text.endsWith(plainEnd)) return false;
    const chars = [...text];
    // For each length, whether the tokens so far match the text's start of that length.
    let reached = [true, ...chars.map(() => false)];
    for (const token of tokens) {
      if (!token) return false;
      const next = [token === '*' && reached[0] === true];
      for (const [index, char] of chars.entries())
        next.push(
          token === '*'
            ? reached[index + 1] === true || (next[index] === true && char !== separator)
            : reached[index] === true && token(char),
        );
      reached = next;
    }
    return reached.at(-1) === true;
  };
}

export const isGlob = (text: string): boolean => /[*?[]/.test(text);

/** With `{a,b}` for either, and a `**` between slashes for any number of directories. */
export function pathMatcher(pattern: string): (path: string) => boolean {
  const choices = withoutBraces(pattern).map((each) =>
    each.split('/').map((part) => (part === '**' ? part : globMatcher(part))),
  );
  return (path) =>
    choices.some((parts) => {
      const names = path.split('/');
      let reached = new Set([0]);
      for (const part of parts) {
        const first = Math.min(...reached);
        reached = new Set(
          part === '**'
            ? [...names.keys(), names.length].filter((index) => index >= first)
            : [...reached].flatMap((index) =>
                index < names.length && part(names[index] ?? '') ? index + 1 : [],
              ),
        );
      }
      return reached.has(names.length);
    });
}

const MOST_CHOICES = 1000;

/** The patterns that one with `{a,b}` stands for. */
export function withoutBraces(pattern: string): string[] {
  const [done, open]: [string[], string[]] = [[], [pattern]];
  for (const each of open) {
    const [whole, choices] = /\{([^{}]*)\}/.exec(each) ?? [];
    if (open.length > MOST_CHOICES)
      throw new UserError(
        `the pattern "${shorten(pattern, 80)}" has more than ${count(MOST_CHOICES, 'choice')}. Write a simpler one.`,
      );
    if (whole === undefined) done.push(each);
    else open.push(...(choices ?? '').split(',').map((choice) => each.replace(whole, () => choice)));
  }
  return done;
}
