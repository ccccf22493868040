// Hands rows of the table of flags to commander.
import { type Command, InvalidArgumentError, Option } from 'commander';

import { type Flag, type FlagGroup, flagName } from './flag.ts';

function parseValue({ type, mayBeEmpty }: Flag, value: string, earlier: unknown): unknown {
  if (type === 'list') return [...((earlier as readonly string[] | undefined) ?? []), value];
  if (value === '' && !mayBeEmpty) throw new InvalidArgumentError('It is empty.');
  if (type === 'single' && earlier !== undefined && earlier !== value)
    throw new InvalidArgumentError(`The flag takes one value, and has "${String(earlier)}" already.`);
  if (type !== 'count') return value;
  if (!/^[1-9]\d{0,5}$/.test(value)) throw new InvalidArgumentError('Give a whole number above 0.');
  return Number(value);
}

function optionsOf(key: string, flag: Flag): Option[] {
  const { type, short, value, help, helpWhenOff } = flag;
  const names = `${short ? `-${short}, ` : ''}${flagName(key)}`;
  // With the positive form declared first, commander leaves a switch that is not given undefined.
  if (type === 'switch')
    return [
      new Option(names, help).hideHelp(!help),
      new Option(`--no-${flagName(key).slice(2)}`, helpWhenOff).hideHelp(!helpWhenOff),
    ];
  const option = new Option(`${names} <${value}>`, type === 'list' ? `${help} (repeatable)` : help);
  return [
    typeof type === 'string'
      ? option.argParser((text, earlier: unknown) => parseValue(flag, text, earlier))
      : option.choices(type),
  ];
}

export function addFlags(command: Command, groups: readonly FlagGroup[]): Command {
  for (const { heading, flags } of groups) {
    command.optionsGroup(`${heading}:`);
    for (const [key, flag] of Object.entries(flags))
      for (const option of optionsOf(key, flag)) command.addOption(option);
  }
  // Commander's own `conflicts` would also count a switch that is turned off.
  return command.hook('preAction', () => {
    const given = command.opts<Record<string, unknown>>();
    for (const [key, { conflicts }] of groups.flatMap(({ flags }) => Object.entries(flags)))
      if (conflicts && given[key] && given[conflicts])
        command.error(`error: option '${flagName(key)}' cannot be used with option '${flagName(conflicts)}'`);
  });
}

/** Go's `strconv.ParseBool`, by which kubectl reads `--flag=VALUE`. */
const SWITCH_VALUE = /^(-[\w-]+)=(?:(1|t|T|true|True|TRUE)|0|f|F|false|False|FALSE)$/;

/** Rewrites `--flag=true` and `--flag=false` as `--flag` and `--no-flag`, which commander reads. */
export function withPlainSwitches(program: Command, args: readonly string[]): string[] {
  const named = (name: string | undefined): Command | undefined =>
    program.commands.find((command) => command.name() === name);
  const { options = [] } = named(args[0]) ?? named('plan') ?? {};
  const optionOf = (name: string | undefined): Option | undefined =>
    options.find(({ long, short }) => name !== undefined && (long === name || short === name));
  return args.map((arg, index) => {
    const [, name, isOn] = SWITCH_VALUE.exec(arg) ?? [];
    const option = optionOf(name);
    if (!option || option.required || optionOf(args[index - 1])?.required) return arg;
    const positive = option.name().replace(/^no-/, '');
    return Boolean(isOn) === option.negate ? `--no-${positive}` : `--${positive}`;
  });
}
