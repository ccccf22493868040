import fc from 'fast-check';
import { expect, it } from 'vitest';
import { formatQuantity, ONE, parseQuantity } from '../../../src/model/quantity.ts';

it.each([
  ['500m', 0.5],
  ['1.5Gi', '1536Mi'],
  ['1e3', '1k'],
  ['2E', '2000P'],
  ['.1', '100000u'],
])('%s equals %s', (a, b) => {
  expect(parseQuantity(a)).toBe(parseQuantity(b));
  expect(parseQuantity(a)).toBeGreaterThan(0n);
});

it('reads back what it prints', () => {
  fc.assert(
    fc.property(
      fc.bigInt(0n, 10n ** 6n),
      fc.constantFrom(10n ** 6n, ONE, ONE * 2n ** 20n),
      (n, unit) => parseQuantity(formatQuantity(n * unit)) === n * unit,
    ),
  );
});
