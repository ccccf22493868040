// npm run bench -- [--runs N] [--package DIR] [--only WORD]. Prints Markdown tables; docs/performance.md has the method.
import { readFileSync } from 'node:fs';
import { cpus } from 'node:os';

import { openCluster } from '../../src/cluster/cluster.ts';
import { serverSideRules, withoutInventory } from '../../src/plan/server-side.ts';
import { loadFiles } from '../../src/renderers/files/gather.ts';
import { openRepository } from '../../src/run/sources.ts';
import type { Resource } from '../../src/model/identity.ts';
import { CONFIG_MAP, DEPLOYMENT } from '../../src/model/kinds.ts';
import { resolveDesiredObjects } from '../../src/plan/desired-objects.ts';
import { FORMATS } from '../../src/report/formats/registry.ts';
import { argoRepository } from './argo-cd.ts';
import { oneLineChanges } from './change.ts';
import { fluxRepository } from './flux.ts';
import {
  access,
  applyWithKubeplan,
  atLeast,
  atMost,
  cluster,
  compare,
  fileOf,
  floorFor,
  kubectl,
  kubeplan,
  options,
  plane,
  transport,
  verdicts,
  write,
  writer,
} from './harness.ts';
import { delayedPort } from './latency.ts';
import type { CommandLine, Measurement } from './measure.ts';
import { simulation } from './simulate.ts';
import { type Item, itemOf, packageOf, seed, withChanges } from './workload.ts';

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
      'kubeplan, with nothing to check': kubeplan(fileOf('unchanged.yaml', thousand)),
      'kubeplan --read-only': kubeplan(small, '--read-only'),
      floor,
      kubectl: kubectl(small, 1),
      'kubectl, 16 at once': kubectl(small, 16),
    });
    const best = quickerKubectl(took);
    atLeast('1,000 objects: kubectl ÷ kubeplan', best / took.kubeplan.seconds, 3);
    atMost('1,000 objects: kubeplan ÷ floor', took.kubeplan.seconds / took.floor.seconds, 1.1);
    atMost(
      'The findings: kubeplan ÷ nothing to check',
      took.kubeplan.seconds / took['kubeplan, with nothing to check'].seconds,
      1.1,
    );
    atMost('--read-only: kubeplan ÷ kubectl', took['kubeplan --read-only'].seconds / best, 1);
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
        manifests: await loadFiles(
          [path],
          (await openRepository({ near: path, isConfined: false })).workTree,
        ),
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
  change: oneLineChanges,
  flux: fluxRepository,
  argo: argoRepository,
  simulate: simulation,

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
