/** Such as 1,000. toLocaleString would load ICU's data, which takes a tenth of the time of a small plan. */
export const formatNumber = (amount: number): string => String(amount).replace(/\B(?=(\d{3})+$)/g, ',');

export const count = (amount: number, noun: string, plural = `${noun}s`): string =>
  `${formatNumber(amount)} ${amount === 1 ? noun : plural}`;

/** "a, b and c", or "a, b, c and 4 more" past the limit. */
export function enumerate(items: readonly string[], limit = 5): string {
  const shown = items.length > limit + 1 ? [...items.slice(0, limit), `${items.length - limit} more`] : items;
  return shown.length < 2 ? shown.join('') : `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}`;
}

export const asSentence = (text: string): string =>
  /[.!?]$/.test(text.trimEnd()) ? text.trimEnd() : `${text.trimEnd()}.`;

export const shorten = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length - 1)}…` : text;

/** A URL as it can be printed: a password, or a token in its query, is left out. */
export const withoutCredentials = (url: string): string =>
  shorten(url.replace(/(?<=:\/\/)[^/]*@/, '').replace(/\?.*/s, ''), 300);

/** Whether the word stands in the text by itself, and not only within a longer one. */
export function hasWord(text: string, word: string): boolean {
  for (let start = word ? text.indexOf(word) : -1; start >= 0; start = text.indexOf(word, start + 1))
    if (!/\w/.test(text.charAt(start - 1) + text.charAt(start + word.length))) return true;
  return false;
}
