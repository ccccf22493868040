import { expect, it } from 'vitest';
import { finding } from '../../../../src/model/finding.ts';
import { toPageData } from '../../../../src/report/formats/html.ts';
import { addressOf, viewAt } from '../../../../src/report/page/addresses.ts';
import {
  matchesIn,
  NO_FILTER,
  objectsFound,
  passingChips,
  rowsOf,
} from '../../../../src/report/page/filter.ts';
import { toReport } from '../../../../src/report/report.ts';
import { configMap } from '../../../support/objects.ts';
import { action, app, planOf } from '../../../support/plans.ts';

const inShop = { app: 'shop' };
const hook = action('Create', undefined, configMap('a#b ?\ud800'), { ...inShop, phases: ['PreSync'] });
const plan = {
  ...planOf([
    action('Create', undefined, configMap('new', { peer: 'idle' }), inShop),
    action('Unchanged', configMap('idle'), undefined, inShop),
    action('Unchanged', configMap('user'), undefined, {
      ...inShop,
      findings: [finding('stale-config', 'Old.')],
    }),
    action('Error', configMap('old'), undefined, {
      ...inShop,
      reason: 'invalid',
      message: 'No.',
      cause: 'drift',
      alsoAtBase: true,
    }),
  ]),
  apps: [app('shop'), app('far', 'unrendered', { message: 'No chart.' }), app('quiet', 'untouched')],
};
const dataOf = (shown) => toPageData(toReport(shown, { showSecrets: false }), { showUnchanged: false });

it.each([
  [{}, [], 'far shop user new old'],
  [{}, ['shop'], 'far shop'],
  [{ actions: ['unchanged'] }, [], 'shop user idle'],
  [{ actions: ['create', 'error'] }, [], 'shop new old'],
  [{ severities: ['warning'] }, [], 'far shop user'],
  [{ severities: ['danger'] }, [], ''],
  [{ actions: ['create'], severities: ['warning'] }, [], ''],
  [{ search: 'IDLE' }, [], 'shop idle shop new'],
  [{ search: 'no chart' }, [], 'far'],
  [{ search: 'quiet' }, [], 'quiet'],
])('with %j and %j collapsed lists "%s"', (chosen, collapsed, names) => {
  const [data, filter] = [dataOf(plan), { ...NO_FILTER, ...chosen }];
  const rows = rowsOf(data, passingChips(objectsFound(data, filter), filter, false), filter, collapsed);
  expect(rows.map(({ name }) => name).join(' ')).toBe(names);
});

it('gives each app, object and hook an address of its own', () => {
  const data = dataOf({ ...plan, hooks: [hook, hook] });
  for (const item of [...data.apps, ...data.objects]) expect(viewAt(data, addressOf(item))).toBe(item);
  expect(['', '#', '#/', '#/app/gone'].map((hash) => viewAt(data, hash))).toEqual([
    'overview',
    'overview',
    'overview',
    undefined,
  ]);
});

it('finds every word, in any case', () =>
  expect(matchesIn('Web web', ['web', 'b w'])).toEqual([
    [0, 3],
    [4, 7],
    [2, 5],
  ]));
