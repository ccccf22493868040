import { describe, expect, it } from 'vitest';
import { staysSuspended } from '../../../../src/deployers/flux/package.ts';
import { fluxRules, normalised } from '../../../../src/deployers/flux/rules.ts';
import { referencesOf } from '../../../../src/objects/references/references.ts';
import {
  declared,
  deployedStatus,
  fluxObject,
  followed,
  kustomization,
  needsPrograms,
} from '../../../support/apps.ts';
import {
  configMap,
  crd,
  deployment,
  inNamespace,
  podSpec,
  secret,
  withMeta,
} from '../../../support/objects.ts';
import { yamlOf } from '../../../support/repository.ts';
import { isolateHome, startGitServer } from '../../../support/sources.ts';

needsPrograms('kustomize');

const inFlux = (...objects) => inNamespace('flux-system', ...objects);
const controllerWith = (version, ...args) =>
  inFlux(deployment('kustomize-controller', podSpec({ image: `kustomize-controller:v${version}`, args })));
const ENCRYPTED = 'ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]';
const SOPS_SECRET = { ...secret('token', { token: ENCRYPTED }), sops: { mac: ENCRYPTED } };

describe('substitution', () => {
  const substituted = async (text, postBuild, world = {}) =>
    (
      await declared(kustomization({ postBuild }), {
        files: { 'shop/a.yaml': [configMap('a', { text })] },
        ...world,
      })
    ).manifests[0];

  it.each([
    ['${A} $A $${A}', 'Web.app $A ${A}'],
    ['${B:=x} ${B:-${A}} ${A:=x}', 'x Web.app Web.app'],
    ['${A^^} ${A,} ${#A}', 'WEB.APP web.app 7'],
    ['${A:4} ${A:0:3}', 'app Web'],
    ['${A#*.} ${A%.*} ${A%%p*}', 'app Web Web.a'],
    ['${A/p/x} ${A//p/x} ${A/#W/x} ${A/%p/x}', 'Web.axp Web.axx xeb.app Web.apx'],
  ])('makes of %s: %s', async (text, expected) =>
    expect((await substituted(text, { substitute: { A: 'Web.app' } })).object.data.text).toBe(expected),
  );

  it.each([
    ['${a.b}', { substitute: { A: '1' } }, [], 'cannot substitute'],
    ['${B}', { substitute: { A: '1' } }, controllerWith('1.9.0'), 'nothing sets ${B}'],
    ['${A}', { substitute: { 'a-b': '1' } }, [], 'Rename it'],
    ['${A}', { substituteFrom: [{ kind: 'ConfigMap', name: 'gone' }] }, [], 'does not exist'],
  ])('refuses %s with %j', (text, postBuild, live, message) =>
    expect(substituted(text, postBuild, { live })).rejects.toThrow(message),
  );

  it("hides a Secret's value, and marks one that a sandbox lacks as unknown", async () => {
    const postBuild = { substituteFrom: [{ kind: 'Secret', name: 'vars' }] };
    const live = inFlux({ ...secret('vars'), data: { A: btoa('hunter2') } });
    expect(await substituted('${A}', postBuild, { live })).toMatchObject({
      hiddenFields: [['data', 'text']],
    });
    expect(await substituted('${A}', postBuild)).toMatchObject({ unknownFields: [['data', 'text']] });
  });
});

describe('the build', () => {
  const files = {
    'shop/a.yaml': [configMap('a')],
    'shop/deep/b.yml': [configMap('b')],
    'shop/c.json': [configMap('c')],
  };

  it('takes the YAML files of a path without a kustomization, and merges the spec in', async () => {
    const spec = { targetNamespace: 'shop', namePrefix: 'x-', commonMetadata: { labels: { team: 'blue' } } };
    const { objects } = await declared(kustomization(spec), { files });
    expect(objects.map(({ metadata }) => metadata)).toEqual(
      ['x-a', 'x-b'].map((name) => ({ name, namespace: 'shop', labels: { team: 'blue' } })),
    );
  });

  it('takes what SOPS has encrypted for unknown, in manifests and in the files of generators', async () => {
    const { manifests } = await declared(kustomization({ decryption: {} }), {
      files: {
        'shop/kustomization.yaml': 'resources: [a.yaml]\nsecretGenerator: [{name: env, envs: [a.env]}]',
        'shop/a.yaml': yamlOf(SOPS_SECRET),
        'shop/a.env': `KEY=${ENCRYPTED}\nsops_mac=${ENCRYPTED}\n`,
      },
    });
    expect(manifests.map(({ unknownFields }) => unknownFields)).toEqual([
      [['data', 'KEY']],
      [['stringData', 'token']],
    ]);
  });

  it.each([
    ['no directory', kustomization({ path: 'other' }), {}, []],
    ['no directory', kustomization(), { '.sourceignore': '/shop/' }, []],
    ['Set spec.decryption', kustomization(), { 'shop/a.yaml': [SOPS_SECRET] }, []],
    ['.kubeplan.yaml', kustomization(), { 'shop/.kubeplan.yaml': 'failOn: []' }, []],
    [
      '--no-cross-namespace-refs',
      withMeta(kustomization(), { namespace: 'shop' }),
      {},
      controllerWith('1.8.5', '--no-cross-namespace-refs'),
    ],
    [
      '--no-remote-bases',
      kustomization(),
      { 'shop/kustomization.yaml': 'resources: [https://git.invalid/a]' },
      controllerWith('1.8.5', '--no-remote-bases'),
    ],
  ])('fails with "%s": %#', (message, declaration, more, live) =>
    expect(declared(declaration, { files: { ...files, ...more }, live })).rejects.toThrow(message),
  );

  it("passes over kubeplan's config in a directory that no Kustomization deploys", async () => {
    const cluster = { 'cluster/a.yaml': [kustomization()], 'cluster/.kubeplan.yaml': 'failOn: []' };
    expect((await followed('cluster', { files: { ...files, ...cluster } })).app().names).toEqual(['shop']);
  });
});

describe('a source', () => {
  const url = 'https://git.invalid/other.git';
  const files = {
    'other/shop/a.yaml': [configMap('a')],
    'other/shop/deep/b.yaml': [configMap('b')],
    'lib/c.yaml': [configMap('c')],
  };
  const namesFrom = async (kind, assumed, world = {}) =>
    (
      await declared(kustomization({ sourceRef: { kind, name: 'other' } }), {
        files,
        assumed,
        mappings: { [url]: 'other', 'https://s3.invalid/b': 'other' },
        ...world,
      })
    ).names;
  const git = (spec) => fluxObject('GitRepository', 'other', { url, ...spec });
  const generator = (...copy) =>
    fluxObject('ArtifactGenerator', 'all', {
      sources: [{ alias: 'own', kind: 'GitRepository', name: 'flux-system' }],
      artifacts: [{ name: 'other', copy }],
    });

  it.each([
    ['GitRepository', git({}), 'a b'],
    ['GitRepository', git({ sparseCheckout: ['shop/deep'] }), 'b'],
    ['GitRepository', git({ ignore: 'deep/' }), 'a'],
    [
      'GitRepository',
      git({ include: [{ repository: { name: 'flux-system' }, fromPath: 'lib', toPath: 'shop/lib' }] }),
      'a b c',
    ],
    ['Bucket', fluxObject('Bucket', 'other', { endpoint: 's3.invalid', bucketName: 'b' }), 'a b'],
    [
      'ExternalArtifact',
      generator({ from: '@own/other/shop/**', to: '@artifact/shop/', exclude: ['b.yaml'] }),
      'a',
    ],
    [
      'ExternalArtifact',
      generator(
        { from: '@own/other/shop/', to: '@artifact/' },
        { from: '@own/lib/c.yaml', to: '@artifact/shop/a.yaml' },
      ),
      'b c',
    ],
  ])('of the kind %s gives its files: %#', async (kind, source, expected) =>
    expect((await namesFrom(kind, [source])).join(' ')).toBe(expected),
  );

  it.each([
    ['GitRepository', 'source-unavailable'],
    ['ExternalArtifact', 'unsupported'],
  ])('%s that is not known leaves the app unrendered', (kind, code) =>
    expect(namesFrom(kind, [])).rejects.toMatchObject({ code }),
  );

  it('has its submodules only with recurseSubmodules', async () => {
    isolateHome();
    const server = await startGitServer();
    const commit = await server.publish('lib', { 'c.yaml': JSON.stringify(configMap('c')) });
    const head = await server.publish(
      'app',
      { 'shop/a.yaml': JSON.stringify(configMap('a')) },
      { 'shop/lib': ['../lib', commit] },
    );
    const namesWith = (recurseSubmodules) =>
      namesFrom(
        'GitRepository',
        [git({ url: `${server.url}/app`, ref: { commit: head }, recurseSubmodules })],
        { offline: false },
      );
    expect([await namesWith(false), await namesWith(true)]).toEqual([['a'], ['a', 'c']]);
  });
});

describe('the reconcile', () => {
  const rules = (overriddenManagers = []) =>
    fluxRules(
      { namespace: 'flux-system', name: 'shop' },
      {},
      { overrides: {}, intent: 'apply' },
      { overriddenManagers },
    );

  it.each([
    [{ targetNamespace: 'shop' }, 'apply', ['a Create', 'old Delete']],
    [{ targetNamespace: 'shop', suspend: true }, 'apply', ['a Create', 'old Delete', 'suspended']],
    [{}, 'apply', ['a Error invalid', 'old Skip prune-disabled']],
    [{}, 'destroy', ['old Delete']],
  ])('with %j, on %s, plans %j', async (spec, intent, expected) => {
    const live = [kustomization({}, deployedStatus('old')), rules().mark(configMap('old'))];
    const app = await declared(kustomization(spec), {
      files: { 'shop/a.yaml': [configMap('a')] },
      live,
      intent,
    });
    expect(await app.plan()).toEqual(expected);
  });

  it('goes to another cluster with spec.kubeConfig, and after its dependsOn', async () => {
    const spec = { kubeConfig: { secretRef: { name: 'edge' } }, dependsOn: [{ name: 'base' }] };
    const { placement } = await declared(kustomization(spec), { files: { 'shop/a.yaml': [configMap('a')] } });
    expect(placement).toMatchObject({
      destination: { cluster: { name: expect.stringContaining('flux-system/edge') } },
      dependsOn: [{ kind: 'Kustomization', namespace: 'flux-system', name: 'base' }],
    });
  });

  it.each(['Kustomization', 'HelmRelease'])('of a %s needs what its dependsOn names', (kind) => {
    const dependsOn = [{ name: 'a' }, { name: 'b', namespace: 'shop' }, { name: 'flux-system' }];
    expect(referencesOf(fluxObject(kind, 'web', { dependsOn })).map(({ id }) => id)).toMatchObject([
      { kind, namespace: 'flux-system', name: 'a' },
      { kind, namespace: 'shop', name: 'b' },
    ]);
  });

  it.each([
    ['flux', {}, true],
    ['flux', { suspend: false }, false],
    ['kubectl-patch', {}, false],
    ['kustomize-controller', {}, false],
  ])('stays suspended by %s with %j: %s', (manager, spec, expected) => {
    const managedFields = [{ manager, fieldsV1: { 'f:spec': { 'f:suspend': {} } } }];
    expect(
      staysSuspended(kustomization(spec), kustomization({ suspend: true }, { metadata: { managedFields } })),
    ).toBe(expected);
  });

  it('takes over the fields of the managers that --override-manager names', () => {
    const entries = ['kubectl-edit', 'helm', 'k9s'].map((manager) => ({ manager, operation: 'Update' }));
    expect(rules(['k9s']).update.absorbedManagers(entries, configMap('a'))).toEqual([entries[0], entries[2]]);
  });

  it("sends a CRD's caBundle only if it is a certificate", async () => {
    const sent = (caBundle) => {
      const spec = { conversion: { webhook: { clientConfig: { caBundle } } } };
      return normalised({ ...crd('example.com', 'Widget'), spec }).spec.conversion.webhook.clientConfig
        .caBundle;
    };
    const certificate = btoa((await import('node:tls')).rootCertificates[0]);
    expect([sent('Cg=='), sent(certificate)]).toEqual([undefined, certificate]);
  });
});
