// npm run bench -- [--runs N] [--package DIR] [--only WORD]. Prints Markdown tables; docs/performance.md has the method.
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { Writer } from '../../src/cluster/changes.ts';
import { openCluster } from '../../src/cluster/cluster.ts';
import { connect } from '../../src/cluster/connect.ts';
import { collectionPath } from '../../src/cluster/paths.ts';
import { serverSideRules, withoutInventory } from '../../src/deployers/common-rules.ts';
import { loadFiles } from '../../src/manifests/load.ts';
import type { Resource } from '../../src/model/identity.ts';
import { stringifyJson } from '../../src/model/json-text.ts';
import { CONFIG_MAP, DEPLOYMENT } from '../../src/model/kinds.ts';
import { resolveDesiredObjects } from '../../src/plan/desired-objects.ts';
import { FORMATS } from '../../src/render/render.ts';
import { toYaml } from '../../src/render/yaml.ts';
import { findBinaries, findProgram, pathOf } from '../../src/sandbox/binaries.ts';
import { startControlPlane } from '../../src/sandbox/control-plane.ts';
import { scratchDirectory } from '../../src/system/cleanup.ts';
import { delayedPort } from './latency.ts';
import { type CommandLine, measure, type Measurement } from './measure.ts';
import { type Item, itemOf, packageOf, seed, withChanges } from './workload.ts';

const { values: options } = parseArgs({
  options: { runs: { type: 'string', default: '5' }, package: { type: 'string' }, only: { type: 'string' } },
});
const binaries = await findBinaries(process.env, console.error);
const kubectlPath = findProgram('kubectl', [binaries.directory, ...pathOf(process.env)]) ?? 'kubectl';
const plane = await startControlPlane(binaries);
const { access, transport, cluster } = await connect({ kubeconfig: plane.kubeconfig });
const writer = new Writer(transport);
const scratch = scratchDirectory('kubeplan-bench-').path;

function write(name: string, content: string): string {
  writeFileSync(join(scratch, name), content);
  return join(scratch, name);
}

const fileOf = (name: string, items: readonly Item[]): string =>
  write(name, items.map(({ object }) => toYaml(object, false)).join('---\n'));
const kubeplan = (path: string, ...args: string[]): CommandLine => [
  process.execPath,
  'bin/kubeplan.js',
  'plan',
  '-R',
  '-f',
  path,
  ...args,
];
const kubectl = (path: string, concurrency: number): CommandLine => [
  kubectlPath,
  'diff',
  '--server-side',
  '-R',
  '-f',
  path,
  `--concurrency=${concurrency}`,
];
function floorFor(items: readonly Item[]): CommandLine {
  const requests = items.map(({ resource, object }) => ({
    collection: collectionPath(resource, object.metadata.namespace ?? ''),
    name: object.metadata.name,
    body: stringifyJson(object),
  }));
  return [
    process.execPath,
    'scripts/bench/floor.js',
    plane.kubeconfig,
    write('floor.json', JSON.stringify(requests)),
  ];
}

function applyWithKubeplan(path: string, ...args: string[]): void {
  const { status } = spawnSync(
    process.execPath,
    ['bin/kubeplan.js', 'apply', '--yes', '-R', '-f', path, '--kubeconfig', plane.kubeconfig, ...args],
    { stdio: 'ignore' },
  );
  if (status !== 0) throw new Error(`${path} could not be applied`);
}

const verdicts: string[] = [];

async function compare<Name extends string>(
  work: string,
  commands: Record<Name, CommandLine>,
  kubeconfig = plane.kubeconfig,
  repeat = 1,
): Promise<Record<Name, Measurement>> {
  const results = await measure(commands, Math.ceil(Number(options.runs) * repeat), transport, {
    KUBECONFIG: kubeconfig,
    KUBECACHEDIR: scratch,
  });
  for (const [name, { seconds, requests, megabytes }] of Object.entries<Measurement>(results)) {
    console.log(`| ${work} | ${name} | ${seconds.toFixed(3)} | ${requests} | ${megabytes.toFixed(0)} |`);
  }
  return results;
}

function judge(what: string, figure: number, target: string, holds: (figure: number) => boolean): void {
  verdicts.push(
    `| ${what} | ${figure.toFixed(figure > 100 ? 0 : 2)} | ${target} | ${holds(figure) ? 'yes' : 'no'} |`,
  );
}
const atLeast = (what: string, figure: number, bound: number): void =>
  judge(what, figure, `≥ ${bound}`, (value) => value >= bound);
const atMost = (what: string, figure: number, bound: number): void =>
  judge(what, figure, `≤ ${bound}`, (value) => value <= bound);

const thousand = packageOf(1000, 'small');
const small = fileOf('small.yaml', withChanges(thousand));

const quickerKubectl = (took: Record<'kubectl' | 'kubectl, 16 at once', Measurement>): number =>
  Math.min(took.kubectl.seconds, took['kubectl, 16 at once'].seconds);

const WORK: Record<string, () => Promise<void>> = {
  async thousand() {
    const floor = floorFor(withChanges(thousand));
    const took = await compare('1,000 objects', {
      kubeplan: kubeplan(small),
      'kubeplan --verify changed': kubeplan(small, '--verify=changed'),
      floor,
      kubectl: kubectl(small, 1),
      'kubectl, 16 at once': kubectl(small, 16),
    });
    const best = quickerKubectl(took);
    atLeast('1,000 objects: kubectl ÷ kubeplan', best / took.kubeplan.seconds, 3);
    atMost('1,000 objects: kubeplan ÷ floor', took.kubeplan.seconds / took.floor.seconds, 1.3);
    atLeast('--verify changed: kubectl ÷ kubeplan', best / took['kubeplan --verify changed'].seconds, 10);
  },
  async one() {
    const file = fileOf('one.yaml', withChanges(thousand).slice(0, 1));
    const took = await compare(
      'One object',
      { kubeplan: kubeplan(file), kubectl: kubectl(file, 1) },
      plane.kubeconfig,
      5,
    );
    atMost('One object: kubeplan ÷ kubectl', took.kubeplan.seconds / took.kubectl.seconds, 2);
  },
  async latency() {
    const port = await delayedPort(Number(access.server.port), 50);
    const kubeconfig = write(
      'slow',
      readFileSync(plane.kubeconfig, 'utf8').replace(`:${access.server.port}`, `:${port}`),
    );
    const took = await compare(
      '1,000 objects, 50 ms away',
      { kubeplan: kubeplan(small), 'kubectl, 64 at once': kubectl(small, 64) },
      kubeconfig,
      0,
    );
    atLeast('50 ms away: kubectl ÷ kubeplan', took['kubectl, 64 at once'].seconds / took.kubeplan.seconds, 3);
  },
  async package() {
    const path = options.package;
    if (!path) return;
    applyWithKubeplan(path);
    const targets = await resolveDesiredObjects(
      {
        manifests: (await loadFiles([path], true)).manifests,
        namespace: 'default',
        rules: serverSideRules('kubectl', 'kubectl', false),
        ...withoutInventory(),
      },
      (await openCluster(access, transport)).mapper,
    );
    const floor = floorFor(
      targets.flatMap(({ resource, object }) => (resource ? [{ resource, object }] : [])),
    );
    const took = await compare('The package, unchanged', {
      kubeplan: kubeplan(path),
      floor,
      kubectl: kubectl(path, 1),
      'kubectl, 16 at once': kubectl(path, 16),
    });
    atLeast('The package: kubectl ÷ kubeplan', quickerKubectl(took) / took.kubeplan.seconds, 2);
  },
  async large() {
    const items = packageOf(10_000, 'large');
    await seed(writer, items);
    const file = fileOf('large.yaml', withChanges(items));
    const formats = Object.fromEntries(
      FORMATS.map((format) => [`kubeplan -o ${format}`, kubeplan(file, '-o', format, '--show-unchanged')]),
    );
    const { '1,000 again, for the ratio': reference, ...took } = await compare(
      '10,000 objects',
      { ...formats, '1,000 again, for the ratio': kubeplan(small) },
      plane.kubeconfig,
      0,
    );
    const all = Object.values<Measurement>(took);
    atMost(
      '10,000 ÷ 1,000 objects, slowest format',
      Math.max(...all.map(({ seconds }) => seconds)) / reference.seconds,
      11,
    );
    atMost('10,000 objects: peak MB', Math.max(...all.map(({ megabytes }) => megabytes)), 500);
  },
  async prunes() {
    const pruning = async (size: number): Promise<CommandLine> => {
      const namespace = `prunes-${size}`;
      const itemsOf = (resource: Resource): Item[] =>
        Array.from({ length: size }, (_, index) => itemOf(resource, namespace, `app-${index}`));
      await seed(writer, itemsOf(DEPLOYMENT));
      const inventory = `--inventory=${namespace}/inventory`;
      applyWithKubeplan(fileOf('pruned.yaml', itemsOf(CONFIG_MAP)), inventory);
      const [node, ...args] = kubeplan(
        fileOf(`${namespace}.yaml`, [itemOf(CONFIG_MAP, namespace, 'kept')]),
        inventory,
      );
      return [node, '--max-old-space-size=256', ...args];
    };
    const took = await compare('Prunes beside as many Deployments, in a 256 MB heap', {
      '200': await pruning(200),
      '2,000': await pruning(2000),
    });
    atMost('2,000 ÷ 200 prunes', took['2,000'].seconds / took['200'].seconds, 11);
  },
  async crowd() {
    const five = (namespace: string): Item[] =>
      [0, 1, 2, 3, 4].map((index) => itemOf(CONFIG_MAP, namespace, `mine-${index}`));
    await seed(writer, [
      ...five('empty'),
      ...five('crowded'),
      ...Array.from({ length: 10_000 }, (_, index) => itemOf(CONFIG_MAP, 'crowded', `other-${index}`)),
    ]);
    const [empty, crowded] = ['empty', 'crowded'].map((name) =>
      kubeplan(fileOf(`${name}.yaml`, withChanges(five(name)))),
    ) as [CommandLine, CommandLine];
    const took = await compare(
      '5 objects',
      { 'in an empty namespace': empty, 'among 10,000 others': crowded },
      plane.kubeconfig,
      5,
    );
    atMost(
      '5 objects: crowded ÷ empty (5% for noise)',
      took['among 10,000 others'].seconds / took['in an empty namespace'].seconds,
      1.05,
    );
  },
};

console.log(
  `${cpus().length} × ${cpus()[0]?.model}, Node ${process.version}, Kubernetes ${cluster.info.version}, medians of ${options.runs} runs\n`,
);
console.log('| Work | Command | Seconds | Requests | Peak MB |\n| --- | --- | --- | --- | --- |');
await seed(writer, thousand);
for (const [name, work] of Object.entries(WORK))
  if (!options.only || options.only.split(',').includes(name)) await work();
console.log(['\n| Ratio | Measured | Target | Holds |', '| --- | --- | --- | --- |', ...verdicts].join('\n'));
transport.close();
await plane.stop();
