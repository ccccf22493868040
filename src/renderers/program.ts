import { decodeText } from '../model/encoding.ts';
import { hasCode, MachineError, messageOf, UserError } from '../model/errors.ts';
import { InputBudget } from '../model/limits.ts';
import { asSentence } from '../model/words.ts';
import { WITHHELD } from '../objects/secrets/secrecy.ts';
import { onCore } from '../system/cores.ts';
import { requireProgram } from '../system/install.ts';
import { runProgram } from '../system/program.ts';
import { type KnownText, safeParts } from './program-errors.ts';

export interface RendererRun {
  /** The first of these that is installed is run. */
  readonly commands: readonly (readonly [string, ...string[]])[];
  /** The input, as the user named it. */
  readonly what: string;
  readonly env?: NodeJS.ProcessEnv;
  readonly cwd?: string;
  /** The program's message with the user's names in place of the scratch copy's. */
  inUsersTerms?(stderr: string): string;
  /** Asked only after a failure. */
  known(): Promise<KnownText> | KnownText;
}

/** The renderers are Go programs that live for a moment, and would spend a third of it collecting garbage. */
const LESS_COLLECTING = { GOGC: '1000', GOMEMLIMIT: '500MiB' };

/** A branch's template can loop for ever. */
const TIME_LIMIT_MS = 600_000;

/** What the first of these programs that is installed says of its version. A version manager's shim can stand for any. */
export const versionPrintedBy = (commands: RendererRun['commands'], what: string): Promise<string> =>
  renderWith({ commands, what, known: () => ({ file: () => undefined, isCode: () => false }) });

/** Runs a renderer, and gives what it prints. */
export async function renderWith({
  commands,
  what,
  env,
  cwd,
  known,
  inUsersTerms = String,
}: RendererRun): Promise<string> {
  const problems: string[] = [];
  const budget = new InputBudget();
  for (const [program, ...args] of commands) {
    const path = await requireProgram(program).catch((error: unknown) => {
      if (!hasCode(error, 'missing-program')) throw error;
      if (error.cause) problems.push(messageOf(error.cause));
    });
    if (!path) continue;
    const finished = await onCore(() =>
      runProgram(path, args, {
        cwd,
        env: { ...LESS_COLLECTING, ...process.env, ...env },
        timeLimitMs: TIME_LIMIT_MS,
        onOutput: (bytes) => budget.spendBytes(bytes, what),
      }),
    );
    if (finished.code === 0) return decodeText(finished.stdout);
    const headline = `${program} could not render ${what}`;
    throw new UserError(
      `${asSentence([headline, ...safeParts(finished.stderr, await known())].join(': '))} ${WITHHELD}`,
      { withSecrets: `${headline}:\n${inUsersTerms(finished.stderr)}` },
    );
  }
  throw new MachineError(
    [
      `rendering ${what} needs ${commands.map(([program]) => program).join(' or ')} on PATH. Install it.`,
      ...problems,
    ].join('\n'),
    { code: 'missing-program' },
  );
}
