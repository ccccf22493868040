// Finds etcd and kube-apiserver, or installs them into the cache.
import { readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { messageOf, UserError } from '../../model/errors.ts';
import { cacheDirectory } from '../../system/cache.ts';
import { findProgram, pathOf } from '../../system/program.ts';
import { installWithConda } from './conda.ts';
import { installArchive } from './download.ts';
import { envtestArchive } from './envtest.ts';

const KUBERNETES_VERSION = '1.34.3';

export interface Binaries {
  readonly etcd: string;
  readonly apiServer: string;
  /** Where to look for programs that often come with them, such as kubectl and kube-controller-manager. */
  readonly directory: string;
}

function findIn(directories: readonly string[]): Binaries | undefined {
  const [etcd, apiServer] = [findProgram('etcd', directories), findProgram('kube-apiserver', directories)];
  return etcd && apiServer ? { etcd, apiServer, directory: dirname(apiServer) } : undefined;
}

/** A directory and those a few levels under it: archives do not agree on a layout. */
export function below(directory: string, depth = 3): string[] {
  if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory()) return [];
  const children =
    depth === 0 ? [] : readdirSync(directory, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  return [directory, ...children.flatMap(({ name }) => below(join(directory, name), depth - 1))];
}

export const findConda = (env: NodeJS.ProcessEnv): string | undefined =>
  ['micromamba', 'mamba', 'conda'].map((name) => findProgram(name, pathOf(env))).find(Boolean);

export async function findBinaries(
  env: NodeJS.ProcessEnv,
  note: (message: string) => void,
  archive = envtestArchive(),
): Promise<Binaries> {
  if (env.KUBEBUILDER_ASSETS) {
    const given = findIn(below(env.KUBEBUILDER_ASSETS));
    if (given) return given;
    throw new UserError(
      `KUBEBUILDER_ASSETS is ${env.KUBEBUILDER_ASSETS}, which does not hold etcd and kube-apiserver. Fix or unset it.`,
    );
  }
  const prefix = join(cacheDirectory(env), `conda-${KUBERNETES_VERSION}`);
  const unpacked = join(cacheDirectory(env), 'envtest');
  const cached = (): Binaries | undefined => findIn([join(prefix, 'bin')]) ?? findIn(below(unpacked));
  const present = findIn(pathOf(env)) ?? cached();
  if (present) return present;

  const conda = findConda(env);
  const packages = [
    `kubernetes-server=${KUBERNETES_VERSION}`,
    `kubernetes-client=${KUBERNETES_VERSION}`,
    'etcd',
  ];
  const ways = [
    ...(conda
      ? [
          {
            what: `Installing etcd and kube-apiserver with ${conda}`,
            run: () => installWithConda(conda, packages, prefix, env),
          },
        ]
      : []),
    ...(archive
      ? [{ what: `Downloading ${archive.url}`, run: () => installArchive(archive, unpacked) }]
      : []),
  ];
  const problems: string[] = [];
  for (const { what, run } of ways) {
    note(`${what} (once)…`);
    await run().catch((error: unknown) => problems.push(`${what} failed: ${messageOf(error)}`));
    const installed = cached();
    if (installed) return installed;
  }
  throw new UserError(
    [
      'etcd and kube-apiserver were not found. Put them on PATH, or set KUBEBUILDER_ASSETS to their folder.',
      ...problems,
    ].join('\n'),
  );
}
