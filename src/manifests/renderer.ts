import { isAbsolute, sep } from 'node:path';
import { codeOf, messageOf, UserError } from '../model/errors.ts';
import { runProgram } from '../system/program.ts';
import { decodeText } from './encoding.ts';
import { InputBudget } from './limits.ts';

/** Runs the first of the commands that is installed, and gives what it prints. */
export async function renderWith(
  commands: readonly (readonly [string, ...string[]])[],
  what: string,
  budget: InputBudget,
): Promise<string> {
  for (const [program, ...args] of commands) {
    const finished = await runProgram(program, args, {
      onOutput: (bytes) => budget.spendBytes(bytes, what),
    }).catch((error: unknown) => {
      if (codeOf(error) === 'ENOENT') return undefined;
      throw error instanceof UserError ? error : new UserError(`cannot run ${program}: ${messageOf(error)}`);
    });
    if (finished?.code === 0) return decodeText(finished.stdout, what);
    if (finished)
      throw new UserError(`${program} could not render ${what}:\n${withoutQuotedValues(finished.stderr)}`);
  }
  throw new UserError(
    `rendering ${what} needs ${commands.map(([program]) => program).join(' or ')} on PATH. Install it.`,
  );
}

/** A renderer that trips over an object may print all of it, a Secret's values included. */
const withoutQuotedValues = (message: string): string =>
  message.replace(/((?:"|\b)(?:stringData|data)"?: ?)(?:map\[|\{).*/g, '$1***');

/** A local path that a program cannot take for a flag, a repository or a URL. */
export const asLocalPath = (path: string): string => (isAbsolute(path) ? path : `.${sep}${path}`);
