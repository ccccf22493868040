import fc from 'fast-check';
import { expect, it } from 'vitest';
import { gatesOfAction } from '../../../../src/report/config/gates.ts';
import { parseConfig } from '../../../../src/report/config/parse.ts';
import { changesBetween } from '../../../../src/objects/diff/changes.ts';
import { parseFieldPath, spotsOf } from '../../../../src/objects/diff/field-path.ts';
import { valueAt } from '../../../../src/model/json.ts';
import { deployment, podSpec } from '../../../support/objects.ts';

const findings = [{ code: 'privilege', severity: 'warning' }];
const update = {
  type: 'Update',
  group: 'apps',
  kind: 'Deployment',
  namespace: 'prod-eu',
  name: 'web',
  findings,
  original: deployment('web'),
  updated: deployment('web', podSpec({ image: 'two' })),
};

it.each([
  [{ failOn: 'info' }, update, true],
  [{ failOn: 'danger' }, update, false],
  [{ failOn: 'privilege' }, update, true],
  [{ failOn: 'delete' }, update, false],
  [{ failOn: 'delete' }, { ...update, replace: true }, true],
  [{ deny: [{ kind: 'deployment.apps', namespace: 'prod-*' }] }, update, true],
  [{ deny: [{ name: '*-web' }] }, update, false],
  [{ deny: [{ kind: 'Deployment' }] }, { ...update, type: 'Unchanged' }, false],
  [{ deny: [{ path: 'spec.template' }] }, update, true],
  [{ deny: [{ path: 'spec.template.spec.containers[name=other].image' }] }, update, false],
  [
    { deny: [{ path: 'spec.*.spec.containers[*].image' }] },
    { ...update, type: 'Create', original: undefined },
    true,
  ],
])('%j (%#)', (config, action, trips) =>
  expect(gatesOfAction(parseConfig(config, 'f'), [], action).gates !== undefined).toBe(trips),
);

it('reads every path that the report prints', () => {
  const word = fc.string({ minLength: 1, maxLength: 4 });
  fc.assert(
    fc.property(word, word, (key, name) => {
      const [before, after] = [1, 2].map((value) => ({
        spec: { [key]: [{ name: `${name}x` }, { name, value }] },
      }));
      const [spot, ...more] = spotsOf(parseFieldPath(changesBetween(before, after)[0].path), before, after);
      expect([valueAt(before, spot.before), valueAt(after, spot.after), more]).toEqual([1, 2, []]);
    }),
  );
});
