// API servers of other minor versions than the usual one. They come from conda-forge, and share its etcd.

import { join } from 'node:path';

import { unique } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { minorOf } from '../../model/version.ts';
import { cacheDirectory } from '../../system/cache.ts';
import { findConda, install } from '../../system/install.ts';
import { findProgram, pathOf, runProgram } from '../../system/program.ts';
import { type Binaries, findBinaries } from './binaries.ts';
import { binaryCache } from './binary-cache.ts';

type Note = (message: string) => void;

/** Older servers do not take our flags. */
const OLDEST_MINOR = 24;
/** How long a version that could not be installed is left alone, unless it is asked for. */
const RETRY_MS = 24 * 3600_000;

export function parseKubeVersion(text: string): number {
  const minor = /^v?1\.\d{1,3}(?:\.\d+)?$/.test(text) ? minorOf(text) : 0;
  if (minor >= OLDEST_MINOR) return minor;
  throw new UserError(
    `--kube-version: cannot use "${text}". Write it like 1.34; the oldest is 1.${OLDEST_MINOR}.`,
  );
}

async function minorOfProgram(binaries: Binaries): Promise<number> {
  const { kept, keep } = binaryCache<string>(binaries, 'version');
  const printed = async (): Promise<string> =>
    (await runProgram(binaries.apiServer, ['--version'])).stdout.toString();
  return minorOf((kept ?? keep(await printed())).replace(/^Kubernetes /, ''));
}

const prefixOf = (minor: number, env: NodeJS.ProcessEnv): string =>
  join(cacheDirectory(env), `server-1.${minor}`);

function installed(minor: number, { etcd }: Binaries, env: NodeJS.ProcessEnv): Binaries | undefined {
  const directory = join(prefixOf(minor, env), 'bin');
  const apiServer = findProgram('kube-apiserver', [directory]);
  return apiServer ? { etcd, apiServer, directory } : undefined;
}

async function installServer(
  minor: number,
  usual: Binaries,
  env: NodeJS.ProcessEnv,
  note: Note,
): Promise<Binaries | undefined> {
  const server = {
    what: `Kubernetes 1.${minor}`,
    prefix: prefixOf(minor, env),
    condaPackages: [`kubernetes-server=1.${minor}`],
  };
  await install(server, env, note, () => installed(minor, usual, env) !== undefined);
  return installed(minor, usual, env);
}

export async function binariesOfVersion(
  minor: number,
  env: NodeJS.ProcessEnv,
  note: Note,
): Promise<Binaries> {
  const usual = await findBinaries(env, note);
  const found =
    (await minorOfProgram(usual)) === minor
      ? usual
      : (installed(minor, usual, env) ?? (await installServer(minor, usual, env, note)));
  if (found) return found;
  throw new UserError(
    `Kubernetes 1.${minor} could not be installed from conda-forge${findConda(env) ? '' : ', for want of micromamba'}. Set KUBEBUILDER_ASSETS to a folder with its kube-apiserver and etcd, or choose another --kube-version.`,
  );
}

/** Of two versions that are equally near, the newer knows all the fields of the older. */
export async function nearestBinaries(
  wanted: number,
  env: NodeJS.ProcessEnv,
  note: Note,
): Promise<{ binaries: Binaries; minor: number }> {
  const usual = await findBinaries(env, note);
  const last = await minorOfProgram(usual);
  const distance = Number.isFinite(wanted - last) ? Math.abs(wanted - last) : 0;
  const nearer = Array.from({ length: distance }, (_, step) => [wanted + step, wanted - step]).flat();
  for (const minor of unique(nearer).filter((each) => each >= OLDEST_MINOR)) {
    const failure = binaryCache<number>(usual, `failed-1.${minor}`);
    const mayTry = Date.now() - (failure.kept ?? 0) > RETRY_MS && findConda(env) !== undefined;
    const binaries =
      installed(minor, usual, env) ?? (mayTry ? await installServer(minor, usual, env, note) : undefined);
    if (binaries) return { binaries, minor };
    if (mayTry) failure.keep(Date.now());
  }
  return { binaries: usual, minor: last };
}

/** A program of the API server's own version. The envtest archive has none of them. */
export async function companionProgram(
  name: string,
  binaries: Binaries,
  env: NodeJS.ProcessEnv,
  note: Note,
): Promise<string> {
  const beside = findProgram(name, [binaries.directory]);
  if (beside) return beside;
  const minor = await minorOfProgram(binaries);
  const whole = installed(minor, binaries, env) ?? (await installServer(minor, binaries, env, note));
  const program = findProgram(name, [...(whole ? [whole.directory] : []), ...pathOf(env)]);
  if (program) return program;
  throw new UserError(
    `--simulate needs ${name}, which was not found and could not be installed. Put it on PATH, or install micromamba.`,
  );
}
