// The e2e tests hold these to a real `helm upgrade`.
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { NO_PATHS } from '../../../src/renderers/input-paths.ts';
import { needsPrograms, openApps, storedRelease } from '../../support/apps.ts';
import { configMap, crd, namespace, object, secret } from '../../support/objects.ts';

needsPrograms('helm');

const [SHOP, OLD] = [namespace('shop'), configMap('old')];

async function release(live, { files = {}, intent = 'apply' } = {}) {
  const appIn = (root) => ({
    deployer: 'helm',
    intent,
    inventory: { type: 'helm', name: 'web' },
    input: { ...NO_PATHS, chart: { path: join(root, 'chart'), release: 'web', values: [] } },
  });
  const chart = {
    'chart/Chart.yaml': '{apiVersion: v2, name: app, version: 1.0.0}',
    'chart/templates/a.yaml': [configMap('a')],
  };
  return (await openApps(appIn, { live, files: { ...chart, ...files } })).app();
}

it.each([
  ['an install', [SHOP], 'apply', ['a Create', 'new-inventory']],
  ['an upgrade', [SHOP, OLD, storedRelease('web', [OLD])], 'apply', ['a Create', 'old Delete']],
  ['an uninstall', [SHOP, OLD, storedRelease('web', [OLD], { status: 'failed' })], 'destroy', ['old Delete']],
])('plans %s', async (_, live, intent, expected) =>
  expect(await (await release(live, { intent })).plan()).toEqual(expected),
);

it.each([
  ['pending-upgrade', storedRelease('web', [OLD], { status: 'pending-upgrade' })],
  ['no longer serves', storedRelease('web', [object('extensions/v1beta1', 'Ingress', 'web')])],
  ["Helm's format", { ...storedRelease('web', []), data: { release: btoa('?') } }],
])('refuses to upgrade a release: %s', (message, stored) =>
  expect(release([SHOP, stored])).rejects.toThrow(message),
);

it('refuses an install into a namespace that does not exist', async () => {
  const app = await release([]);
  expect((await app.readInventory(app.cluster)).refusal.message).toContain('--create-namespace');
});

it('installs crds/, and says that an upgrade does not', async () => {
  const files = { 'chart/crds/a.yaml': [crd('example.com', 'Widget')] };
  expect((await release([SHOP], { files })).names).toEqual(['widgets.example.com', 'a']);
  expect(await release([SHOP, storedRelease('web', [])], { files })).toMatchObject({
    names: ['a'],
    notices: [{ code: 'helm-crds' }],
  });
});

it('hides what a chart looks up in a Secret, and leaves it unverified in a sandbox', async () => {
  const files = {
    'chart/templates/a.yaml': `apiVersion: v1
kind: ConfigMap
metadata: {name: a}
data:
  a: {{ dig "data" "a" "" (lookup "v1" "Secret" "shop" "login") | quote }}`,
  };
  const [live] = (await release([SHOP, { ...secret('login'), data: { a: btoa('hunter2') } }], { files }))
    .manifests;
  expect(live).toMatchObject({ object: { data: { a: btoa('hunter2') } }, hiddenFields: [['data', 'a']] });
  expect((await release(undefined, { files })).manifests[0].unverifiedReason).toContain('looks up');
});
