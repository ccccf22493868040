import { expect, it } from 'vitest';
import { parseSelector, selects } from '../../../src/model/selector.ts';

const object = { metadata: { labels: { tier: 'web', 'example.com/size': '3' } } };

it.each([
  ['tier=web', true],
  ['tier==db', false],
  ['tier!=db,zone!=a', true],
  ['tier in (db, web),!zone', true],
  ['tier notin (web)', false],
  ['example.com/size>2', true],
  ['zone', false],
  ['constructor', false],
  ['', true],
])('%j gives %s', (text, expected) => expect(selects(parseSelector(text), object)).toBe(expected));

it.each(['tier=(', 'tier in web', '=web', 'a,,b', 'size>big'])('refuses %j', (text) =>
  expect(() => parseSelector(text)).toThrow('label selector'),
);
