import { expect, it } from 'vitest';
import { expiryWatch, lockOn, withLock } from '../../../../src/cluster/inventory/lock.ts';
import { annotated, configMap } from '../../../support/objects.ts';

const lock = (renewTime) => ({ holder: 'a', renewTime, durationSeconds: 15 });

it('leaves no trace once it is given up, nor of the leases of earlier releases', () => {
  const locked = withLock(annotated(configMap('i'), { 'kubeplan.dev/pending': '{}' }), lock('1'));
  expect([lockOn(locked), withLock(locked, undefined)]).toEqual([lock('1'), configMap('i')]);
});

it.each([
  ['not JSON', 15],
  ['{"durationSeconds":99999}', 60],
])('takes %s for a lock that lasts %i s', (text, seconds) =>
  expect(lockOn(annotated(configMap('i'), { 'kubeplan.dev/lock': text })).durationSeconds).toBe(seconds),
);

it("expires by the watcher's own clock, counted from the last renewal that it saw", () => {
  const hasExpired = expiryWatch();
  const seen = [
    ['1970', 0],
    ['1970', 14],
    ['1971', 16],
    ['1971', 30],
    ['1971', 31],
  ];
  expect(seen.map(([time, seconds]) => hasExpired(lock(time), Number(seconds) * 1000))).toEqual([
    false,
    false,
    false,
    false,
    true,
  ]);
});
