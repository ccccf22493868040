// The build is held to the flux CLI. The controller has no package, so its objects are written here in its format.

import { symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { describe, expect, inject, it } from 'vitest';
import { encodeKey } from '../../src/cluster/inventory/keys.ts';
import { parseManifests } from '../../src/renderers/files/load.ts';
import { idOf } from '../../src/model/identity.ts';
import { openLab, uniqueName } from '../support/lab.ts';
import {
  annotated,
  ANYTHING,
  claim,
  configMap,
  crd,
  deployment,
  inNamespace,
  namespace,
  object,
  podSpec,
  secret,
  serviceAccount,
  stream,
  withMeta,
} from '../support/objects.ts';
import { mustRun, tempDir } from '../support/process.ts';
import { reportOf } from '../support/report.ts';
import { yamlOf } from '../support/repository.ts';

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
      spec: {
        prune: true,
        targetNamespace: lab.ns,
        sourceRef: { kind: 'GitRepository', name: 'fleet' },
        ...spec,
      },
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
    const on = await deployed([namespace(ns)], { targetNamespace: undefined });
    expect((await on.plan(inNamespace(ns, configMap('a')))).types[`Namespace/${ns}`]).toBe('Delete');
  });

  it.runIf(inject('gitops')).each([
    [
      'its own kustomization',
      {
        'app/kustomization.yaml':
          '{namePrefix: own-, resources: [web.yaml, ../shared.yaml], images: [{name: example.invalid/app, newName: mirror.invalid/app, newTag: 2}]}',
      },
    ],
    [
      'a generated one',
      {
        'app/.hidden/c.yml': yamlOf(configMap('dot')),
        'app/c.json': stream([configMap('json')]),
        'app/sub/kustomization.yaml': 'configMapGenerator: [{name: made, literals: [a=b]}]',
        'app/sub/junk.yaml': 'a: b',
      },
    ],
  ])('builds %s as flux build does', async (_, files) => {
    const { lab } = await deployed([configMap('a')], {
      path: './app',
      namePrefix: 'prod-',
      nameSuffix: '-eu',
      components: ['../part'],
      images: [{ name: 'example.invalid/app', newTag: '3' }],
      patches: [
        {
          target: { kind: 'Deployment', name: '.*web' },
          patch: '- {op: add, path: /spec/paused, value: true}',
        },
      ],
      postBuild: {
        substitute: { N: '2' },
        substituteFrom: [
          { kind: 'ConfigMap', name: 'vars' },
          { kind: 'Secret', name: 'none', optional: true },
        ],
      },
    });
    await lab.seed([configMap('vars', { N: '9', TEAM: 'a\nb' })]);
    const texts = {
      a: '${TEAM}',
      b: '$${TEAM} $TEAM',
      c: 'x${UNSET}',
      d: `${'long '.repeat(20)}\${TEAM:=some default}`,
    };
    lab.write({
      'app/web.yaml': yamlOf(
        deployment('web', podSpec(), { replicas: '${N}' }),
        configMap('texts', texts),
        annotated(configMap('raw', texts), flux('substitute', 'disabled')),
      ),
      'shared.yaml': yamlOf(configMap('shared')),
      'part/kustomization.yaml':
        '{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, resources: [claim.yaml]}',
      'part/claim.yaml': yamlOf(claim('${TEAM}')),
      ...files,
    });
    const planned = reportOf(
      await lab.kubeplan(['plan', '-f', 'app', '--inventory', 'flux:app', '-o', 'json']),
    );
    const built = parseManifests(
      await mustRun('flux', ['build', 'kustomization', 'app', '-n', lab.ns, '--path', 'app'], lab.options()),
      'built',
    );
    expect(planned.summary).toMatchObject({ create: built.length, error: 0 });
    expect(planned.finding('ConfigMap/prod-texts-eu', 'missing-reference')).toContain('${UNSET}');
    expect(planned.action('Deployment/prod-web-eu').source).toEqual({ file: 'app/web.yaml', line: 1 });
    await lab.seed(
      built.map(({ object: each }) => each),
      '--field-manager=kustomize-controller',
    );
    await lab.expectCameTrue(planned);
  });

  it('reads no link, ignored file or path outside the repository', async () => {
    const { lab } = await deployed([configMap('a')], { commonMetadata: { labels: { team: 'x' } } });
    const outside = tempDir({ 'c.yaml': yamlOf(configMap('CANARY')) });
    lab.write({
      '.sourceignore': 'skip*',
      'app/a.yaml': yamlOf(configMap('a')),
      'app/skipped.yaml': 'not a manifest',
    });
    symlinkSync(join(outside, 'c.yaml'), join(lab.dir, 'app/link.yaml'));
    const plan = () => lab.kubeplan(['plan', '-f', 'app', '--inventory', 'flux:app', '-o', 'json']);
    expect(reportOf(await plan()).actions).toMatchObject([
      { name: 'a', changes: [{ path: 'metadata.labels.team' }] },
    ]);
    for (const entry of [
      join(outside, 'c.yaml'),
      relative(join(lab.dir, 'app'), join(outside, 'c.yaml')),
      'link.yaml',
      `file://${outside}`,
    ]) {
      lab.write({ 'app/kustomization.yaml': `resources: ["${entry}"]` });
      expect(await plan(), entry).toMatchObject({
        code: 2,
        stdout: '',
        stderr: expect.stringContaining('app'),
      });
    }
  });

  it('masks variables from a Secret, and knows nothing that SOPS has encrypted', async () => {
    const spec = {
      decryption: { provider: 'sops' },
      postBuild: { substituteFrom: [{ kind: 'Secret', name: 'vars' }] },
    };
    const live = [
      configMap('url', { a: 'old.CANARY', b: 'same' }),
      secret('s', { a: 'CANARY' }),
      secret('made-abcdefghij', { a: 'CANARY' }),
    ];
    const { lab } = await deployed(live, spec);
    await lab.seed([secret('vars', { DOMAIN: 'CANARY' })]);
    const value = 'ENC[AES256_GCM,data:eA==,iv:eA==,tag:eA==,type:str]';
    lab.write({
      'app/kustomization.yaml': '{resources: [all.yaml], secretGenerator: [{name: made, envs: [s.env]}]}',
      'app/s.env': `a=${value}\nsops_mac=${value}\n`,
      'app/all.yaml': yamlOf(
        configMap('url', { c: 'new.${DOMAIN^^}', b: 'same' }),
        configMap('x-${DOMAIN}'),
        { ...secret('s', { a: value }), sops: { mac: value } },
      ),
    });
    const planned = reportOf(
      await lab.kubeplan(['plan', '-k', 'app', '--inventory', 'flux:app', '-o', 'json']),
    );
    expect(planned.stdout).not.toMatch(/canary|Q0FOQVJZ/i);
    expect(planned.action('ConfigMap/url')).toMatchObject({
      verified: 'server',
      updated: { data: { b: 'same', c: '***' } },
    });
    expect(planned.action('Secret/s')).toMatchObject({
      type: 'Update',
      verified: 'none',
      unknown: ['/data/a'],
    });
    expect(planned.types['Secret/made-abcdefghij']).toBe('Skip unreadable');
  });

  it('forces on any invalid update, drops unknown fields, and has no default namespace', async () => {
    const { lab, plan } = await deployed([deployment('web'), configMap('typo'), configMap('old')], {
      force: true,
    });
    const planned = await plan([
      deployment('web', podSpec(), { replicas: -1 }),
      { ...configMap('typo'), dta: {} },
    ]);
    expect(planned.finding('Deployment/web', 'data-loss')).toContain('stays deleted');
    expect(planned.action('ConfigMap/typo')).toMatchObject({
      type: 'Unchanged',
      findings: [{ message: 'unknown field "dta"' }],
    });
    await lab.kubectl([
      'patch',
      `kustomization.${GROUP}/app`,
      '--type=merge',
      '-p',
      '{"spec":{"targetNamespace":null}}',
    ]);
    expect((await plan([configMap('typo')])).types).toMatchObject({ 'ConfigMap/old': 'Skip prune-disabled' });
  });

  it.each([
    [{ prune: false, deletionPolicy: 'Delete' }, 'Delete'],
    [{ deletionPolicy: 'Orphan' }, 'Skip prune-disabled'],
    [{ suspend: true, deletionPolicy: 'Delete' }, 'Skip prune-disabled'],
  ])('is deleted by its policy %j', async (spec, type) => {
    const { plan } = await deployed([configMap('a')], spec);
    expect((await plan([], '--destroy')).types).toEqual({ 'ConfigMap/a': type });
  });

  it('acts as its ServiceAccount, or says that it cannot', async () => {
    const { lab, plan } = await deployed([configMap('a')], { serviceAccountName: 'tenant' });
    expect((await plan([configMap('a')])).notices).toMatchObject([{ code: 'other-identity' }]);
    await lab.seed([serviceAccount('tenant')]);
    expect((await plan([configMap('a')])).types).toEqual({ 'ConfigMap/a': 'Error forbidden' });
  });

  it('must exist', async () => {
    const { lab } = await deployed([configMap('a')]);
    const result = await lab.kubeplan(['plan', '-f', '-', '--inventory', 'flux:typo'], {
      input: stream([configMap('a')]),
    });
    expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('typo does not exist') });
  });
});
