// Finds etcd and kube-apiserver, or installs them into the cache.
import { dirname, join } from 'node:path';

import { MachineError, UserError } from '../../model/errors.ts';
import { cacheDirectory } from '../../system/cache.ts';
import { below, install } from '../../system/install.ts';
import { CONTROL_PLANE } from '../../system/installable.ts';
import { findProgram, pathOf } from '../../system/program.ts';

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

export async function findBinaries(
  env: NodeJS.ProcessEnv,
  note: (message: string) => void,
  archive = CONTROL_PLANE.archive,
): Promise<Binaries> {
  if (env.KUBEBUILDER_ASSETS) {
    const given = findIn(below(env.KUBEBUILDER_ASSETS));
    if (given) return given;
    throw new UserError(
      `KUBEBUILDER_ASSETS is ${env.KUBEBUILDER_ASSETS}, which does not hold etcd and kube-apiserver. Fix or unset it.`,
    );
  }
  // The directory is named after the way that fills it.
  const [conda, envtest] = [
    join(cacheDirectory(env), `conda-${CONTROL_PLANE.version}`),
    join(cacheDirectory(env), 'envtest'),
  ];
  const cached = (): Binaries | undefined => findIn([join(conda, 'bin')]) ?? findIn(below(envtest));
  const present = findIn(pathOf(env)) ?? cached();
  if (present) return present;

  const problems = new Set<string>();
  for (const way of [
    { prefix: conda, condaPackages: CONTROL_PLANE.condaPackages },
    { prefix: envtest, archive },
  ])
    for (const problem of await install(
      { what: 'etcd and kube-apiserver', ...way },
      env,
      note,
      () => cached() !== undefined,
    ))
      problems.add(problem);
  const installed = cached();
  if (installed) return installed;
  throw new MachineError(
    [
      'etcd and kube-apiserver were not found. Put them on PATH, or set KUBEBUILDER_ASSETS to their folder.',
      ...problems,
    ].join('\n'),
    { code: 'missing-program' },
  );
}
