// source-watcher's ArtifactGenerator, which puts artifacts together from the files of other sources.
// Follows docs/spec/v1beta1/artifactgenerators.md of source-watcher (825fa15).
import { posix } from 'node:path';

import { decodeText } from '../../model/encoding.ts';
import { UserError } from '../../model/errors.ts';
import { globMatcher, pathMatcher } from '../../model/glob.ts';
import { stringifyJson } from '../../model/json-text.ts';
import {
  type Json,
  type JsonObject,
  listAt,
  mapLeaves,
  mergeDeep,
  recordAt,
  textAt,
  textsAt,
} from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { parseDocuments } from '../../model/yaml/documents.ts';
import { unpack } from '../../sources/archive.ts';
import { filesInTree, filesTree, fromTop, type Tree } from '../../sources/tree.ts';

export const ARTIFACT_GENERATOR = { group: 'source.extensions.fluxcd.io', kind: 'ArtifactGenerator' };

/** A tree that is made of copies. Each file is shown by the name that it has where it is from. */
export class Assembly {
  readonly files = new Map<string, Buffer>();
  readonly #origins = new Map<string, string>();

  add(path: string, content: Buffer, origin: string): void {
    this.files.set(fromTop(path), content);
    this.#origins.set(fromTop(path), origin);
  }

  addAll(tree: Tree, from: string, to: string): void {
    for (const file of filesInTree(tree, from))
      this.add(posix.join(to, posix.relative(`/${from}`, `/${file}`)), tree.read(file), tree.show(file));
  }

  toTree(show: Tree['show']): Tree {
    return filesTree(this.files, (path) => this.#origins.get(path) ?? show(path));
  }
}

const split = (text: string): { alias: string; path: string } => ({
  alias: /^@([^/]*)/.exec(text)?.[1] ?? '',
  path: text.replace(/^@[^/]*\/?/, ''),
});
const isArchive = (path: string): boolean => /\.(?:tgz|tar\.gz)$/.test(path);

/** As `cp` does it: `dir/` is copied as a directory, and `dir/**` as its contents. */
async function copy(operation: Json, tree: Tree, into: Assembly): Promise<void> {
  const [from, to] = [split(textAt(operation, 'from') ?? '').path, split(textAt(operation, 'to') ?? '').path];
  const isPattern = /[*?[{]/.test(from);
  const start = fromTop(isPattern ? from.replace(/[^/]*[*?[{].*/s, '') : from);
  const matches = isPattern ? pathMatcher(from) : (): boolean => true;
  const excluded = textsAt(operation, 'exclude').map((pattern) =>
    pathMatcher(pattern.includes('/') ? pattern : `**/${pattern}`),
  );
  const within = (file: string): string => posix.relative(`/${start}`, `/${file}`);
  const files = [...filesInTree(tree, start)].filter(matches);
  if (files.length === 0)
    throw new UserError(
      `an ArtifactGenerator copies ${tree.show(from)}, and there is no such file. Fix its "from".`,
    );

  const isFile = !isPattern && tree.typeOf(start) === 'file';
  const intoDirectory = to === '' || to.endsWith('/');
  for (const file of files.filter(
    (each) => !excluded.some((isExcluded) => isExcluded(each) || isExcluded(within(each))),
  )) {
    const strategy = textAt(operation, 'strategy');
    if (strategy === 'Extract') {
      for (const [path, content] of isArchive(file) ? await unpack(tree.read(file)) : [])
        into.add(posix.join(to, path), content, tree.show(file));
      continue;
    }
    const path = fromTop(
      isFile
        ? intoDirectory
          ? to + posix.basename(file)
          : to
        : posix.join(to, isPattern ? '' : posix.basename(start), within(file)),
    );
    const existing = strategy === 'Merge' ? into.files.get(path) : undefined;
    const valuesIn = (content: Buffer): JsonObject =>
      recordAt(parseDocuments(decodeText(content), tree.show(file))[0]?.value);
    into.add(
      path,
      existing
        ? Buffer.from(stringifyJson(mergeDeep(valuesIn(existing), valuesIn(tree.read(file)))))
        : tree.read(file),
      tree.show(file),
    );
  }
}

/** What the `{name}` parts of a pattern stand for, in each directory that it matches. */
function capturesIn(tree: Tree, pattern: string): Record<string, string>[] {
  const descend = (found: { path: string; captures: Record<string, string> }[], part: string): typeof found =>
    found.flatMap(({ path, captures }) => {
      const name = /^\{(\w+)\}$/.exec(part)?.[1];
      const children = tree
        .list(path)
        .filter(
          (child) =>
            (name || globMatcher(part)(child)) && tree.typeOf(posix.join(path, child)) === 'directory',
        );
      return children.map((child) => ({
        path: posix.join(path, child),
        captures: { ...captures, ...(name && { [name]: child }) },
      }));
    });
  return pattern
    .split('/')
    .filter(Boolean)
    .reduce(descend, [{ path: '.', captures: {} }])
    .map(({ captures }) => captures);
}

/** Undefined if the generator makes no artifact of this name. */
export async function generateArtifact(
  generator: KubeObject,
  name: string,
  sourceOf: (alias: string) => Promise<Tree>,
): Promise<Tree | undefined> {
  const pattern = textAt(generator, 'spec', 'pathPattern');
  const rows = pattern ? capturesIn(await sourceOf(split(pattern).alias), split(pattern).path) : [{}];
  const filled = (text: string, captures: JsonObject): string =>
    text.replace(/\{(\w+)\}/g, (whole, key: string) => textAt(captures, key) ?? whole);
  for (const captures of rows) {
    const artifact = listAt(generator, 'spec', 'artifacts').find(
      (each) => filled(textAt(each, 'name') ?? '', captures).toLowerCase() === name,
    );
    if (!artifact) continue;
    const assembly = new Assembly();
    for (const written of listAt(artifact, 'copy')) {
      const operation = mapLeaves(written, (leaf) =>
        typeof leaf === 'string' ? filled(leaf, captures) : leaf,
      );
      await copy(operation, await sourceOf(split(textAt(operation, 'from') ?? '').alias), assembly);
    }
    return assembly.toTree((path) => `@${name}/${path}`);
  }
  return undefined;
}
