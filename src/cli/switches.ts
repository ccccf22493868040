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
    if (!flag || !switches.has(flag)) return [arg];
    // These are or may be on unless they are turned off, but for `diff`'s --prune.
    const isOnByDefault =
      flag === '--server-side' ||
      (flag === '--read-only' && args[0] !== 'rbac') ||
      (flag === '--prune' && args[0] !== 'diff');
    return value === 'true' ? [flag] : isOnByDefault ? [`--no-${flag.slice(2)}`] : [];
  });
}
