// A script stands for helmfile here: `build` prints the state file as it is. test/e2e/renderers.test.ts has the real one.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { afterAll, describe, expect, it, vi } from 'vitest';
import { helmfile } from '../../../src/deployers/helmfile/helmfile.ts';
import { helmfileRelease } from '../../../src/deployers/helmfile/release.ts';
import { shimDirectory } from '../../../src/deployers/helmfile/shims.ts';
import { chartReferenceOf } from '../../../src/deployers/helmfile/state.ts';
import { NO_PATHS } from '../../../src/renderers/input-paths.ts';
import { Variant } from '../../../src/renderers/variants.ts';
import { sourcesOf } from '../../../src/run/sources.ts';
import { openRevisions } from '../../../src/sources/revision.ts';
import { scratchDirectory } from '../../../src/system/cleanup.ts';
import { run, tempDir, writeFiles } from '../../support/process.ts';

const bin = scratchDirectory('kubeplan-test-');
const HELMFILE = `#!/bin/sh
file=\${1#--file=}
[ ! -f stderr ] || { cat stderr >&2; exit 1; }
case "$*" in
  *=unknown*) ;;
  *build*) printf -- '---\\n#  Source: %s\\n\\n' "$file"; cat "$file" ;;
  *) cat templated ;;
esac`;
writeFiles(bin.path, { helmfile: HELMFILE, helm: '#!/bin/sh\necho v4.2.0', kustomize: '#!/bin/sh' }, 0o755);
vi.stubEnv('PATH', `${bin.path}${delimiter}${process.env.PATH}`);
afterAll(bin.remove);

async function open(state, files = {}, paths = {}) {
  const root = tempDir({
    '.git/HEAD': '',
    'deploy/helmfile.yaml': JSON.stringify(state),
    'chart/Chart.yaml': 'name: chart',
    ...files,
  });
  const sources = sourcesOf(await openRevisions({ root, isConfined: false }), { offline: true }).branch;
  const contextFor = (variant) => ({
    sources,
    variant,
    isOutline: true,
    deployed: 'no',
    namespace: async () => 'default',
    capabilities: async () => undefined,
  });
  const input = {
    ...NO_PATHS,
    helmfile: { path: join(root, 'deploy/helmfile.yaml'), isNamed: true, ...paths },
  };
  const job = await helmfile.resolve(
    { name: 'main', input, overrides: {} },
    contextFor(new Variant('actual')),
  );
  const resolve = (variant = new Variant('actual')) =>
    helmfileRelease.resolve(job.children[0], contextFor(variant));
  return { root, job, resolve };
}

const release = (name, rest = {}) => ({ name, namespace: 'shop', chart: '../chart', ...rest });
const one = (rest, files = {}) => open({ releases: [release('a', rest)] }, files);

describe('a helmfile', () => {
  it('has an app for each release that it installs or uninstalls', async () => {
    const { job } = await open({
      renderedvalues: { on: { enabled: true }, off: { enabled: false } },
      helmDefaults: { takeOwnership: true },
      releases: [
        release('a', { needs: ['shop/b', 'c', 'far/shop/b'], condition: 'on.enabled' }),
        release('b'),
        release('b', { kubeContext: 'far' }),
        release('c', { namespace: undefined, installed: false }),
        release('d', { condition: 'off.enabled' }),
      ],
    });
    expect(job.children.map(({ name, intent, destination }) => [name, intent, destination.context])).toEqual([
      ['release/shop/a', 'apply', undefined],
      ['release/shop/b', 'apply', undefined],
      ['release/shop/b@far', 'apply', 'far'],
      ['release/default/c', 'destroy', undefined],
    ]);
    expect(job.children[0]).toMatchObject({
      after: ['release/shop/b', 'release/default/c', 'release/shop/b@far'],
      inventory: { type: 'helm', namespace: 'shop', name: 'a' },
      overrides: { policy: 'force-adopt' },
    });
  });

  it('is not run unless it is named, and then stands for the files around it', async () => {
    const files = { 'deploy/stderr': 'it ran', 'deploy/README.md': '', 'other/a.yaml': '' };
    const { job } = await open({ releases: [release('a')] }, files, { isNamed: false });
    expect([...job.inputs[0].files.keys()]).toEqual([
      'deploy/helmfile.yaml',
      'deploy/stderr',
      'chart/Chart.yaml',
    ]);
    await expect(helmfile.render(job)).rejects.toThrow('Pass --helmfile');
  });

  it.each([
    [[release('a'), release('a')], {}, {}, 'Keep one'],
    [[release('A b')], {}, {}, 'Helm refuses'],
    [[], {}, { environment: 'unknown' }, 'no releases in the environment "unknown"'],
    [[], {}, { path: '/kubeplan-no-such-file' }, 'there is no helmfile'],
    [[], { 'deploy/stderr': 'CANARY: required env var `A` is not set' }, {}, /^(?!.*CANARY).*`A` is not set/],
  ])('is refused with %j, %j and %j', (releases, files, paths, message) =>
    expect(open({ releases }, files, paths)).rejects.toThrow(message),
  );
});

describe('a release', () => {
  it('gives helm the values that helmfile would', async () => {
    const set = [
      { name: 'a', value: 'x,{y}' },
      { name: 'b', values: ['1', '2,3'] },
      { name: 'c', file: 'text' },
      { name: 'empty', value: '' },
    ];
    const { resolve } = await one(
      { values: [{ size: 1 }, null], set, setString: [{ name: 'd', value: '1' }] },
      { 'deploy/text': 'content' },
    );
    const { values } = (await resolve()).release.input;
    expect(values).toEqual({
      files: [{ name: expect.any(String), content: Buffer.from('{"size":1}') }],
      set: [String.raw`a=x\,\{y\}`, String.raw`b={1,2\,3}`],
      setString: ['d=1'],
      setFile: [{ key: 'c', content: Buffer.from('content') }],
    });
  });

  it.each([
    [{ values: [{ a: 'ref+vault://db#/password' }] }],
    [{ values: [{ a: '{{ fetchSecretValue .b }}' }] }],
    [{ secrets: [{ a: 'ENC[AES256_GCM,data:abc,type:str]', sops: { mac: 'x' } }] }],
  ])('takes %j for an unknown secret', async (spec) => {
    const { resolve } = await one(spec);
    const variants = [new Variant('actual'), new Variant('other')];
    const [actual, other] = await Promise.all(
      variants.map(async (variant) => String((await resolve(variant)).release.input.values.files[0].content)),
    );
    expect(actual).not.toBe(other);
    expect(actual).not.toMatch(/vault|fetchSecretValue|ENC|sops/);
    expect(variants[0].needs).toMatchObject({ other: true, secrecy: true });
  });

  it('masks what its secrets hold in the clear', async () => {
    const variant = new Variant('actual');
    await (await one({ secrets: [{ a: 'CANARY' }] })).resolve(variant);
    expect(variant.secretValues).toContain('CANARY');
  });

  it.each([
    [{ chart: './plain' }],
    [{ jsonPatches: [{}] }],
    [{ postRenderer: './edit' }],
    [{ hooks: [{ events: ['prepare'] }] }],
  ])('is rendered by helmfile with %j', async (spec) => {
    const templated = [
      '# Source: a/crds/a.yaml\n{apiVersion: v1, kind: Definition, metadata: {name: a}}',
      '# Source: a/templates/a.yaml\n{apiVersion: v1, kind: Pod, metadata: {name: a, annotations: {helm.sh/hook: test}}}',
    ].join('\n---\n');
    const { resolve } = await one(spec, { 'deploy/plain/a.yaml': '', 'deploy/templated': templated });
    const { manifests } = await helmfileRelease.render(await resolve(), { source: { file: 'a', line: 1 } });
    expect(manifests.map(({ object, implied, phases }) => [object.kind, implied ?? phases])).toEqual([
      ['Namespace', 'if-absent'],
      ['Definition', 'if-unclaimed'],
      ['Pod', ['test']],
    ]);
  });

  it('is unrendered offline if helmfile would fetch its chart', async () => {
    const { resolve } = await one({ chart: 'git::https://example.invalid/a@chart' });
    expect((await resolve()).inputs).toMatchObject([{ type: 'unavailable', code: 'source-unavailable' }]);
  });

  it.each([
    [{ chart: '../../chart' }, 'leads out'],
    [{ chart: '/chart' }, 'leads out'],
    [{ chart: './gone' }, 'does not exist'],
    [{ set: [{ name: 'a', file: '../../file' }] }, 'leads out'],
  ])('is refused with %j', async (spec, message) =>
    expect((await one(spec)).resolve()).rejects.toThrow(message),
  );

  it.each([
    [
      { chart: 'r/a', version: '~1' },
      { url: 'https://h/c' },
      { repository: 'https://h/c', name: 'a', version: '~1' },
    ],
    [{ chart: 'r/x/a' }, { url: 'h/c', oci: true }, { repository: 'oci://h/c/x/a' }],
    [{ chart: 'oci://h/a', devel: true }, undefined, { repository: 'oci://h/a', version: '>0.0.0-0' }],
    [{ chart: 'r/a' }, { url: 's3://bucket' }, undefined],
  ])('finds the chart of %j in %j', (spec, repository, reference) =>
    expect(chartReferenceOf({ spec, repository })).toEqual(reference),
  );
});

describe('what helmfile and its hooks run', () => {
  const env = { KUBEPLAN_HELM: '/bin/echo', KUBEPLAN_KUBECTL: '/bin/echo', KUBEPLAN_RELEASE: 'shop/a' };

  it.each([
    ['bin/kubectl -n a apply -f -', false],
    ['bin/kubectl create namespace get', false],
    ['bin/kubectl create namespace a --dry-run=client', true],
    ['bin/kubectl kustomize set', true],
    ['bin/helm upgrade --install a b', false],
    ['bin/helm plugin install a', true],
    ['helm --kube-context x template a chart --namespace shop', true],
    ['helm template b chart --namespace shop', false],
  ])('%s reaches the real program: %s', async (command, isPassedOn) => {
    const [program, ...args] = command.split(' ');
    const { code, stdout } = await run(join(shimDirectory(), program), args, { env });
    expect([code, stdout.trim()]).toEqual([0, isPassedOn ? args.join(' ') : '']);
  });

  it('pulls no chart for helmfile build', async () => {
    const to = tempDir();
    const args = ['pull', 'oci://example.invalid/a', '--destination', to];
    const { stdout } = await run(join(shimDirectory(), 'helm'), args, {
      env: { ...env, KUBEPLAN_RELEASE: '' },
    });
    expect([stdout, existsSync(join(to, 'chart/Chart.yaml'))]).toEqual(['', true]);
  });
});
