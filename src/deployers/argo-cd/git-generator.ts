// The rows of the git generator: one for each matching directory, or for each matching file's content.
// Follows applicationset/generators/git.go of Argo CD 3.4.3.
import { posix } from 'node:path';

import { oncePer, unique } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { globMatcher, pathMatcher } from '../../model/glob.ts';
import { compareText } from '../../model/identity.ts';
import {
  at,
  isList,
  isRecord,
  type Json,
  type JsonObject,
  leavesIn,
  listAt,
  setAt,
  textAt,
  without,
} from '../../model/json.ts';
import { documentsIn } from '../../renderers/kustomize/paths.ts';
import { filesInTree, fromTop, type Tree } from '../../sources/tree.ts';

/** As Argo CD makes a name of any text. */
export const normalizedName = (text: string): string =>
  text
    .toLowerCase()
    .replace(/[^-a-z\d.]/gu, '-')
    .slice(0, 253)
    .replace(/^[-.]+|[-.]+$/g, '');

/** With dotted keys and text for values, as legacy templates and selectors see a row. */
export const flattened = (row: Json): JsonObject =>
  Object.fromEntries(
    [...leavesIn(row)].map(([leaf, place]) => [place.join('.'), leaf === null ? '<nil>' : String(leaf)]),
  );

function pathParameters(
  directory: string,
  filename: string | undefined,
  prefix: string | undefined,
  isGo: boolean,
): JsonObject {
  const basename = posix.basename(directory);
  const parts = without({
    basename,
    basenameNormalized: normalizedName(basename),
    filename,
    filenameNormalized: filename && normalizedName(filename),
  });
  const segments = directory.split('/');
  if (isGo) return setAt({}, [...(prefix ? [prefix] : []), 'path'], { ...parts, path: directory, segments });
  const key = prefix ? `${prefix}.path` : 'path';
  return {
    [key]: directory,
    ...flattened({ [key]: parts }),
    ...Object.fromEntries(segments.map((segment, index) => [`${key}[${index}]`, segment])),
  };
}

const filesOfTree = oncePer((tree: Tree) => [...filesInTree(tree, '.')]);

/** git has no empty directories. */
const directoriesOfTree = oncePer((tree: Tree) =>
  unique(
    filesOfTree(tree).flatMap((file) =>
      file
        .split('/')
        .slice(0, -1)
        .map((_, depth, parts) => parts.slice(0, depth + 1).join('/')),
    ),
  ).filter((path) => !path.split('/').some((name) => name.startsWith('.'))),
);

/** An `exclude` wins wherever it stands. */
function chosen(
  paths: readonly string[],
  patterns: readonly Json[],
  matcher: (pattern: string) => (path: string) => boolean,
): string[] {
  const [included, excluded] = [false, true].map((exclude) =>
    patterns
      .filter((each) => (at(each, 'exclude') === true) === exclude)
      .map((each) => matcher(textAt(each, 'path') ?? '')),
  );
  return paths
    .filter(
      (path) => included?.some((matches) => matches(path)) && !excluded?.some((matches) => matches(path)),
    )
    .sort(compareText);
}

/** As `git ls-files` reads a pattern: `*` crosses slashes, and a directory stands for all that is in it. */
function pathspec(written: string): (path: string) => boolean {
  const pattern = fromTop(written);
  const matches = globMatcher(pattern, '');
  return (path) => matches(path) || path.startsWith(`${pattern}/`);
}

/** `files` are those that the rows were read from. */
export function gitRows(
  generator: JsonObject,
  tree: Tree,
  { isGo, hasNewGlobbing }: { readonly isGo: boolean; readonly hasNewGlobbing: boolean },
): { rows: JsonObject[]; files: Buffer[] } {
  const prefix = textAt(generator, 'pathParamPrefix');
  const directories = listAt(generator, 'directories');
  if (directories.length > 0) {
    const found = chosen(directoriesOfTree(tree), directories, globMatcher);
    return { rows: found.map((path) => pathParameters(path, undefined, prefix, isGo)), files: [] };
  }
  const paths = chosen(filesOfTree(tree), listAt(generator, 'files'), (pattern) =>
    hasNewGlobbing ? pathMatcher(fromTop(pattern)) : pathspec(pattern),
  );
  const rows = paths.flatMap((path) => {
    const content = documentsIn(tree, path)[0]?.value ?? {};
    return (isList(content) ? content : [content]).map((row) => {
      if (!isRecord(row))
        throw new UserError(
          `${tree.show(path)} is neither a map nor a list of maps, so the git generator fails. Fix it.`,
        );
      return {
        ...(isGo ? row : flattened(row)),
        ...pathParameters(posix.dirname(path), posix.basename(path), prefix, isGo),
      };
    });
  });
  return { rows, files: paths.map(tree.read) };
}
