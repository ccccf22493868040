// Flux itself is not run: its objects are written here in its documented format.

import { describe, expect, it } from 'vitest';
import { buildAsFlux } from '../../src/deployers/flux/build.ts';
import { encodeKey } from '../../src/inventory/keys.ts';
import { parseManifests } from '../../src/manifests/load.ts';
import { idOf } from '../../src/model/identity.ts';
import { toYaml } from '../../src/render/yaml.ts';
import { openLab, uniqueName } from '../support/lab.ts';
import {
  annotated,
  ANYTHING,
  binding,
  configMap,
  crd,
  deployment,
  inNamespace,
  namespace,
  object,
  podSpec,
  role,
  secret,
  service,
  serviceAccount,
  stream,
  withMeta,
} from '../support/objects.ts';

const GROUP = 'kustomize.toolkit.fluxcd.io';
const flux = (key, value) => ({ [`${GROUP}/${key}`]: value });

/** Applies the objects as kustomize-controller would, and lists them in a Kustomization. */
async function deployed(objects, spec = {}) {
  const lab = await openLab();
  const version = { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: ANYTHING } };
  await lab.seed([crd(GROUP, 'Kustomization', [version])]);
  const labels = { ...flux('name', 'app'), ...flux('namespace', lab.ns) };
  await lab.seed(
    objects.map((each) => withMeta(each, { labels: { ...labels, ...each.metadata.labels } })),
    '--field-manager=kustomize-controller',
  );
  const entries = objects.map((each) => ({
    id: encodeKey({ ...idOf(each), namespace: each.kind === 'Namespace' ? '' : lab.ns }),
    v: 'v1',
  }));
  await lab.seed([
    object(`${GROUP}/v1`, 'Kustomization', 'app', {
      spec: { prune: true, ...spec },
      status: { inventory: { entries } },
    }),
  ]);
  return { lab, plan: (wanted, ...args) => lab.plan(wanted, '--inventory', 'flux:app', ...args) };
}

describe('a Flux Kustomization', () => {
  it('follows its prune, ssa and force marks', async () => {
    const marked = (name, key, value, data = undefined) => annotated(configMap(name, data), flux(key, value));
    const fixed = (name, a) => ({ ...configMap(name, { a }), immutable: true });
    const forced = (a) => annotated(fixed('forced', a), flux('force', 'Enabled'));
    const { plan } = await deployed([
      configMap('same'),
      configMap('old'),
      marked('kept', 'prune', 'Disabled'),
      marked('paused', 'reconcile', 'disabled'),
      configMap('once'),
      withMeta(configMap('moved'), { labels: flux('name', 'other') }),
      fixed('fixed', '1'),
      forced('1'),
    ]);
    const changed = { a: '2' };
    const planned = await plan([
      configMap('same'),
      configMap('paused', changed),
      marked('once', 'ssa', 'IfNotPresent', changed),
      marked('first', 'ssa', 'IfNotPresent'),
      fixed('fixed', '2'),
      forced('2'),
    ]);
    expect(planned.types).toEqual({
      'ConfigMap/same': 'Unchanged',
      'ConfigMap/old': 'Delete',
      'ConfigMap/kept': 'Skip keep',
      'ConfigMap/paused': 'Skip ignored',
      'ConfigMap/once': 'Skip ignored',
      'ConfigMap/first': 'Create',
      'ConfigMap/moved': 'Skip owned-by-other',
      'ConfigMap/fixed': 'Error immutable',
      'ConfigMap/forced': 'Update',
    });
    expect(planned.action('ConfigMap/forced').replace).toBe(true);
  });

  it.each(['all', 'changed'])(
    "forces, and undoes kubectl's edits unless told to merge (--verify %s)",
    async (verify) => {
      const objects = [
        configMap('edited'),
        annotated(configMap('merged'), flux('ssa', 'merge')),
        configMap('drifted'),
        configMap('theirs'),
      ];
      const { lab, plan } = await deployed(objects);
      for (const name of ['edited', 'merged'])
        await lab.kubectl(['patch', 'configmap', name, '-p', '{"data":{"b":"2"}}']);
      await lab.kubectl(['patch', 'configmap/drifted', '--field-manager=other', '-p', '{"data":{"a":"2"}}']);
      await lab.kubectl(['label', '--overwrite', 'configmap/theirs', `${GROUP}/name=other`]);
      const planned = await plan(objects, '--verify', verify);
      expect(planned.types['ConfigMap/merged']).toBe('Unchanged');
      expect(planned.action('ConfigMap/edited').changes).toEqual([{ path: 'data.b', before: '2' }]);
      expect(planned.action('ConfigMap/drifted').changes).toEqual([
        { path: 'data.a', before: '2', after: '1' },
      ]);
      expect(planned.finding('ConfigMap/theirs', 'other-manager')).toContain('taken over');
    },
  );

  it('prunes nothing without spec.prune, and with it even a Namespace in use', async () => {
    const off = await deployed([configMap('a'), configMap('old')], { prune: false });
    expect((await off.plan([configMap('a')])).types['ConfigMap/old']).toBe('Skip prune-disabled');
    const ns = uniqueName('ns');
    const on = await deployed([namespace(ns)]);
    expect((await on.plan(inNamespace(ns, configMap('a')))).types[`Namespace/${ns}`]).toBe('Delete');
  });

  it('sets targetNamespace as kustomize does, and commonMetadata', async () => {
    const subjects = ['web', 'default', 'stranger'].map((name) => ({
      kind: 'ServiceAccount',
      name,
      namespace: 'dev',
    }));
    const webhooks = [
      { name: 'a.example.com', clientConfig: { service: { name: 'web', namespace: 'dev' } } },
    ];
    const objects = [
      namespace('dev'),
      ...inNamespace('dev', serviceAccount('web'), service('web'), {
        ...binding('b', role('r', []), ''),
        subjects,
      }),
      object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'v', { webhooks }),
    ];
    const { lab, plan } = await deployed([configMap('a')], {
      targetNamespace: 'default',
      commonMetadata: { labels: { team: 'x' } },
    });
    lab.write({
      'kustomization.yaml': '{namespace: prod, resources: [all.yaml]}',
      'all.yaml': objects.map((each) => toYaml(each)).join('---\n'),
    });
    const byKustomize = parseManifests(await lab.kubectl(['kustomize', '.']), 'built');
    const ours = buildAsFlux(
      { targetNamespace: 'prod' },
      objects.map((each) => ({ object: each })),
    ).manifests;
    const comparable = (manifests) =>
      manifests
        .map(({ object: { metadata, ...rest } }) => ({ ...rest, name: metadata.name }))
        .sort((a, b) => a.kind.localeCompare(b.kind));
    expect(comparable(ours)).toEqual(comparable(byKustomize));
    expect((await plan([configMap('b')])).action('ConfigMap/b').updated.metadata).toMatchObject({
      namespace: 'default',
      labels: { team: 'x' },
    });
  });

  it('marks what substitutions, patches and SOPS touch, and nothing else', async () => {
    const spec = {
      postBuild: { substitute: { n: '2' } },
      decryption: { provider: 'sops' },
      patches: [{ target: { kind: 'Service' }, patch: '[]' }],
    };
    const { plan } = await deployed(
      [configMap('plain'), configMap('old'), deployment('web'), service('web'), secret('s', { a: 'b' })],
      spec,
    );
    const encrypted = {
      ...object('v1', 'Secret', 's', { data: { a: 'ENC[AES256_GCM,data:x]' } }),
      sops: { version: '3' },
    };
    const planned = await plan([
      configMap('plain'),
      deployment('web', podSpec(), { replicas: '${n}' }),
      service('web'),
      encrypted,
    ]);
    expect(
      Object.fromEntries(
        planned.actions.map(({ kind, name, type, verified }) => [`${kind}/${name}`, `${type} ${verified}`]),
      ),
    ).toEqual({
      'ConfigMap/plain': 'Unchanged server',
      'ConfigMap/old': 'Delete server',
      'Deployment/web': 'Update none',
      'Service/web': 'Unchanged none',
      'Secret/s': 'Update none',
    });
    expect(planned.action('Deployment/web').unknown).toEqual(['/spec/replicas']);
    expect(planned.notices).toMatchObject([{ code: 'not-modelled' }]);
  });

  it('must exist', async () => {
    const { lab } = await deployed([configMap('a')]);
    const result = await lab.kubeplan(['plan', '-f', '-', '--inventory', 'flux:typo'], {
      input: stream([configMap('a')]),
    });
    expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('typo does not exist') });
  });
});
