import { expect, it } from 'vitest';
import { cliUtilsRules } from '../../../../src/deployers/cli-utils.ts';
import { keyOf } from '../../../../src/model/identity.ts';
import { firstObjection, spareNeeded, unlistKept } from '../../../../src/plan/prune/guards.ts';
import { annotated, configMap, KEEP, namespace, OWNER } from '../../../support/objects.ts';
import { action } from '../../../support/plans.ts';

const ours = annotated(configMap('a'), { [OWNER]: 'ours' });
const theirs = annotated(ours, { [OWNER]: 'theirs' });

it.each([
  [ours, {}, undefined],
  [annotated(ours, KEEP), {}, 'keep'],
  [annotated(theirs, KEEP), {}, 'owned-by-other'],
  [annotated(configMap('a'), KEEP), {}, 'keep'],
  [configMap('a'), {}, 'not-owned'],
  [configMap('a'), { policy: 'adopt' }, undefined],
  [theirs, { prune: false }, 'owned-by-other'],
  [annotated(ours, KEEP), { prune: false }, 'prune-disabled'],
])('guards a prune (%#)', (live, overrides, reason) =>
  expect(firstObjection(live, cliUtilsRules('ours', overrides).pruneGuards, [])?.reason).toBe(reason),
);

it('lets an ignore rule come first', () =>
  expect(firstObjection(theirs, [], [{ names: ['a'] }]).reason).toBe('ignored'));

it('spares what a staying object needs, and keeps that object listed', () => {
  const space = action('Delete', namespace('shop'));
  const kept = {
    ...action('Skip', configMap('a')),
    reason: 'keep',
    message: 'Kept.',
    needs: [keyOf(space.id)],
  };
  expect(unlistKept(spareNeeded([kept, space], []))).toEqual([
    kept,
    expect.objectContaining({ reason: 'in-use' }),
  ]);
  expect(unlistKept([kept])[0].leavesInventory).toBe(true);
  expect(spareNeeded([{ ...action('Delete', configMap('a')), needs: kept.needs }, space], [])[1].type).toBe(
    'Delete',
  );
});
