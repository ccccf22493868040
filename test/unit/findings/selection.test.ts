import fc from 'fast-check';
import { expect, it } from 'vitest';

import { isSameObstacle } from '../../../src/findings/simulate/rollout-state.ts';
import { isTypo } from '../../../src/findings/workloads/selection.ts';

it.each([
  ['web', 'wbe', true],
  ['frontend', 'fronted', true],
  ['frontend', 'Frontend', true],
  ['payment', 'payments', true],
  ['v1', 'v2', false],
  ['web-a', 'web-b', false],
  ['api', 'worker', false],
])('%s for %s is a typo: %s', (a, b, expected) => expect(isTypo(a, b)).toBe(expected));

it('finds a typo whichever word is the right one', () =>
  fc.assert(
    fc.property(
      fc.stringMatching(/^[ab1-]{0,5}$/),
      fc.stringMatching(/^[ab1-]{0,5}$/),
      (a, b) => isTypo(a, b) === isTypo(b, a),
    ),
  ));

it('tells an obstacle by its causes, not by its counts', () => {
  const by = (reason) => ({ by: 'scheduler', reason });
  const earlier = by('0/3 nodes are available: 3 Insufficient cpu.');
  expect(isSameObstacle(earlier, by('0/4 nodes are available: 4 Insufficient cpu.'))).toBe(true);
  expect(
    isSameObstacle(earlier, by('0/3 nodes are available: 1 Insufficient cpu, 2 Insufficient memory.')),
  ).toBe(false);
});
