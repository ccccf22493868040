import type { Command } from 'commander';

/** kubectl's spellings of a switch, `--flag=true` and `--flag=false`, in the form that commander reads. */
export function withPlainSwitches(program: Command, args: readonly string[]): string[] {
  const switches = new Set(
    program.commands
      .flatMap(({ options }) => options)
      .filter(({ required }) => !required)
      .map(({ long }) => long),
  );
  return args.flatMap((arg) => {
    const [, flag, value] = /^(--[a-z-]+)=(true|false)$/.exec(arg) ?? [];
    // Only `diff` has --prune, and there is no client-side mode: for the rest, these two stay errors.
    const isOffByDefault = flag !== '--server-side' && (flag !== '--prune' || args[0] === 'diff');
    return !flag || !switches.has(flag) ? [arg] : value === 'true' ? [flag] : isOffByDefault ? [] : [arg];
  });
}
