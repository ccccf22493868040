// A command that the command line names, as an input. It may read any file, so it runs while the app is resolved, and
// the job holds what it has printed.
import { availableParallelism } from 'node:os';
import { join, posix } from 'node:path';
import pLimit from 'p-limit';

import { oncePer, remember } from '../model/collections.ts';
import { decodeText } from '../model/encoding.ts';
import { hasCode, messageOf, Unrendered, UserError } from '../model/errors.ts';
import { stringifyJson } from '../model/json-text.ts';
import { InputBudget } from '../model/limits.ts';
import type { Manifest } from '../model/object.ts';
import { asSentence } from '../model/words.ts';
import { WITHHELD } from '../objects/secrets/secrecy.ts';
import { copyLibraries, copyTree } from '../sources/copy.ts';
import type { Location, Revision } from '../sources/revision.ts';
import type { Tree } from '../sources/tree.ts';
import { scratchDirectory } from '../system/cleanup.ts';
import { onCore } from '../system/cores.ts';
import { requireProgram } from '../system/install.ts';
import { bareEnvironment, type Finished, LimitExceeded, runProgram } from '../system/program.ts';
import { realPath } from '../system/repository.ts';
import { parseManifests } from './files/load.ts';
import { safeParts } from './program-errors.ts';
import type { ProgramSettings } from './program-settings.ts';

export interface CommandInput {
  readonly type: 'command';
  /** For messages. */
  readonly name: string;
  readonly output: Buffer;
  /** Where it ran, if that is in this repository. */
  readonly directory?: string;
}

/** Argo CD gives a renderer as long. */
const TIME_LIMIT_MS = 90_000;

/** Runs a program that evaluates a repository's code: with few variables, an empty HOME, and limits on time and output. */
export async function runConfined(
  [program = '', ...args]: readonly string[],
  { cwd, env, what }: { readonly cwd: string; readonly env?: NodeJS.ProcessEnv; readonly what: string },
  { passEnv, timeLimitMs = TIME_LIMIT_MS }: ProgramSettings,
): Promise<Finished> {
  const [budget, home] = [new InputBudget(), scratchDirectory('kubeplan-home-')];
  const options = {
    cwd,
    env: { ...bareEnvironment(passEnv, home.path), ...env },
    timeLimitMs,
    onOutput: (bytes: number) => budget.spendBytes(bytes, `the output of ${what}`),
  };
  try {
    return await onCore(() => runProgram(program, args, options));
  } catch (error) {
    if (error instanceof LimitExceeded)
      throw new UserError(`${what}: ${error.message}. If it needs longer, pass --render-timeout.`);
    if (!hasCode(error, 'missing-program')) throw error;
    throw /[\\/]/.test(program)
      ? new UserError(`${what}: there is no ${program}, or no interpreter for it. Check the path.`)
      : new Unrendered(`${what} needs ${program} on PATH. Install it.`);
  } finally {
    home.remove();
  }
}

/** The path of a program that only some apps need. Where it is missing, the others are still planned. */
export const programFor = (what: string, name: string): Promise<string> =>
  requireProgram(name).catch((error: unknown) => {
    if (!hasCode(error, 'missing-program')) throw error;
    const problem = error.cause ? ` ${messageOf(error.cause)}` : '';
    throw new Unrendered(`${what} needs ${name} on PATH. Install it.${problem}`);
  });

/** A program's message may quote a Secret, so only `parts` of it are shown unasked. */
export function programFailure(headline: string, stderr: string, parts: readonly string[]): UserError {
  if (!stderr) return new UserError(`${headline}, and printed no message.`);
  return new UserError(`${asSentence([headline, ...parts].join(': '))} ${WITHHELD}`, {
    withSecrets: `${headline}:\n${stderr}`,
  });
}

export interface CommandRun {
  readonly name: string;
  readonly words: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  /** All of the tree is copied, and the command starts in this directory. */
  readonly location: Location;
  readonly revision: Revision;
}

/** Few copies exist at a time, however many apps there are. */
const fewAtOnce = pLimit(availableParallelism());

/** Gives the task a copy of the tree, and the paths of the files in it. */
export const inCopyOf = <T>(
  tree: Tree,
  task: (top: string, files: readonly string[]) => Promise<T>,
): Promise<T> =>
  fewAtOnce(async () => {
    const copy = scratchDirectory('kubeplan-copy-');
    try {
      return await task(realPath(copy.path), copyTree(tree, copy.path));
    } finally {
      copy.remove();
    }
  });

function outputOf(run: CommandRun, settings: ProgramSettings): Promise<Buffer> {
  const { name, words, env, location, revision } = run;
  const { tree, path: directory } = location;
  return inCopyOf(tree, async (top, files) => {
    if (tree === revision.files) copyLibraries(revision, files, directory, top);
    const cwd = join(top, directory);
    const { code, signal, stdout, stderr } = await runConfined(words, { cwd, env, what: name }, settings);
    if (code === 0) return stdout;
    const [told, known] = [stderr.replaceAll(`${top}/`, ''), new Set(files)];
    const file = (path: string): string | undefined =>
      [posix.join(directory, path), path].filter((each) => known.has(each)).map(tree.show)[0];
    throw programFailure(
      `${name} ${signal ? `was ended by ${signal}` : `failed with exit code ${code}`}`,
      told,
      safeParts(told, { file, isCode: () => false }),
    );
  });
}

const outputsIn = oncePer<Revision, (tree: Tree) => Map<string, Promise<Buffer>>>(() =>
  oncePer(() => new Map()),
);

/** Runs the command, once for each revision. */
export async function commandInput(run: CommandRun, settings: ProgramSettings = {}): Promise<CommandInput> {
  const { name, words, env, location, revision } = run;
  const output = await remember(
    outputsIn(revision)(location.tree),
    stringifyJson([location.path, words, env]),
    () => outputOf(run, settings),
  );
  const directory = location.tree === revision.files ? location.path : undefined;
  const input = { type: 'command', name, output, directory } as const;
  if (settings.mayPrintNothing || renderCommand(input).length > 0) return input;
  throw new UserError(
    `${name} printed no objects. It has to print manifests on its standard output; if none are meant, pass --allow-empty.`,
  );
}

export const renderCommand = ({ name, output }: CommandInput): Manifest[] =>
  parseManifests(decodeText(output), `the output of ${name}`);
