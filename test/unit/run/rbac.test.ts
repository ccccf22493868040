import { expect, it } from 'vitest';
import { asManifest } from '../../../src/model/identity.ts';
import { serverSideRules, withoutInventory } from '../../../src/plan/server-side.ts';
import { identityObjects, rightsFor } from '../../../src/run/rbac/ci-identity.ts';
import { needsOfPlanning } from '../../../src/run/rbac/needs.ts';
import { readRights } from '../../../src/run/rbac/reader.ts';
import { configMap, deployment, job, namespace, secret, withMeta } from '../../support/objects.ts';
import { scriptedCluster } from '../../support/scripted-cluster.ts';

const needsOf = (objects, { hooks = [], ...options } = {}) =>
  needsOfPlanning(
    {
      manifests: objects.map(asManifest),
      hooks: hooks.map(asManifest),
      namespace: 'shop',
      rules: serverSideRules('kubectl', 'kubectl', false),
      ...withoutInventory(),
    },
    scriptedCluster([namespace('shop')]),
    { deletes: false, impact: false, readOnly: false, simulate: false, ...options },
  );
const verbsOn = (rights, plural) =>
  [
    ...new Set(rights.filter(({ resource }) => resource.plural === plural).flatMap(({ verbs }) => verbs)),
  ].sort();

it('grants a delete only where the plan prunes', async () => {
  expect(verbsOn(rightsFor(await needsOf([configMap('a')])), 'configmaps')).toEqual([
    'create',
    'get',
    'patch',
  ]);
  expect(verbsOn(rightsFor(await needsOf([configMap('a')], { deletes: true })), 'configmaps')).toContain(
    'delete',
  );
});

it("grants the create that a hook's dry-run needs", async () => {
  const hook = withMeta(job('migrate'), { name: undefined, generateName: 'migrate-' });
  expect(verbsOn(rightsFor(await needsOf([configMap('a')], { hooks: [hook] })), 'jobs')).toContain('create');
});

it('grants no Secret for the findings', async () => {
  const rights = rightsFor(await needsOf([deployment('web')], { impact: true }));
  expect([verbsOn(rights, 'secrets'), verbsOn(rights, 'configmaps')]).toEqual([[], ['get', 'list']]);
});

it('confines an identity that may write to dry-runs, and lets a reader only read', async () => {
  const [user, objects] = [{ kind: 'User', name: 'ci' }, [deployment('web'), secret('s', {})]];
  const kindsFor = (rights) => identityObjects(user, rights).map(({ kind }) => kind);
  expect(kindsFor(rightsFor(await needsOf(objects)))).toContain('ValidatingAdmissionPolicy');
  const reads = readRights(await needsOf(objects, { readOnly: true }));
  expect(reads.flatMap(({ verbs }) => verbs).filter((verb) => !['get', 'list'].includes(verb))).toEqual([]);
  expect(kindsFor(reads)).not.toContain('ValidatingAdmissionPolicy');
});
