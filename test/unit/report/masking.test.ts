import { describe, expect, it } from 'vitest';
import { parseConfig } from '../../../src/report/config/parse.ts';
import { toReport } from '../../../src/report/report.ts';
import { configMap, object, secret } from '../../support/objects.ts';
import { action, planOf } from '../../support/plans.ts';

const { mask } = parseConfig({ mask: [{ kind: 'ConfigMap', path: 'data.token' }] }, 'f');
const refused = (desired, rest = {}) =>
  action('Error', desired, undefined, { reason: 'invalid', message: 'No.', desired, ...rest });
const reported = (one, options = {}) =>
  toReport(planOf([one]), { showSecrets: false, ...options }).actions[0];

describe("an Error's manifest", () => {
  it('is in the report', () => expect(reported(refused(configMap('c'))).manifest).toEqual(configMap('c')));

  it.each([
    [
      'a Secret, whose field may be misspelt',
      refused(object('v1', 'Secret', 's', { stringdata: { a: 'x' } })),
      {},
    ],
    [
      'an unknown kind, which may be a misspelt Secret',
      refused(object('v1', 'Secrets', 's'), { reason: 'unknown-kind' }),
      {},
    ],
    ['an object with a value from a Secret', refused(configMap('c'), { hiddenValues: [] }), {}],
    ['an object that a mask selects', refused(configMap('c', { tokn: 'x' })), { mask }],
    ['a plan that did not track hidden values', refused(configMap('c')), { isStored: true }],
  ])('is left out for %s', (_, one, options) => expect(reported(one, options).manifest).toBeUndefined());
});

it('masks a hook like any other object', () => {
  const hook = { ...action('Create', undefined, secret('s', { key: 'hunter2' })), phases: ['PreSync'] };
  const { hooks } = toReport({ ...planOf([]), hooks: [hook] }, { showSecrets: false });
  expect(JSON.stringify(hooks)).toMatch(/"key":"\*\*\*"/);
});

it('takes a masked value out of a message, and lists no masked image', () => {
  const findings = [{ code: 'field-stays', severity: 'warning', message: 'It keeps hunter2.' }];
  const update = action('Update', configMap('c', { token: 'hunter2' }), configMap('c'), { findings });
  expect(reported(update, { mask }).findings[0].message).toBe('It keeps ***.');
  const place = ['spec', 'image'];
  const created = action('Create', undefined, object('a.io/v1', 'W', 'w', { spec: { image: 'x:hunter2' } }), {
    hiddenValues: [{ before: place, after: place }],
  });
  expect(toReport(planOf([created]), { showSecrets: false }).images).toEqual([]);
});

it("withholds why forcing fails from a stored Secret's conflict, and keeps who conflicts", () => {
  const conflict = refused(secret('s'), {
    reason: 'conflict',
    message: 'It says hunter2.',
    conflicts: [{ path: '.data.a', manager: 'helm' }],
  });
  expect(reported(conflict, { isStored: true }).message).toMatch(/^Its fields conflict with helm\. The rest/);
});
