// What one `-f` on the command line stands for, as in kubectl: a path, a comma list, a pattern or a URL.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { unique } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { globMatcher, isGlob } from '../../model/glob.ts';
import { compareText } from '../../model/identity.ts';
import { isUrl, STDIN } from './load.ts';

/** Where a path of the work tree is in one version of the files, if it is there. */
export type Locator = (path: string) => string | undefined;
export const IN_WORK_TREE: Locator = (path) => (existsSync(path) ? path : undefined);

function matchesOf(pattern: string, locate: Locator): string[] {
  const namesIn = (directory: string): string[] => {
    const place = locate(directory);
    return place && statSync(place).isDirectory() ? readdirSync(place) : [];
  };
  const expand = (parents: string[], part: string): string[] =>
    parents.flatMap((parent) =>
      (isGlob(part) ? namesIn(parent).filter(globMatcher(part)) : [part]).map((name) => join(parent, name)),
    );
  return pattern
    .split('/')
    .reduce(expand, [isAbsolute(pattern) ? '/' : '.'])
    .filter(locate);
}

/** A path that exists in any of the `versions` is taken as it is. */
export function expandFilename(text: string, versions: readonly Locator[]): string[] {
  if (text === STDIN || versions.some((locate) => locate(text))) return [text];
  if (text.includes(','))
    return text
      .split(',')
      .filter(Boolean)
      .flatMap((part) => expandFilename(part, versions));
  if (isUrl(text) || !isGlob(text)) return [text];
  const matches = unique(versions.flatMap((locate) => matchesOf(text, locate))).sort(compareText);
  if (matches.length === 0) throw new UserError(`no file matches ${text}. Check the pattern.`);
  return matches;
}
