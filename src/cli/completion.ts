// Completion scripts, made from the commands and flags themselves.
import type { Command, Option } from 'commander';

export const SHELLS = ['bash', 'zsh', 'fish'] as const;

const listedOptions = ({ options }: Command): Option[] => options.filter(({ hidden }) => !hidden);

const flagsOf = (command: Command): string[] => [
  ...listedOptions(command).flatMap(({ long }) => long ?? []),
  '--help',
];
const choicesOf = (program: Command): (readonly [string, string])[] => [
  ...new Map(
    program.commands
      .toReversed()
      .flatMap(({ options }) => options)
      .flatMap(({ short, long, argChoices }) =>
        argChoices ? [[[short, long].filter(Boolean).join('|'), argChoices.join(' ')] as const] : [],
      ),
  ),
];

/** With nothing to offer, the shell falls back to file names. */
const forBash = (program: Command): string => `_kubeplan() {
  local current=\${COMP_WORDS[COMP_CWORD]} words=
  case \${COMP_WORDS[COMP_CWORD-1]} in
${choicesOf(program)
  .map(([flags, choices]) => `    ${flags}) words='${choices}' ;;`)
  .join('\n')}
  esac
  if [[ -z $words && $current == -* ]]; then
    case \${COMP_WORDS[1]} in
${program.commands
  .toReversed()
  .map(
    (command) =>
      `      ${command.name() === 'plan' ? '*' : command.name()}) words='${flagsOf(command).join(' ')}' ;;`,
  )
  .join('\n')}
    esac
  elif [[ $COMP_CWORD == 1 ]]; then
    words='${program.commands.map((command) => command.name()).join(' ')}'
  fi
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}
complete -o default -F _kubeplan kubeplan kubectl-plan
`;

function forFish(program: Command): string {
  const lines = program.commands.flatMap((command) => [
    `-n __fish_use_subcommand -f -a ${command.name()}`,
    ...listedOptions(command).map(
      ({ long = '', required, argChoices }) =>
        `-n '__fish_seen_subcommand_from ${command.name()}' -l ${long.slice(2)}${argChoices ? ` -x -a '${argChoices.join(' ')}'` : required ? ' -r' : ''}`,
    ),
  ]);
  return lines.map((line) => `complete -c kubeplan ${line}\n`).join('');
}

export const completionScript = (program: Command, shell: string): string =>
  shell === 'fish'
    ? forFish(program)
    : (shell === 'zsh' ? 'autoload -U +X bashcompinit && bashcompinit\n' : '') + forBash(program);
