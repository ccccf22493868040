// What a run is spared: renders that an earlier run has made, and a sandbox that no object needs.
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, inject, it } from 'vitest';
import { findProgram, pathOf } from '../../src/system/program.ts';
import { fluxObject, kustomization, OWN_SOURCE } from '../support/apps.ts';
import { branchedFluxRepository } from '../support/generated-flux.ts';
import { helmDirectory } from '../support/lab.ts';
import { configMap, inNamespace, secret } from '../support/objects.ts';
import { kubeplan, tempDir, writeFiles } from '../support/process.ts';
import { reportOf } from '../support/report.ts';
import { yamlOf } from '../support/repository.ts';
import { repositoryWith } from '../support/run.ts';

const FOLLOW = ['-f', 'cluster', '--follow', '--offline'];
const PLAN = ['plan', ...FOLLOW, '--sandbox', '--base=main', '-o', 'json'];

/** A cache of its own, and programs that note each start before they become the real ones. */
function newMachine() {
  const [home, bin] = [tempDir(), tempDir()];
  const [log, renders] = [join(home, 'started'), join(home, 'kubeplan', 'renders')];
  const real = [helmDirectory(), inject('gitops'), inject('binaries').directory, ...pathOf(process.env)];
  const script = (name, version = '') =>
    `#!/bin/sh\necho "${name} $1" >>${log}\n${version && `[ "$1" = version ] && echo ${version} && exit\n`}exec ${findProgram(name, real)} "$@"\n`;
  const install = (name, version) => writeFiles(bin, { [name]: script(name, version) }, 0o755);
  for (const name of ['helm', 'kustomize', 'etcd', 'kube-apiserver']) install(name);
  const env = { XDG_CACHE_HOME: home, KUBEBUILDER_ASSETS: bin, PATH: bin + delimiter + process.env.PATH };
  return {
    renders,
    install,
    entries: () => (existsSync(renders) ? readdirSync(renders).map((name) => join(renders, name)) : []),
    async run(cwd, args, more = {}) {
      writeFileSync(log, '');
      const result = await kubeplan(args, { cwd, env: { ...env, ...more } });
      const started = readFileSync(log, 'utf8').split('\n');
      const times = (start) => started.filter((line) => line.startsWith(start)).length;
      return {
        ...result,
        builds: times('kustomize build'),
        charts: times('helm template'),
        sandboxes: times('etcd'),
      };
    },
  };
}

const release = (spec = {}) =>
  fluxObject('HelmRelease', 'web', { chart: { spec: { chart: 'chart', sourceRef: OWN_SOURCE } }, ...spec });
const FILES = {
  'cluster/shop.yaml': yamlOf(kustomization()),
  'shop/release.yaml': yamlOf(release()),
  'chart/Chart.yaml': '{apiVersion: v2, name: web, version: 1.0.0}',
  'chart/values.yaml': 'size: small',
  'chart/templates/map.yaml': yamlOf(configMap('web', { size: 'is {{ .Values.size }}' })),
  'README.md': 'one',
};

it('gives the same plan from a warm cache as from a cold one, byte for byte', async () => {
  const machine = newMachine();
  await fc.assert(
    fc.asyncProperty(branchedFluxRepository, async ({ files, changes }) => {
      const cwd = await repositoryWith(files, changes);
      // The first run has what other repositories have left.
      const mixed = await machine.run(cwd, PLAN);
      const warm = await machine.run(cwd, PLAN);
      rmSync(machine.renders, { recursive: true });
      const cold = await machine.run(cwd, PLAN);
      expect([mixed.stdout, warm.stdout]).toEqual([cold.stdout, cold.stdout]);
      expect(reportOf(cold).apps.length).toBeGreaterThan(1);
      expect(warm.builds).toBeLessThan(cold.builds);
    }),
    { numRuns: Number(process.env.RUNS ?? 2), endOnFailure: true },
  );
}, 600_000);

describe('a second run', () => {
  const RENDER = ['render', ...FOLLOW];
  const twice = async (files) => {
    const [machine, cwd] = [newMachine(), await repositoryWith({ ...FILES, ...files })];
    return { machine, cwd, first: await machine.run(cwd, RENDER), second: await machine.run(cwd, RENDER) };
  };

  it('renders only what has changed: a file, a program, or an entry that is damaged', async () => {
    const { machine, cwd, first, second } = await twice();
    expect(first).toMatchObject({ code: 0, builds: 2, charts: 1 });
    expect(second).toEqual({ ...first, builds: 0, charts: 0 });

    for (const entry of machine.entries()) writeFileSync(entry, readFileSync(entry).subarray(1));
    expect(await machine.run(cwd, RENDER)).toEqual(first);
    machine.install('kustomize', 'v5.9.0');
    expect(await machine.run(cwd, RENDER)).toEqual({ ...first, charts: 0 });
    writeFiles(cwd, { 'chart/values.yaml': 'size: large' });
    expect(await machine.run(cwd, RENDER)).toMatchObject({
      stdout: expect.stringContaining('is large'),
      builds: 0,
      charts: 1,
    });
  });

  const values = inNamespace('flux-system', secret('values', { 'values.yaml': 'size: hush' }));
  it.each([
    ['has a Secret', { 'chart/templates/more.yaml': yamlOf(secret('a', { a: 'hush' })) }],
    [
      'makes up a value',
      { 'chart/templates/more.yaml': yamlOf(configMap('a', { a: 'a{{ randAlpha 9 }}' })) },
    ],
    [
      'tells the time',
      { 'chart/templates/more.yaml': yamlOf(configMap('a', { a: 'a{{ now | unixEpoch }}' })) },
    ],
    [
      'reads a Secret',
      {
        'shop/release.yaml': yamlOf(release({ valuesFrom: [{ kind: 'Secret', name: 'values' }] }), ...values),
      },
    ],
  ])('renders a chart again that %s', async (_, files) => {
    const { machine, first, second } = await twice(files);
    expect([second.code, second.charts, second.builds]).toEqual([
      0,
      first.charts,
      Number('shop/release.yaml' in files),
    ]);
    expect(machine.entries()).toHaveLength(2 - second.builds);
  });

  it('may start while the first is still writing', async () => {
    const [machine, cwd] = [newMachine(), await repositoryWith(FILES)];
    const outputs = await Promise.all([1, 2, 3].map(async () => (await machine.run(cwd, RENDER)).stdout));
    expect(await machine.run(cwd, RENDER)).toMatchObject({ builds: 0, charts: 0 });
    expect(new Set(outputs)).toEqual(new Set([expect.stringContaining('is small')]));
  });

  it('is cold after kubeplan cache clear', async () => {
    const { machine, cwd, first } = await twice();
    const { parts } = JSON.parse((await machine.run(cwd, ['cache', '-o', 'json'])).stdout);
    expect(parts[0]).toMatchObject({ name: 'renders', files: 3, directory: machine.renders });
    expect((await machine.run(cwd, ['cache'])).stdout).toMatch(/^renders +3 /m);
    expect(await machine.run(cwd, ['cache', 'clear'])).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('Removed 3 files'),
    });
    expect(await machine.run(cwd, RENDER)).toEqual(first);
  });
});

it("keeps nothing from a fork's run, and refuses a cache that the branch has committed", async () => {
  const [machine, cwd] = [
    newMachine(),
    await repositoryWith({ ...FILES, '.cache/kubeplan/a': '' }, { 'README.md': 'two' }),
  ];
  const check = (head, more) => {
    const repositories = { base: { repo: { full_name: 'team/shop' } }, head: { repo: { full_name: head } } };
    const event = join(
      tempDir({ event: JSON.stringify({ pull_request: { number: 7, ...repositories } }) }),
      'event',
    );
    const forge = { GITHUB_EVENT_PATH: event, GITHUB_REPOSITORY: 'team/shop', ...more };
    return machine.run(cwd, ['check', ...FOLLOW, '--base=main', '--no-comment'], forge);
  };
  expect([(await check('fork/shop')).code, machine.entries().length]).toEqual([0, 0]);
  expect([(await check('team/shop')).code, machine.entries().length]).toEqual([0, 2]);
  expect(await check('fork/shop')).toMatchObject({ code: 0, builds: 0 });
  expect(await check('fork/shop', { XDG_CACHE_HOME: join(cwd, '.cache') })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('git tracks .cache/kubeplan/a'),
  });
});

it.each([
  ['a note', { 'README.md': 'two' }, []],
  ['a program', { 'main.go': 'package main' }, []],
  [
    'a comment',
    { 'shop/release.yaml': `# The shop.\n${FILES['shop/release.yaml']}` },
    ['kustomization/flux-system/shop'],
  ],
  ["a chart's note", { 'chart/README.md': 'A chart.' }, ['helmrelease/flux-system/web']],
])('starts no sandbox for %s', async (_, changes, readers) => {
  const [machine, cwd] = [newMachine(), await repositoryWith(FILES, changes)];
  // A chart is told which APIs the server has, which is learnt at its first start.
  if ('chart/README.md' in changes) await machine.run(cwd, PLAN);
  const result = await machine.run(cwd, PLAN);
  const { verdict, apps, files, cluster } = reportOf(result);
  expect([result.sandboxes, verdict, cluster.version]).toEqual([
    0,
    'pass',
    expect.stringMatching(/^v1\.\d+\.\d+/),
  ]);
  expect(apps.map(({ state }) => state)).toEqual(['untouched', 'untouched', 'untouched']);
  expect(files).toEqual([{ path: Object.keys(changes)[0], apps: readers }]);
});

it('plans a chart that is reworked to the same effect', async () => {
  const cwd = await repositoryWith(FILES, {
    'chart/values.yaml': 'scale: small',
    'chart/templates/map.yaml': FILES['chart/templates/map.yaml'].replace('Values.size', 'Values.scale'),
  });
  expect(reportOf(await newMachine().run(cwd, PLAN)).actions).toMatchObject([
    { app: 'helmrelease/flux-system/web', name: 'web', type: 'Unchanged' },
  ]);
});

it('draws its progress on a terminal, and leaves none of it behind', async () => {
  const [machine, cwd] = [newMachine(), await repositoryWith(FILES)];
  const preload = join(tempDir({ 'terminal.cjs': 'process.stderr.isTTY = true;' }), 'terminal.cjs');
  machine.install('helm', 'v3.19.0 && sleep 1');
  const { stderr } = await machine.run(cwd, ['render', ...FOLLOW], {
    NODE_OPTIONS: `--require ${preload}`,
    TERM: 'xterm',
  });
  expect(stderr).toMatch(/Rendering: \d of 3 apps/);
  expect(stderr.endsWith('\r\x1b[K')).toBe(true);
});
