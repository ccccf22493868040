import { expect, it } from 'vitest';
import { withBaseRules } from '../../../../src/report/config/config.ts';
import { parseConfig } from '../../../../src/report/config/parse.ts';

const merged = (branch, base) => withBaseRules(parseConfig(branch, 'branch'), parseConfig(base, 'base'));

it('lets a branch add gates and masks, and remove none', () => {
  const { failOn, deny, mask } = merged(
    { failOn: 'delete', mask: [{ path: 'data' }] },
    { failOn: 'danger', deny: [{ kind: 'Pod' }], mask: [{ path: 'spec' }] },
  );
  expect([failOn, deny.length, mask.length]).toEqual([['delete', 'danger'], 1, 2]);
});

it("does not let a branch hide a change, accept one, or replace check's default gate", () =>
  expect(merged({ ignore: [{ kind: 'Pod' }], acceptInDescription: true, failOn: 'none' }, {})).toMatchObject({
    ignore: [],
    acceptInDescription: false,
    setsFailOn: false,
    notices: [{ code: 'ignore-differs' }],
  }));

it('takes the same ignore rules in another order for the same', () => {
  const rules = [{ kind: 'Pod' }, { path: 'spec.replicas' }];
  expect(merged({ ignore: rules }, { ignore: rules.toReversed() }).notices).toEqual([]);
});

it.each([
  [{ default: {} }, '"default" is not a key'],
  [{ failOn: 'dangerous' }, 'failOn: "dangerous" is not an action'],
  [{ apps: [{ name: 'a' }] }, 'the app "a" has no input'],
  [{ apps: [1, 2].map(() => ({ name: 'a', chart: 'c' })) }, 'two apps are named "a"'],
  [{ ignore: [{ path: 'metadata' }] }, "takes in the object's identity"],
  [{ mask: [{ path: 'a[' }] }, 'is not a path'],
])('refuses %j', (written, message) => expect(() => parseConfig(written, 'f')).toThrow(message));
