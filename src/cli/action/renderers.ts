// Installs helm or kustomize for a runner that lacks it.
import { join, posix } from 'node:path';

import { below, findConda } from '../../environments/control-plane/binaries.ts';
import { installWithConda } from '../../environments/control-plane/conda.ts';
import { installArchive } from '../../environments/control-plane/download.ts';
import { cacheDirectory } from '../../system/cache.ts';
import { download } from '../../system/download.ts';
import { findProgram } from '../../system/program.ts';

export interface Renderer {
  readonly name: string;
  readonly version: string;
  readonly condaPackage: string;
  /** The makers' archive, and their file of SHA-256 hashes. */
  readonly url: string;
  readonly checksums: string;
}

const [HELM, KUSTOMIZE] = ['3.19.0', '5.8.1'];
const [system, processor] = [process.platform, process.arch.replace('x64', 'amd64')];
const helmArchive = `https://get.helm.sh/helm-v${HELM}-${system}-${processor}.tar.gz`;
const kustomizeRelease = `https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2Fv${KUSTOMIZE}`;

export const RENDERERS: readonly Renderer[] = [
  {
    name: 'helm',
    version: HELM,
    condaPackage: 'kubernetes-helm',
    url: helmArchive,
    checksums: `${helmArchive}.sha256sum`,
  },
  {
    name: 'kustomize',
    version: KUSTOMIZE,
    condaPackage: 'kustomize',
    url: `${kustomizeRelease}/kustomize_v${KUSTOMIZE}_${system}_${processor}.tar.gz`,
    checksums: `${kustomizeRelease}/checksums.txt`,
  },
];

/** Only a plan finds out what a repository needs, and it ends by naming the program that is missing. */
export const rendererMissedIn = (stderr: string): Renderer | undefined =>
  RENDERERS.find(({ name }) => new RegExp(`needs ${name}(?: or \\w+)? on PATH`).test(stderr));

const prefixOf = ({ name, version }: Renderer, env: NodeJS.ProcessEnv): string =>
  join(cacheDirectory(env), `${name}-${version}`);

/** The directories of the renderers that were installed before. */
export const installedRenderers = (env: NodeJS.ProcessEnv): string[] =>
  RENDERERS.flatMap((renderer) =>
    below(prefixOf(renderer, env), 1).filter((directory) => findProgram(renderer.name, [directory])),
  );

export async function installRenderer(renderer: Renderer, env: NodeJS.ProcessEnv): Promise<void> {
  const { version, condaPackage, url, checksums } = renderer;
  const conda = findConda(env);
  if (conda) return installWithConda(conda, [`${condaPackage}=${version}`], prefixOf(renderer, env), env);
  const line = (await download(checksums))
    .toString()
    .split('\n')
    .find((each) => each.endsWith(posix.basename(url)));
  return installArchive(
    { url, algorithm: 'sha256', hash: line?.split(' ')[0] ?? '' },
    prefixOf(renderer, env),
  );
}
