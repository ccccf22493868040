// What one `-f` on the command line stands for, as in kubectl: a path, a comma list, a pattern or a URL.
import { existsSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';

import { unique } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { globMatcher, isGlob } from '../../model/glob.ts';
import { compareText } from '../../model/identity.ts';
import type { Revision } from '../../sources/revision.ts';
import { existsAt, isUrl, STDIN } from '../input-paths.ts';

function matchesOf(pattern: string, revision: Revision): string[] {
  const namesIn = (directory: string): string[] => {
    const { tree, path } = revision.locate(directory, true);
    return tree.typeOf(path) === 'directory' ? tree.list(path) : [];
  };
  const expand = (parents: string[], part: string): string[] =>
    parents.flatMap((parent) =>
      (isGlob(part) ? namesIn(parent).filter(globMatcher(part)) : [part]).map((name) => join(parent, name)),
    );
  return pattern
    .split('/')
    .reduce(expand, [isAbsolute(pattern) ? '/' : '.'])
    .filter((path) => existsAt(revision, path));
}

/** A path that exists in any of the `revisions` is taken as it is. */
export function expandFilename(text: string, revisions: readonly Revision[]): string[] {
  if (text === STDIN || existsSync(text) || revisions.some((revision) => existsAt(revision, text)))
    return [text];
  if (text.includes(','))
    return text
      .split(',')
      .filter(Boolean)
      .flatMap((part) => expandFilename(part, revisions));
  if (isUrl(text) || !isGlob(text)) return [text];
  const matches = unique(revisions.flatMap((revision) => matchesOf(text, revision))).sort(compareText);
  if (matches.length === 0) throw new UserError(`no file matches ${text}. Check the pattern.`);
  return matches;
}
