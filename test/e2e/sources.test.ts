import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, inject, it } from 'vitest';
import { startChartServer } from '../support/chart-server.ts';
import { openFleet } from '../support/fleet.ts';
import { configMap } from '../support/objects.ts';
import { mustRun, tempDir, writeFiles } from '../support/process.ts';
import { listen } from '../support/proxy.ts';
import { configMapTemplate } from '../support/release.ts';
import { reportOf } from '../support/report.ts';
import { repositoryIn, yamlOf } from '../support/repository.ts';

const CHART = {
  'templates/a.yaml': configMapTemplate("'{{ .Release.Name }}'", ['version: {{ .Chart.Version | quote }}']),
};
const dataOf = (report, name) => report.action(`ConfigMap/${name}`)?.updated.data;

/** Another repository, with a tag for each version, and a URL that the user's own git config leads to it. */
async function otherRepository(lab, ...versions) {
  const dir = tempDir();
  const { git, commit } = await repositoryIn({ dir, write: (files) => writeFiles(dir, files) }, {});
  for (const version of versions) {
    await commit({ 'web/a.yaml': yamlOf(configMap('web', { version })) });
    await git('tag', version);
  }
  const url = 'https://git.invalid/other';
  Object.assign(lab.env, {
    GIT_CONFIG_COUNT: '1',
    GIT_CONFIG_KEY_0: `url.file://${dir}.insteadOf`,
    GIT_CONFIG_VALUE_0: url,
  });
  return { dir, url };
}

describe.skipIf(!inject('gitops') || !inject('helm')[4])('sources', () => {
  it('are fetched from chart repositories and registries by two runs at once, and then serve --offline', async () => {
    const { root, source, helmRelease, kustomization, merge, plan } = await openFleet();
    const server = await startChartServer();
    const [, digest] = [
      await server.publish('app', '1.0.0', CHART),
      await server.publish('app', '1.2.0', CHART),
      await server.publish('app', '2.0.0', CHART),
    ];
    await server.pushManifests('plain', '1.0.0', { 'a.yaml': yamlOf(configMap('plain')) });
    await merge({
      [root]: yamlOf(
        source('HelmRepository', 'charts', { url: server.url }),
        source('OCIRepository', 'chart', {
          url: `${server.oci}/app`,
          insecure: true,
          ref: { semver: '1.x' },
        }),
        source('OCIRepository', 'plain', {
          url: `${server.oci}/plain`,
          insecure: true,
          ref: { tag: '1.0.0' },
        }),
        helmRelease('http', {
          chart: {
            spec: { chart: 'app', version: '<2.0.0', sourceRef: { kind: 'HelmRepository', name: 'charts' } },
          },
        }),
        helmRelease('oci', { chartRef: { kind: 'OCIRepository', name: 'chart' } }),
        kustomization('plain', { path: './', sourceRef: { kind: 'OCIRepository', name: 'plain' } }),
      ),
    });
    const cold = await plan('--offline');
    expect([cold.code, cold.states, server.requests]).toEqual([
      5,
      { main: 'planned', http: 'unrendered', oci: 'unrendered', plain: 'unrendered' },
      [],
    ]);
    const [first, second] = await Promise.all([plan(), plan()]);
    expect(['http', 'oci', 'plain'].map((name) => dataOf(first, name))).toEqual([
      { version: '1.2.0' },
      { version: `1.2.0+${digest.slice(7, 19)}` },
      { a: '1' },
    ]);
    server.requests.length = 0;
    expect([second.stdout, (await plan('--offline')).stdout, server.requests]).toEqual([
      first.stdout,
      first.stdout,
      [],
    ]);
  });

  it('are other git repositories at their revision, or what --source gives', async () => {
    const { lab, root, source, kustomization, merge, plan } = await openFleet();
    const { dir, url } = await otherRepository(lab, 'v1.0.0', 'v1.1.0', 'v2.0.0');
    const at = (ref) =>
      merge({
        'web/a.yaml': yamlOf(configMap('web', { version: 'of this repository' })),
        [root]: yamlOf(
          source('GitRepository', 'other', { url, ref }),
          kustomization('web', { sourceRef: { kind: 'GitRepository', name: 'other' } }),
        ),
      });
    for (const [ref, version] of [
      [{ tag: 'v1.0.0' }, 'v1.0.0'],
      [{ semver: '^1.0.0' }, 'v1.1.0'],
      [{ branch: 'branch' }, 'v2.0.0'],
    ]) {
      await at(ref);
      expect(dataOf(await plan(), 'web')).toEqual({ version });
    }
    writeFiles(dir, { 'web/a.yaml': yamlOf(configMap('web', { version: 'edited' })) });
    expect(dataOf(await plan('--offline', `--source=${url}.git=${dir}`), 'web')).toEqual({
      version: 'edited',
    });
  });

  it('read this repository from git at any revision but the default branch', async () => {
    const { root, git, source, kustomization, merge, plan } = await openFleet();
    await merge({ 'web/a.yaml': yamlOf(configMap('web', { version: 'tagged' })) });
    await git('tag', 'v1');
    await merge({
      'web/a.yaml': yamlOf(configMap('web', { version: 'later' })),
      [root]: yamlOf(
        source('GitRepository', 'pinned', { url: 'ssh://git@git.invalid/team/fleet', ref: { tag: 'v1' } }),
        kustomization('web', { sourceRef: { kind: 'GitRepository', name: 'pinned' } }),
      ),
    });
    expect(dataOf(await plan('--offline'), 'web')).toEqual({ version: 'tagged' });
  });

  it('are never a file, a command or a flag', async () => {
    const { lab, root, source, kustomization, merge, plan } = await openFleet();
    const { dir } = await otherRepository(lab, 'v1');
    const proof = join(tempDir(), 'ran');
    const urls = [
      `file://${dir}`,
      dir,
      `ext::touch ${proof}`,
      `--upload-pack=touch ${proof}`,
      `ssh://-oProxyCommand=touch%20${proof}/x`,
    ];
    const specs = [
      ...urls.map((url) => ({ url })),
      { url: 'https://git.invalid/other', ref: { branch: `--upload-pack=touch ${proof}` } },
    ];
    const objects = specs.flatMap((spec, index) => [
      source('GitRepository', `s${index}`, spec),
      kustomization(`k${index}`, { path: './web', sourceRef: { kind: 'GitRepository', name: `s${index}` } }),
    ]);
    await merge({ [root]: yamlOf(...objects) });
    const { apps } = await plan();
    expect([apps.slice(1).map(({ state }) => state), existsSync(proof)]).toEqual([
      specs.map(() => 'unrendered'),
      false,
    ]);
  });

  it("get the user's credentials only if the base names them", async () => {
    const { lab, root, source, helmRelease, merge, commit, plan } = await openFleet();
    const server = await startChartServer('user:password');
    await server.publish('app', '1.0.0', CHART);
    lab.env.XDG_CONFIG_HOME = tempDir();
    await mustRun(
      'helm',
      ['repo', 'add', 'private', server.url, '--username=user', '--password=password'],
      lab.options(),
    );
    const repository = source('HelmRepository', 'charts', { url: server.url });
    const release = helmRelease('web', {
      chart: {
        spec: { chart: 'app', version: '1.0.0', sourceRef: { kind: 'HelmRepository', name: 'charts' } },
      },
    });
    await merge({ [root]: yamlOf(configMap('a')) });
    await commit({ [root]: yamlOf(repository, release) });
    expect((await plan()).states.web).toBe('planned');
    server.requests.length = 0;
    expect((await plan('--base=main')).app('web')).toMatchObject({
      state: 'unrendered',
      message: expect.stringContaining('without credentials'),
    });
    expect(server.requests.filter(({ authorization }) => authorization)).toEqual([]);
    await merge({ [root]: yamlOf(repository) });
    await commit({ [root]: yamlOf(repository, release) });
    expect((await plan('--base=main')).states.web).toBe('planned');
  });

  it("include kustomize's remote bases, which --offline does not dial either", async () => {
    const { lab, root, kustomization, merge, plan } = await openFleet();
    const { dir, url } = await otherRepository(lab, 'v1', 'v2');
    let requests = 0;
    const { port } = await listen(
      createServer((_, response) => (requests++, response.end(readFileSync(join(dir, 'web/a.yaml'))))),
    );
    await merge({
      [root]: yamlOf(kustomization('git', { namePrefix: 'git-' }), kustomization('file')),
      'git/kustomization.yaml': `resources: ['${url}//web/a.yaml?ref=v1']`,
      'file/kustomization.yaml': `resources: ['http://127.0.0.1:${port}/a.yaml']`,
    });
    expect([(await plan('--offline')).states, requests]).toEqual([
      { main: 'planned', git: 'unrendered', file: 'unrendered' },
      0,
    ]);
    expect(dataOf(await plan('--app=*/file'), 'web')).toEqual({ version: 'v2' });
  });
});

it.skipIf(!inject('helm')[4])(
  "does not let Helm fetch a chart's schema with --offline, and says so",
  async () => {
    const { lab } = await openFleet();
    let requests = 0;
    const { port } = await listen(createServer((_, response) => response.end('{}', () => requests++)));
    lab.write({
      'c/Chart.yaml': 'apiVersion: v2\nname: c\nversion: 1.0.0\n',
      'c/values.schema.json': JSON.stringify({
        $id: `http://127.0.0.1:${port}/root.json`,
        allOf: [{ $ref: 'more.json' }],
      }),
      'c/templates/a.yaml': yamlOf(configMap('a')),
    });
    const plan = async (...flags) =>
      reportOf(await lab.kubeplan(['plan', '--chart=c', '-o', 'json', ...flags]));
    expect((await lab.kubeplan(['plan', '--chart=c', '--untrusted'])).stderr).toContain('private address');
    expect([(await plan('--offline')).finding('ConfigMap/a', 'unverified'), requests]).toEqual([
      expect.stringContaining('--offline'),
      0,
    ]);
    expect([(await plan()).codes('ConfigMap/a'), requests > 0]).toEqual([[], true]);
  },
);

it.skipIf(!inject('gitops'))('keeps a download that is cut off with its own app', async () => {
  const { lab, root, kustomization, merge, plan } = await openFleet();
  const { port } = await listen(
    createServer((_, response) => response.write('apiVersion: v1\n', () => response.destroy())),
  );
  const url = `http://127.0.0.1:${port}/all.yaml`;
  await merge({ [root]: yamlOf(kustomization('cut')), 'cut/kustomization.yaml': `resources: ['${url}']` });
  const report = await plan();
  expect([report.states, report.app('cut').message]).toEqual([
    { main: 'planned', cut: 'unrendered' },
    expect.stringContaining('was cut'),
  ]);
  expect(await lab.kubeplan(['plan', '-f', url])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('was cut'),
  });
});
