import { expect, it } from 'vitest';
import { errorResult } from '../../../src/model/action.ts';
import { LAST_APPLIED } from '../../../src/model/object.ts';
import { classify, conflictResult } from '../../../src/plan/classify.ts';
import { annotated, configMap, withMeta } from '../../support/objects.ts';

const live = { ...withMeta(configMap('a'), { uid: 'u', resourceVersion: '7' }), status: { seen: true } };

it.each([
  [undefined, configMap('a'), 'Create'],
  [live, withMeta(configMap('a'), { resourceVersion: '8', managedFields: [] }), 'Unchanged'],
  [live, annotated(configMap('a'), { [LAST_APPLIED]: '{}' }), 'Unchanged'],
  [live, configMap('a', { a: '2' }), 'Update'],
])('classifies %#', (before, after, type) => expect(classify(before, after, 'server').type).toBe(type));

it('shows with a conflict what forcing would do, and why that would fail', () => {
  const conflicts = [{ path: '.data.a', manager: 'other' }];
  const forced = classify(live, configMap('a', { a: '2' }), 'server');
  expect(conflictResult(conflicts, { ...forced, replace: true })).toEqual({
    ...forced,
    type: 'Error',
    reason: 'conflict',
    message: expect.stringContaining('.data.a is owned by "other"'),
    conflicts,
  });
  expect(conflictResult(conflicts, errorResult('invalid', 'It is wrong.')).message).toContain(
    'would fail as well: It is wrong.',
  );
});
