import { describe, expect, inject, it } from 'vitest';
import { openFleet } from '../support/fleet.ts';
import {
  claim,
  configMap,
  crd,
  deployment,
  inNamespace,
  object,
  podSpec,
  secret,
} from '../support/objects.ts';
import { reportOf } from '../support/report.ts';
import { yamlOf } from '../support/repository.ts';

const changed = ({ types }) =>
  Object.fromEntries(Object.entries(types).filter(([, type]) => type !== 'Unchanged'));

describe.skipIf(!inject('gitops'))('--follow through Kustomizations', () => {
  it('plans a nested change, with variables from this change, as Flux then builds it', async () => {
    const { lab, root, kustomization, merge, commit, bootstrap, reconcile, plan } = await openFleet();
    const postBuild = { substituteFrom: [{ kind: 'ConfigMap', name: 'variables' }] };
    await merge({
      [root]: yamlOf(configMap('variables', { TAG: 'v1' }), kustomization('team'), kustomization('idle')),
      'team/a.yaml': yamlOf(kustomization('web', { postBuild })),
      'web/a.yaml': yamlOf(deployment('web', podSpec({ image: 'app:${TAG}' }))),
      'idle/a.yaml': yamlOf(configMap('idle')),
    });
    await bootstrap();
    expect(changed(await plan())).toEqual({});
    await commit({
      [root]: yamlOf(configMap('variables', { TAG: 'v2' }), kustomization('team'), kustomization('idle')),
    });
    const report = await plan('--base=main');
    expect(report.states).toEqual({ root: 'planned', team: 'untouched', idle: 'untouched', web: 'planned' });
    expect(report.app('web').parent).toBe(`kustomization/${lab.ns}/team`);
    expect(report.action('Deployment/web').changes).toMatchObject([{ after: 'app:v2' }]);
    await lab.expectDoneBy(report, () => reconcile('root'));
  });

  it('says without the flag what is not shown', async () => {
    const { lab, kustomization } = await openFleet();
    expect((await lab.plan([kustomization('web')])).notices).toContainEqual({
      code: 'not-followed',
      message: expect.stringContaining('--follow'),
    });
  });

  it('shows all that goes with a removed Kustomization, by its deletion policy', async () => {
    const { root, kustomization, merge, commit, bootstrap, plan } = await openFleet();
    await merge({
      [root]: yamlOf(
        configMap('stays'),
        kustomization('team'),
        kustomization('orphans', { deletionPolicy: 'Orphan' }),
      ),
      'team/a.yaml': yamlOf(kustomization('db')),
      'db/a.yaml': yamlOf(claim('data')),
      'orphans/a.yaml': yamlOf(configMap('orphan')),
    });
    await bootstrap();
    await commit({ [root]: yamlOf(configMap('stays')), team: undefined, db: undefined });
    for (const report of [await plan(), await plan('--base=main')]) {
      expect(changed(report)).toEqual({
        'Kustomization/team': 'Delete',
        'Kustomization/orphans': 'Delete',
        'Kustomization/db': 'Delete',
        'PersistentVolumeClaim/data': 'Delete',
        'ConfigMap/orphan': 'Skip prune-disabled',
      });
      expect(report.codes('PersistentVolumeClaim/data')).toContain('data-loss');
    }
  });

  it.each([
    ['after the new owner', { old: ['heir'] }, ['Update'], false],
    ['before the new owner', { heir: ['old'] }, ['Delete', 'Create'], true],
    ['in either order', {}, ['Update'], true],
  ])(
    'knows what becomes of a claim that moves, if the old owner goes %s',
    async (_, order, types, mayLose) => {
      const { root, kustomization, merge, commit, bootstrap, plan } = await openFleet();
      const app = (name) =>
        kustomization(name, { dependsOn: order[name]?.map((other) => ({ name: other })) ?? [] });
      await merge({
        [root]: yamlOf(app('old'), app('heir')),
        'old/a.yaml': yamlOf(configMap('a')),
        'old/claim.yaml': yamlOf(claim('data')),
        'heir/a.yaml': yamlOf(configMap('b')),
      });
      await bootstrap();
      await commit({ 'old/claim.yaml': undefined, 'heir/claim.yaml': yamlOf(claim('data')) });
      const moved = (await plan()).actions.filter(({ name }) => name === 'data');
      expect(moved.map(({ type }) => type)).toEqual(types);
      expect(moved.some(({ findings }) => findings.some(({ code }) => code === 'data-loss'))).toBe(mayLose);
    },
  );

  it('deletes nothing for an app that fails, or whose source is out of reach', async () => {
    const { root, source, kustomization, merge, commit, bootstrap, plan } = await openFleet();
    await merge({
      [root]: yamlOf(kustomization('broken'), kustomization('far')),
      'broken/a.yaml': yamlOf(configMap('a')),
      'far/a.yaml': yamlOf(configMap('b')),
    });
    await bootstrap();
    const far = kustomization('far', { sourceRef: { kind: 'GitRepository', name: 'other' } });
    await commit({
      broken: undefined,
      [root]: yamlOf(
        kustomization('broken'),
        far,
        source('GitRepository', 'other', { url: 'https://git.invalid/other' }),
      ),
    });
    const report = await plan('--offline');
    expect(report).toMatchObject({
      code: 3,
      summary: { delete: 0 },
      states: { broken: 'failed', far: 'unrendered' },
    });
    expect(report.finding('Kustomization/far', 'unverified')).toContain(
      '--source https://git.invalid/other=PATH',
    );
    expect((await plan('--offline', '--base=main')).incomplete).toContainEqual(
      expect.objectContaining({ code: 'unrendered', app: expect.stringMatching(/far$/) }),
    );
  });

  it('takes no unknown variable for empty, and --assume supplies it', async () => {
    const { lab, root, source, kustomization, merge } = await openFleet();
    const postBuild = { substituteFrom: [{ kind: 'Secret', name: 'variables' }] };
    await merge({
      [root]: yamlOf(
        source('GitRepository', 'fleet', { url: 'git@git.invalid:team/fleet' }),
        kustomization('web', { postBuild }),
      ),
      'web/a.yaml': yamlOf(configMap('a', { host: 'www.${DOMAIN}', plain: 'x' })),
      'assumed.yaml': yamlOf(...inNamespace(lab.ns, secret('variables', { DOMAIN: 'CANARY.example' }))),
    });
    const plan = async (...args) =>
      reportOf(
        await lab.kubeplan(['plan', '-f', lab.ns, '--follow', '-o', 'json', ...args], {
          env: { XDG_CACHE_HOME: process.env.XDG_CACHE_HOME },
        }),
      );
    const unknown = await plan('--sandbox');
    expect(unknown.action('ConfigMap/a').updated.data).toEqual({ host: '(known after apply)', plain: 'x' });
    expect(unknown.finding('ConfigMap/a', 'unverified')).toContain('--assume');
    const assumed = await plan('--assume=assumed.yaml');
    expect([assumed.action('ConfigMap/a').updated.data, assumed.stdout.includes('CANARY')]).toEqual([
      { host: '***', plain: 'x' },
      false,
    ]);
    expect((await plan('--assume=assumed.yaml', '--show-secrets')).stdout).toContain('www.CANARY.example');
  });

  it('gives a sandbox what the touched app needs of the others', async () => {
    const { lab, root, source, kustomization, merge, commit, plan } = await openFleet();
    lab.env.XDG_CACHE_HOME = process.env.XDG_CACHE_HOME;
    const thing = (size) => yamlOf(object('example.com/v1', 'Thing', 'thing', { spec: { size } }));
    const version = { name: 'v1', served: true, storage: true };
    const size = { type: 'integer', 'x-kubernetes-validations': [{ rule: 'self >= oldSelf' }] };
    const schema = { type: 'object', properties: { spec: { type: 'object', properties: { size } } } };
    await merge({
      [root]: yamlOf(
        source('GitRepository', 'fleet', { url: 'https://git.invalid/team/fleet' }),
        kustomization('crds'),
        kustomization('web'),
      ),
      'crds/a.yaml': yamlOf(
        crd('example.com', 'Thing', [{ ...version, schema: { openAPIV3Schema: schema } }]),
      ),
      'web/a.yaml': thing(3),
    });
    await commit({ 'web/a.yaml': thing(1) });
    expect(await plan('--sandbox', '--base=main')).toMatchObject({
      types: { 'Thing/thing': 'Error invalid' },
      states: { crds: 'untouched' },
    });
  });

  it('puts an artifact together as its ArtifactGenerator says', async () => {
    const { root, make, sourceRef, kustomization, merge, plan } = await openFleet();
    const copy = [
      { from: '@repo/base/**', to: '@artifact/', exclude: ['*.skip.yaml'] },
      { from: '@repo/prod/b.yaml', to: '@artifact/' },
    ];
    await merge({
      [root]: yamlOf(
        make('source.extensions.fluxcd.io/v1beta1', 'ArtifactGenerator', 'all', {
          sources: [{ alias: 'repo', ...sourceRef }],
          artifacts: [{ name: 'web', copy }],
        }),
        kustomization('web', { path: './', sourceRef: { kind: 'ExternalArtifact', name: 'web' } }),
      ),
      'base/a.yaml': yamlOf(configMap('a')),
      'base/b.yaml': yamlOf(configMap('overwritten')),
      'base/c.skip.yaml': yamlOf(configMap('c')),
      'prod/b.yaml': yamlOf(configMap('b')),
    });
    const own = (await plan()).actions.filter(({ app }) => app.endsWith('/web'));
    expect(own.map(({ name, source }) => [name, source.file])).toEqual([
      ['a', 'base/a.yaml'],
      ['b', 'prod/b.yaml'],
    ]);
  });

  it('ends on a cycle, and refuses too many levels or apps', async () => {
    const { root, kustomization, merge, plan, tryPlan } = await openFleet();
    await merge({
      [root]: yamlOf(kustomization('a', { dependsOn: [{ name: 'b' }] })),
      'a/a.yaml': yamlOf(kustomization('b')),
      'b/a.yaml': yamlOf(kustomization('a', { dependsOn: [{ name: 'b' }] })),
    });
    const circular = await plan();
    expect([Object.keys(circular.states).sort(), circular.said('a')]).toEqual([
      ['a', 'b', 'main'],
      ['dependency-cycle'],
    ]);

    const levels = Array.from({ length: 25 }, (_, level) => [
      `l${level}/a.yaml`,
      yamlOf(kustomization(`l${level + 1}`)),
    ]);
    await merge({ [root]: yamlOf(kustomization('l0')), ...Object.fromEntries(levels) });
    expect(await tryPlan()).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('more than 20 levels'),
    });

    const many = Array.from({ length: 5001 }, (_, index) => JSON.stringify(kustomization(`app-${index}`)));
    await merge({ [root]: many.join('\n---\n') });
    expect(await tryPlan()).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('more than 5,000 apps'),
    });
  });
});
