import { expect, it } from 'vitest';
import { globMatcher } from '../../../src/model/glob.ts';

it.each([
  ['a*.yaml', 'after.yaml', true],
  ['*', '.hidden', true],
  ['apps/*', 'apps/a/b', false],
  ['a?c', 'a/c', false],
  ['[a-c]x[^y]', 'bxz', true],
  ['[a-c]x[^y]', 'bxy', false],
  ['\\*', '*', true],
  ['[', '[', false],
])('matches %s against %s', (pattern, text, expected) => expect(globMatcher(pattern)(text)).toBe(expected));

it('lets * cross a slash without a separator, and stays quick', () => {
  expect(globMatcher('apps/*', '')('apps/a/b')).toBe(true);
  expect(globMatcher(`${'*a'.repeat(200)}b`)('a'.repeat(2000))).toBe(false);
});
