import { expect, it } from 'vitest';
import { leaseFor, pendingElsewhere, withLease } from '../../../../src/cluster/inventory/leases.ts';
import { configMap } from '../../../support/objects.ts';

it("protects another run's entries until the lease expires or ends", () => {
  const held = withLease(configMap('i'), 'one', leaseFor(['a'], 100), 0);
  expect(
    [
      ['two', 'a', 50],
      ['two', 'b', 50],
      ['one', 'a', 50],
      ['two', 'a', 101],
    ].map(([run, key, now]) => pendingElsewhere(held, run, now)(key)),
  ).toEqual([true, false, false, false]);
  expect(withLease(held, 'one', undefined, 50).metadata.annotations).toEqual({});
});

it('covers every entry when the list would not fit in an annotation', () => {
  const held = withLease(
    configMap('i'),
    'one',
    leaseFor(
      Array.from({ length: 30_000 }, (_, index) => `k${index}`),
      100,
    ),
    0,
  );
  expect([JSON.stringify(held).length < 1000, pendingElsewhere(held, 'two', 0)('k7')]).toEqual([true, true]);
});
