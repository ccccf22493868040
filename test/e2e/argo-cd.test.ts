// Each plan is held to what Argo CD's own controllers then do.
import { describe, expect, inject, it } from 'vitest';

import { IN_CLUSTER, openArgo } from '../support/argo-cd.ts';
import { hasControllers } from '../support/lab.ts';
import {
  annotated,
  claim,
  configMap,
  deployment,
  job,
  object,
  podSpec,
  secret,
  service,
  withMeta,
} from '../support/objects.ts';
import { reportOf } from '../support/report.ts';
import { yamlOf } from '../support/repository.ts';

const option = (given, text) => annotated(given, { 'argocd.argoproj.io/sync-options': text });
const CASCADES = { finalizers: ['resources-finalizer.argocd.argoproj.io'] };
const CHART = {
  'chart/Chart.yaml': '{apiVersion: v2, name: chart, version: 1.0.0}',
  'chart/values.yaml': '{a: default, b: default, c: default, d: default}',
  'chart/templates/values.yaml': `{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }, data: {values: {{ toJson .Values | quote }} }}`,
};

describe.skipIf(!inject('gitops') || !hasControllers())('beside Argo CD', { timeout: 240_000 }, () => {
  it('renders, syncs and removes as it does', async () => {
    const { lab, repoURL, application, bootstrap, commit, sync, plan } = await openArgo();
    const ignoring = (name) => [{ kind: 'ConfigMap', name, jsonPointers: ['/data/tuned'] }];
    const jsonnet = {
      libs: ['first', 'last'],
      tlas: [{ name: 'app', value: '$ARGOCD_APP_NAME' }],
      extVars: [{ name: 'ratio', value: '1 / 10', code: true }],
    };
    const apps = (version) => [
      application('overlay', {
        source: {
          kustomize: {
            namePrefix: 'k-',
            images: [`example.invalid/app=other.invalid/app:${version}`],
            replicas: [{ name: 'web', count: version }],
            commonAnnotations: { version: `v${version}` },
          },
        },
      }),
      application('chart', {
        sources: [
          { repoURL, targetRevision: 'main', ref: 'values' },
          {
            repoURL,
            targetRevision: 'main',
            path: 'chart',
            helm: {
              valueFiles: ['$values/values.yaml'],
              valuesObject: { b: 'inline', c: 'inline' },
              parameters: [
                { name: 'c', value: `${version},$ARGOCD_APP_NAME$UNKNOWN` },
                { name: 'd', value: '7', forceString: true },
              ],
            },
          },
        ],
      }),
      application('plain', { source: { directory: { recurse: true, exclude: '*.skip.yaml' } } }),
      ...(inject('jsonnet') ? [application('jsonnet', { source: { directory: { jsonnet } } })] : []),
      application('server-side', { syncOptions: ['ServerSideApply=true'] }),
      application('overwrites', { ignoreDifferences: ignoring('overwritten') }),
      application('respects', {
        ignoreDifferences: ignoring('respected'),
        syncOptions: ['RespectIgnoreDifferences=true'],
      }),
    ];
    const files = (version) => ({
      'values.yaml': `{a: file${version}, b: file}`,
      'jsonnet/main.jsonnet': `function(app) [(import 'k.libsonnet')(app) + { data+: { ratio: '%.2f' % std.extVar('ratio') } }]`,
      'first/k.libsonnet': 'error "the last library counts"',
      'last/k.libsonnet': `function(name) { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: name }, data: { v: '${version}' } }`,
      'plain/deep/a.yaml': yamlOf(
        configMap('patched', { [`key${version}`]: 'x' }),
        option(configMap('replaced', { a: `${version}` }), 'Replace=true'),
        option({ ...configMap('forced', { a: `${version}` }), immutable: true }, 'Force=true'),
        { ...service('typo', { selector: { version: `v${version}` } }), unknownField: true },
      ),
      'server-side/a.yaml': yamlOf(configMap('applied', { [`key${version}`]: 'x' })),
      'overwrites/a.yaml': yamlOf(configMap('overwritten', { a: `${version}`, tuned: 'git' })),
      'respects/a.yaml': yamlOf(configMap('respected', { a: `${version}`, tuned: 'git' })),
    });
    await bootstrap({
      ...CHART,
      ...files(1),
      'root/apps.yaml': yamlOf(...apps(1), application('cascades', {}, CASCADES), application('orphans')),
      'overlay/kustomization.yaml': 'resources: [web.yaml]',
      'overlay/web.yaml': yamlOf(deployment('web')),
      'plain/old.yaml': yamlOf(configMap('pruned'), option(configMap('unpruned'), 'Prune=false')),
      'plain/deep/b.skip.yaml': yamlOf(configMap('excluded')),
      'cascades/a.yaml': yamlOf(configMap('goes'), option(configMap('spared'), 'Delete=false')),
      'orphans/a.yaml': yamlOf(configMap('orphan')),
    });
    expect((await plan()).changed).toEqual({});

    for (const name of ['patched', 'replaced', 'applied', 'overwritten', 'respected'])
      await lab.kubectl(['patch', `configmap/${name}`, '-p', '{"data":{"tuned":"live"}}']);
    await commit({ ...files(2), 'root/apps.yaml': yamlOf(...apps(2)), 'plain/old.yaml': undefined });
    const report = await plan();
    expect(report.changed).toMatchObject({
      'Deployment/k-web': 'Update',
      'ConfigMap/chart': 'Update',
      ...(inject('jsonnet') && { 'ConfigMap/jsonnet': 'Update' }),
      'ConfigMap/pruned': 'Delete',
      'ConfigMap/unpruned': 'Skip keep',
      'ConfigMap/goes': 'Delete',
      'ConfigMap/spared': 'Skip keep',
      'ConfigMap/orphan': 'Skip prune-disabled',
    });
    expect(report.action('ConfigMap/forced').replace).toBe(true);
    expect(report.finding('Application/cascades', 'cascade')).toContain('ConfigMap');
    await lab.expectDoneBy({ actions: report.actions.filter(({ group }) => group !== 'argoproj.io') }, sync);
  });

  it("generates the Applications that a set's controller does, and deletes what goes with a row", async () => {
    const { lab, repoURL, applicationSet, bootstrap, commit, sync, plan } = await openArgo({
      settings: { 'application.resourceTrackingMethod': 'label' },
    });
    const manual = { syncPolicy: undefined };
    const templates = {
      missing: '{{ .absent }} {{ .absent.deeper }}',
      nested: '{{ .deep.list | join "," }} {{ index .deep.list 1 }}',
      names:
        '{{ normalize .title }} {{ .title | slugify }} {{ .title | slugify 9 }} {{ .title | slugify 9 false }}',
      logic:
        '{{ if .flag }}on{{ else }}off{{ end }}{{ range $i, $e := .deep.list }} {{ $i }}={{ $e }}{{ end }}',
      sprig: '{{ dig "deep" "none" "fallback" . }} {{ .deep | toYaml | trim }} {{ "}}" }}',
      '{{ .name }}': 'a key',
    };
    const row = (name) => ({
      name,
      title: 'A_long Title, of words',
      flag: name === 'a',
      deep: { list: ['x', 2] },
    });
    const sets = (names) => [
      applicationSet(
        'go',
        {
          goTemplate: true,
          generators: [{ list: { elements: names.map(row) } }],
          templatePatch: '{{ if .flag }}metadata: {labels: {flag: "on"}}{{ end }}',
        },
        { metadata: { name: 'go-{{ .name }}', annotations: templates }, path: 'empty', spec: manual },
      ),
      applicationSet(
        'matrix',
        {
          generators: [
            {
              matrix: {
                generators: [
                  { clusters: {} },
                  { git: { repoURL, revision: 'main', files: [{ path: 'config/*.yaml' }] } },
                ],
              },
            },
          ],
        },
        {
          metadata: {
            name: 'matrix-{{team.name}}',
            annotations: { all: '{{ name }} {{server}} {{path.filename}} {{unknown}}' },
          },
          path: 'empty',
          spec: manual,
        },
      ),
      applicationSet(
        'merge',
        {
          goTemplate: true,
          generators: [
            {
              merge: {
                mergeKeys: ['name'],
                generators: [
                  { list: { elements: names.map((name) => ({ name, size: 's' })) } },
                  { list: { elements: [{ name: 'c', size: 'l' }] } },
                ],
              },
              selector: { matchExpressions: [{ key: 'name', operator: 'NotIn', values: ['a'] }] },
            },
          ],
        },
        { metadata: { name: 'merge-{{ .name }}-{{ .size }}' }, path: 'empty', spec: manual },
      ),
      applicationSet(
        'directories',
        {
          generators: [
            {
              git: {
                repoURL,
                revision: 'main',
                directories: [{ path: 'teams/*' }, { path: 'teams/excluded', exclude: true }],
              },
            },
          ],
        },
        { metadata: { name: '{{path.basename}}' }, path: '{{path}}' },
      ),
    ];
    await bootstrap({
      'root/sets.yaml': yamlOf(...sets(['b'])),
      'empty/.keep': '',
      'config/one.yaml': 'team: {name: one}',
      'teams/old/a.yaml': yamlOf(configMap('old')),
      'teams/excluded/a.yaml': yamlOf(configMap('excluded')),
    });
    // A refresh has the controller write each set back with empty templates in its generators, which Argo CD overlooks.
    await sync();
    expect((await plan()).changed).toEqual({});

    await commit({
      'root/sets.yaml': yamlOf(...sets(['a', 'b', 'c'])),
      'config/deeper/two.yaml': '[{team: {name: two}}, {team: {name: three}}]',
      'teams/old': undefined,
      'teams/new/a.yaml': yamlOf(configMap('new')),
    });
    const report = await plan();
    expect(
      Object.keys(report.changed)
        .filter((name) => report.changed[name] === 'Create')
        .sort(),
    ).toEqual([
      ...['go-a', 'go-c', 'matrix-three', 'matrix-two', 'merge-c-l', 'new'].map(
        (name) => `Application/${name}`,
      ),
      'ConfigMap/new',
    ]);
    expect(report.changed).toMatchObject({ 'Application/old': 'Delete', 'ConfigMap/old': 'Delete' });
    await lab.expectDoneBy(report, sync);
  });
});

describe.skipIf(!inject('gitops'))('--follow through Applications', () => {
  it('says what it cannot render or reach, and plans hooks and manual syncs', async () => {
    const { application, merge, plan } = await openArgo({ controllers: false });
    await merge({
      'root/apps.yaml': yamlOf(
        application('plugin', { source: { plugin: { name: 'anything' } } }),
        application('far', {
          source: { path: 'manual' },
          destination: { server: 'https://far.invalid', namespace: 'a' },
        }),
        application('manual', { syncPolicy: undefined }),
      ),
      'plugin/a.yaml': '',
      'manual/a.yaml': yamlOf(
        configMap('a'),
        annotated(job('migrate'), { 'argocd.argoproj.io/hook': 'PreSync' }),
      ),
    });
    const report = await plan();
    for (const [name, why] of [
      ['plugin', 'plugin'],
      ['far', 'no context'],
    ])
      expect(report.app(name)).toMatchObject({ state: 'unrendered', message: expect.stringContaining(why) });
    expect(report.app('manual').notices.map(({ code }) => code)).toEqual(['manual-sync']);
    expect(report.action('Job/migrate')).toBeUndefined();
    expect(report.hooks).toMatchObject([{ name: 'migrate', type: 'Create', phases: ['PreSync'] }]);
  });

  it('keeps destinations apart in a sandbox, and leads the comment with what a removal deletes', async () => {
    const { lab, application, merge, commit, plan } = await openArgo({ controllers: false });
    const far = application('far', { destination: { name: 'far', namespace: lab.ns } });
    const files = (version) => ({
      'near/a.yaml': yamlOf(configMap('same', { near: version })),
      'far/a.yaml': yamlOf(configMap('same', { far: version })),
    });
    await merge({
      ...files('1'),
      'db/a.yaml': yamlOf(claim('data')),
      'root/apps.yaml': yamlOf(
        application('root'),
        application('near'),
        far,
        application('db', {}, CASCADES),
      ),
    });
    await commit({ ...files('2'), 'root/apps.yaml': yamlOf(application('root'), application('near'), far) });
    const report = await plan('--sandbox', '--base=main');
    expect(report.actions.filter(({ name }) => name === 'same').map(({ type }) => type)).toEqual([
      'Update',
      'Update',
    ]);
    expect(report.codes('PersistentVolumeClaim/data')).toContain('data-loss');
    const { stdout } = await lab.kubeplan([
      'plan',
      '-f',
      'root',
      '--follow',
      '--sandbox',
      '--base=main',
      '-o',
      'markdown',
    ]);
    expect(stdout.indexOf('/db')).toBeLessThan(stdout.indexOf('/near'));
  });

  it('plans one live Application with local input, at any revision, and follows Flux under it', async () => {
    const { lab, repoURL, application, git, merge, plan } = await openArgo({ controllers: false });
    const flux = (apiVersion, kind, spec) =>
      object(apiVersion, kind, 'inner', { metadata: { namespace: lab.ns }, spec });
    await merge({ 'pinned/a.yaml': yamlOf(configMap('tagged')) });
    await git('tag', 'v1');
    await merge({
      'pinned/a.yaml': yamlOf(configMap('later')),
      'root/apps.yaml': yamlOf(
        application('pinned', { source: { targetRevision: 'v1' } }),
        application('mixed'),
        application('overlay'),
      ),
      'overlay/kustomization.yaml': 'resources: [web.yaml]',
      'overlay/web.yaml': yamlOf(deployment('web', podSpec({ image: 'app:1' }))),
      'overlay/.argocd-source-overlay.yaml': 'kustomize: {images: ["app:2"]}',
      'mixed/a.yaml': yamlOf(
        flux('source.toolkit.fluxcd.io/v1', 'GitRepository', { url: repoURL, ref: { branch: 'main' } }),
        flux('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', {
          path: './inner',
          prune: true,
          targetNamespace: lab.ns,
          sourceRef: { kind: 'GitRepository', name: 'inner' },
        }),
      ),
      'inner/a.yaml': yamlOf(configMap('by-flux')),
    });
    const report = await plan();
    expect(report.types).toMatchObject({ 'ConfigMap/tagged': 'Create', 'ConfigMap/by-flux': 'Create' });
    expect(report.action('Deployment/web').updated.spec.template.spec.containers[0].image).toBe('app:2');

    await lab.seed([application('pinned')]);
    const alone = reportOf(
      await lab.kubeplan(['plan', '-f', 'pinned', '--inventory=argocd:pinned', '-o', 'json']),
    );
    expect(alone.action('ConfigMap/later').updated.metadata.annotations).toMatchObject({
      'argocd.argoproj.io/tracking-id': `pinned:/ConfigMap:${lab.ns}/later`,
    });
  });

  it("takes a generator's live Applications, and shows no credentials of a cluster Secret", async () => {
    const { lab, application, applicationSet, merge, plan } = await openArgo({ controllers: false });
    const set = (name, generator) =>
      applicationSet(
        name,
        { generators: [generator] },
        { metadata: { name: `${name}-{{name}}` }, path: 'web' },
      );
    const reviews = set('reviews', { pullRequest: {} });
    await merge({
      'root/a.yaml': yamlOf(reviews, set('unknown', { scmProvider: {} }), set('all', { clusters: {} })),
      'web/.keep': '',
    });
    const cluster = secret('local', { name: 'local', server: IN_CLUSTER, config: 'CANARY' });
    await lab.seed([reviews, withMeta(cluster, { labels: { 'argocd.argoproj.io/secret-type': 'cluster' } })]);
    const { apiVersion, kind, metadata } = await lab.get('applicationset/reviews');
    await lab.seed([
      application(
        'web',
        {},
        {
          ownerReferences: [
            {
              apiVersion,
              kind,
              name: 'reviews',
              uid: metadata.uid,
              controller: true,
              blockOwnerDeletion: true,
            },
          ],
        },
      ),
    ]);
    const report = await plan();
    expect([report.app('unknown').state, report.app('web').state]).toEqual(['unrendered', 'planned']);
    expect(report.types).toMatchObject({ 'Application/web': 'Unchanged', 'Application/all-local': 'Create' });
    expect(report.stdout).not.toContain('CANARY');
  });
});
