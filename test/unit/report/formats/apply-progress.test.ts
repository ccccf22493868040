import { expect, it } from 'vitest';
import { outcomeLine, progressLine } from '../../../../src/report/formats/apply-progress.ts';
import { configMap } from '../../../support/objects.ts';
import { action } from '../../../support/plans.ts';

const ended = (type, outcome, rest = {}) =>
  action(type, configMap('c'), configMap('c'), { execution: { outcome, message: 'Why.' }, ...rest });

it.each([
  [ended('Create', 'done'), '+ created ConfigMap shop/c'],
  [ended('Update', 'done', { replace: true }), '~ replaced ConfigMap shop/c'],
  [ended('Delete', 'failed'), '! failed ConfigMap shop/c: Why.'],
  [ended('Update', 'skipped'), '/ skipped ConfigMap shop/c: Why.'],
])('tells what became of an action (%#)', (each, line) => expect(progressLine(each)).toBe(line));

it('counts what was done, and not what was planned', () => {
  expect(outcomeLine([ended('Create', 'done'), ended('Create', 'failed'), ended('Unchanged', 'done')])).toBe(
    'Applied: 1 created, 1 unchanged, 1 failed.',
  );
  expect(outcomeLine([])).toBe('Applied: nothing.');
});
