import { expect, it } from 'vitest';
import { locatorFor } from '../../../../src/report/formats/locations.ts';

const at = (file, line = 5) => ({ file, line });
const report = {
  apps: [
    { name: 'root' },
    { name: 'release', parent: 'root', source: at('/repo/apps/release.yaml') },
    { name: 'removed', parent: 'root' },
  ],
  actions: [
    { app: 'root', source: at('/repo/clusters/apps.yaml') },
    { app: 'release', source: at('/cache/chart/templates/web.yaml') },
  ],
};
const files = { pathOf: (file) => /^\/repo\/(.*)/.exec(file)?.[1], inputs: ['/repo/values.yaml'] };

it.each([
  ['its own file', report.actions[0], at('clusters/apps.yaml')],
  ["its app's declaration, if its file is elsewhere", report.actions[1], at('apps/release.yaml')],
  ["its app's declaration, if it is pruned", { app: 'release' }, at('apps/release.yaml')],
  ["a file of its app's parent, if the app is removed", { app: 'removed' }, at('clusters/apps.yaml', 1)],
])('an object is shown at %s', (_, subject, place) =>
  expect(locatorFor(report, files)(subject)).toEqual(place),
);

it("shows a remote chart's object at the values file", () => {
  const actions = [{ source: at('oci://example.invalid/web') }];
  expect(locatorFor({ actions }, files)(actions[0])).toEqual(at('values.yaml', 1));
});

it('takes relative paths at their word where the files are not at hand', () => {
  const actions = [{ source: at('<stdin>') }, { source: at('./deploy/a.yaml') }];
  const locate = locatorFor({ actions }, { pathOf: () => undefined, inputs: [] });
  expect(actions.map(locate)).toEqual([at('deploy/a.yaml', 1), at('deploy/a.yaml')]);
});
