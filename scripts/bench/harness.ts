// What the parts of the benchmark share: a control plane, the commands, and the two tables.
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';

import { Writer } from '../../src/cluster/changes.ts';
import { connect } from '../../src/cluster/connect.ts';
import { collectionPath } from '../../src/cluster/paths.ts';
import { writeTree } from '../../src/sources/tree.ts';
import { stringifyJson } from '../../src/model/json-text.ts';
import { renderCacheDirectory } from '../../src/renderers/cache.ts';
import { toYaml } from '../../src/report/formats/yaml.ts';
import { findBinaries } from '../../src/environments/control-plane/binaries.ts';
import { findProgram, pathOf } from '../../src/system/program.ts';
import { startControlPlane } from '../../src/environments/control-plane/control-plane.ts';
import { mustGit } from '../../src/sources/git.ts';
import { cacheDirectory } from '../../src/system/cache.ts';
import { scratchDirectory } from '../../src/system/cleanup.ts';
import { type CommandLine, measure, type Measurement } from './measure.ts';
import type { Item } from './workload.ts';

export const { values: options } = parseArgs({
  options: { runs: { type: 'string', default: '5' }, package: { type: 'string' }, only: { type: 'string' } },
});
export const binaries = await findBinaries(process.env, console.error);
export const kubectlPath = findProgram('kubectl', [binaries.directory, ...pathOf(process.env)]) ?? 'kubectl';
export const plane = await startControlPlane(binaries);
export const { access, transport, cluster } = await connect({ kubeconfig: plane.kubeconfig });
export const writer = new Writer(transport);
export const scratch = scratchDirectory('kubeplan-bench-').path;

export function write(name: string, content: string): string {
  writeFileSync(join(scratch, name), content);
  return join(scratch, name);
}

export const fileOf = (name: string, items: readonly Item[]): string =>
  write(name, items.map(({ object }) => toYaml(object, false)).join('---\n'));
export const plan = (...args: string[]): CommandLine => [
  process.execPath,
  resolve('bin/kubeplan.js'),
  'plan',
  ...args,
];
export const kubeplan = (path: string, ...args: string[]): CommandLine => plan('-R', '-f', path, ...args);

// A download would be measured too.
process.env.KUBEPLAN_SCHEMAS = 'none';

/** The tests install these. A benchmark that needs one fails without it. */
process.env.PATH = [
  ...['gitops', 'helm-4'].map((name) => join(cacheDirectory(process.env), name, 'bin')),
  process.env.PATH,
].join(delimiter);

// The user's own renders are neither read nor removed.
process.env.KUBEBUILDER_ASSETS = binaries.directory;
process.env.XDG_CACHE_HOME = join(scratch, 'cache');

/** The command, with no render kept from an earlier run. */
export const cold = (command: CommandLine): CommandLine => [
  'sh',
  '-c',
  'rm -rf "$0" && exec "$@"',
  renderCacheDirectory(),
  ...command,
];

/** A git repository with these files in one commit. */
export async function repositoryOf(name: string, files: Readonly<Record<string, string>>): Promise<string> {
  const root = join(scratch, name);
  writeTree(root, new Map(Object.entries(files).map(([path, text]) => [path, Buffer.from(text)])));
  const identity = ['-c', 'user.name=kubeplan bench', '-c', 'user.email=bench@example.invalid'];
  for (const args of [
    ['init', '--initial-branch=main'],
    ['add', '--all'],
    [...identity, 'commit', '--message=start'],
  ])
    await mustGit(root, args);
  return root;
}
export const kubectl = (path: string, concurrency: number): CommandLine => [
  kubectlPath,
  'diff',
  '--server-side',
  '-R',
  '-f',
  path,
  `--concurrency=${concurrency}`,
];
export function floorFor(items: readonly Item[]): CommandLine {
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

export function applyWithKubeplan(path: string, ...args: string[]): void {
  const { status } = spawnSync(
    process.execPath,
    ['bin/kubeplan.js', 'apply', '--yes', '-R', '-f', path, '--kubeconfig', plane.kubeconfig, ...args],
    { stdio: 'ignore' },
  );
  if (status !== 0) throw new Error(`${path} could not be applied`);
}

export const verdicts: string[] = [];

export async function compare<Name extends string>(
  work: string,
  commands: Record<Name, CommandLine>,
  kubeconfig = plane.kubeconfig,
  repeat = 1,
  cwd = '.',
): Promise<Record<Name, Measurement>> {
  const results = await measure(commands, Math.ceil(Number(options.runs) * repeat), transport, {
    KUBECONFIG: kubeconfig,
    KUBECACHEDIR: scratch,
    PWD: resolve(cwd),
  });
  for (const [name, { seconds, requests, megabytes }] of Object.entries<Measurement>(results)) {
    console.log(`| ${work} | ${name} | ${seconds.toFixed(3)} | ${requests} | ${megabytes.toFixed(0)} |`);
  }
  return results;
}

export function judge(
  what: string,
  figure: number,
  target: string,
  holds: (figure: number) => boolean,
): void {
  verdicts.push(
    `| ${what} | ${figure.toFixed(figure > 100 ? 0 : 2)} | ${target} | ${holds(figure) ? 'yes' : 'no'} |`,
  );
}
export const atLeast = (what: string, figure: number, bound: number): void =>
  judge(what, figure, `≥ ${bound}`, (value) => value >= bound);
export const atMost = (what: string, figure: number, bound: number): void =>
  judge(what, figure, `≤ ${bound}`, (value) => value <= bound);
