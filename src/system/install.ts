// Finds the programs that kubeplan runs, and installs those that are missing into the cache: from conda-forge if conda
// is there, and else from their makers' archives.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join, posix } from 'node:path';

import { remember } from '../model/collections.ts';
import { MachineError, messageOf, UserError } from '../model/errors.ts';
import { cacheDirectory, cacheScratch, moveIntoPlace } from './cache.ts';
import { diskFault } from './disk.ts';
import { INSTALLABLE_PROGRAMS, type InstallableProgram, type ReleaseArchive } from './installable.ts';
import { findProgram, pathOf, runProgram } from './program.ts';

type Note = (message: string) => void;

export interface Installation {
  /** For messages. */
  readonly what: string;
  /** The directory to fill. */
  readonly prefix: string;
  readonly condaPackages?: readonly string[];
  readonly archive?: ReleaseArchive;
}

const INSTALL_LIMIT_MS = 30 * 60_000;

/** A directory and those a few levels under it: archives do not agree on a layout. */
export function below(directory: string, depth = 3): string[] {
  if (!existsSync(directory) || !statSync(directory).isDirectory()) return [];
  const children =
    depth === 0 ? [] : readdirSync(directory, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  return [directory, ...children.flatMap(({ name }) => below(join(directory, name), depth - 1))];
}

export const findConda = (env: NodeJS.ProcessEnv): string | undefined =>
  ['micromamba', 'mamba', 'conda'].map((name) => findProgram(name, pathOf(env))).find(Boolean);

/** The packages are Go programs. They do not depend on their prefix, so it can be moved afterwards. */
async function fromConda(
  conda: string,
  packages: readonly string[],
  staging: string,
  env: NodeJS.ProcessEnv,
): Promise<void> {
  const args = [
    'create',
    '--yes',
    '--quiet',
    '--prefix',
    staging,
    '--override-channels',
    '--channel',
    'conda-forge',
    ...packages,
  ];
  const { code, stdout, stderr } = await runProgram(conda, args, { env, timeLimitMs: INSTALL_LIMIT_MS });
  if (code !== 0) throw new UserError(stderr || stdout.toString().trim());
}

async function downloadWithProgress(url: string): Promise<Buffer> {
  const [{ default: progress }, { download }] = await Promise.all([
    import('cli-progress'),
    import('./download.ts'),
  ]);
  // It draws only on a terminal.
  const bar = new progress.SingleBar({
    format: '[{bar}] {percentage}%',
    clearOnComplete: true,
    linewrap: true,
  });
  bar.start(1, 0);
  return download(url, {
    timeLimitMs: INSTALL_LIMIT_MS,
    onProgress: (received, total) => bar.update(total ? received / total : 0),
  }).finally(() => bar.stop());
}

async function publishedHash(url: string, checksums: string): Promise<string | undefined> {
  const { download } = await import('./download.ts');
  const lines = (await download(checksums)).toString().split('\n');
  return lines
    .map((line) => line.trim().split(/\s+\*?/))
    .find(([, file]) => file === posix.basename(url))?.[0];
}

/** Nothing is unpacked before the hash has been checked. */
async function fromArchive(archive: ReleaseArchive, staging: string): Promise<void> {
  const [bits, hash] =
    'sha512' in archive ? [512, archive.sha512] : [256, await publishedHash(archive.url, archive.checksums)];
  const bytes = await downloadWithProgress(archive.url);
  if (createHash(`sha${bits}`).update(bytes).digest('hex') !== hash)
    throw new UserError(`the archive does not have the expected SHA-${bits} hash`);
  mkdirSync(staging);
  writeFileSync(`${staging}.tar.gz`, bytes);
  const { extract } = await import('tar');
  await extract({ file: `${staging}.tar.gz`, cwd: staging, strict: true, preserveOwner: false });
}

let policy: { readonly offline: boolean; readonly note: Note } | undefined;

/**
 * From now on, `requireProgram` installs what is missing, as it does if KUBEPLAN_INSTALL is `true`. With `offline`
 * nothing at all is installed, the control plane included, and the error says what is missing.
 */
export function installMissingPrograms(settings: { offline: boolean; note: Note }): void {
  policy = settings;
}

/**
 * Tries each way in turn, and gives why those that failed did. Files are renamed into place, so the cache never holds
 * half an install. `isInstalled` is false for one that has since lost its program, which is then replaced.
 */
export async function install(
  { what, prefix, condaPackages, archive }: Installation,
  env: NodeJS.ProcessEnv,
  note: Note,
  isInstalled = (): boolean => existsSync(prefix),
): Promise<string[]> {
  if (policy?.offline) return [`With --offline, kubeplan does not install ${what}.`];
  const conda = findConda(env);
  const ways = [
    conda &&
      condaPackages && {
        step: `Installing ${what} with ${conda}`,
        fill: (to: string) => fromConda(conda, condaPackages, to, env),
      },
    archive && { step: `Downloading ${archive.url}`, fill: (to: string) => fromArchive(archive, to) },
  ];
  const problems: string[] = [];
  for (const way of ways) {
    if (!way || isInstalled()) continue;
    const scratch = cacheScratch(dirname(prefix));
    note(`${way.step} (once)…`);
    try {
      await way.fill(join(scratch.path, 'files'));
      if (existsSync(prefix) && !isInstalled()) renameSync(prefix, join(scratch.path, 'damaged'));
      moveIntoPlace(join(scratch.path, 'files'), prefix);
    } catch (error) {
      problems.push(`${way.step} failed: ${messageOf(diskFault(error, prefix) ?? error)}`);
    } finally {
      scratch.remove();
    }
  }
  return problems;
}

async function findOrInstall(
  name: string,
  { version, condaPackage, archive }: InstallableProgram,
): Promise<string> {
  const { env } = process;
  const prefix = join(cacheDirectory(env), `${name}-${version}`);
  const cached = (): string | undefined => findProgram(name, below(prefix, 1));
  const note = policy?.note ?? (env.KUBEPLAN_INSTALL === 'true' ? console.error : undefined);
  const condaPackages = condaPackage ? [`${condaPackage}=${version}`] : undefined;
  const problems =
    note && !cached()
      ? await install(
          { what: `${name} ${version}`, prefix, condaPackages, archive },
          env,
          note,
          () => cached() !== undefined,
        )
      : [];
  const program = cached();
  if (!program)
    throw new MachineError([`this needs ${name} on PATH. Install it.`, ...problems].join('\n'), {
      code: 'missing-program',
      cause: problems.length > 0 ? new Error(problems.join('\n')) : undefined,
    });
  // kustomize and helmfile run helm by its name.
  env.PATH = [...pathOf(env), dirname(program)].join(delimiter);
  return program;
}

const located = new Map<string, Promise<string>>();

/** The path of a program: on PATH, else in the cache, else newly installed if that is turned on. */
export const requireProgram = (name: string, programs = INSTALLABLE_PROGRAMS): Promise<string> =>
  remember(located, name, async () => {
    const [onPath, row] = [findProgram(name), programs.get(name)];
    if (onPath) return onPath;
    if (row) return findOrInstall(name, row);
    throw new MachineError(`this needs ${name} on PATH. Install it.`, { code: 'missing-program' });
  });
