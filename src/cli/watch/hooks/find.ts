import { readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileError } from '../../../model/errors.ts';
import { compareText } from '../../../model/identity.ts';

const NO_HOOK = /\.(?:yaml|json|md|txt)$/;

function* executablesIn(root: string, directory: string, visited: Set<string>): Generator<string> {
  const real = realpathSync(join(root, directory));
  if (visited.has(real)) return;
  visited.add(real);
  for (const entry of readdirSync(real).filter((name) => !name.startsWith('.'))) {
    const [name, stats] = [join(directory, entry), statSync(join(real, entry), { throwIfNoEntry: false })];
    if (stats?.isDirectory() && entry !== 'lib') yield* executablesIn(root, name, visited);
    else if (stats?.isFile() && stats.mode & 0o111 && !NO_HOOK.test(entry)) yield name;
  }
}

/** The hooks' names, which are their paths within the directory, in order. */
export function findHooks(directory: string): string[] {
  try {
    return [...executablesIn(directory, '', new Set())].sort(compareText);
  } catch (error) {
    throw fileError('read the hooks in', directory, error);
  }
}
