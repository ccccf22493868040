// Reads the flags that name programs.
import { parseDurationMs } from '../model/duration.ts';
import { UserError } from '../model/errors.ts';
import { builtInRendererOf, type ProgramSettings } from '../renderers/program-settings.ts';
import type { InputFlags } from './flags.ts';

const WORD = /(?:[^\s'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+/gs;
const QUOTED = /\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*)"/gs;

/** Splits at spaces, with quotes and backslashes as in a shell. Nothing is expanded. */
export function wordsOf(command: string, flag: string): string[] {
  const words = command.match(WORD) ?? [];
  if (command.replace(WORD, '').trim()) throw new UserError(`${flag}: a quote is not closed. Close it.`);
  if (words.length === 0) throw new UserError(`${flag}: the command is empty. Name a program.`);
  const [syntax] = words.flatMap((word) => /^(?:\d?[<>]|[|&]+$)|;$/.exec(word.replace(QUOTED, '_')) ?? []);
  if (syntax)
    throw new UserError(`${flag}: no shell runs the command, so "${syntax}" means nothing. Write sh -c '…'.`);
  return words.map((word) =>
    word.replace(
      QUOTED,
      (_, escaped?: string, single?: string, double?: string) =>
        escaped ?? single ?? double?.replace(/\\(["\\$`])/g, '$1') ?? '',
    ),
  );
}

function pluginOf(text: string): [string, string[]] {
  const [, name, command] = /^([^=\s]+)=(.*)$/s.exec(text) ?? [];
  if (name && command !== undefined) return [name, wordsOf(command, `--plugin ${name}`)];
  throw new UserError('--plugin: write NAME=COMMAND, NAME=kustomize or NAME=helm.');
}

export function programSettingsOf(flags: InputFlags): ProgramSettings {
  const { exec, helmfile, plugin = [], passEnv, renderTimeout, fromFork } = flags;
  const plugins = new Map(plugin.map(pluginOf));
  const hasCommand = [...plugins.values()].some((words) => !builtInRendererOf(words));
  const running = exec ? '--exec' : helmfile && !flags.fromConfig ? '--helmfile' : hasCommand && '--plugin';
  if (fromFork && running)
    throw new UserError(
      `${running} would run the code of a fork, so it is refused. Review the change, and push it to a branch of this repository.`,
    );
  if (passEnv?.some((name) => !/^[A-Za-z_]\w*$/.test(name)))
    throw new UserError(
      "--pass-env takes one variable's name, without a value. Export the variable, and name it.",
    );
  const timeLimitMs = renderTimeout === undefined ? undefined : parseDurationMs(renderTimeout);
  if (timeLimitMs === 0) throw new UserError('--render-timeout must be above 0. Write it like 5m.');
  return { passEnv, plugins, timeLimitMs, mayPrintNothing: flags.allowEmpty };
}
