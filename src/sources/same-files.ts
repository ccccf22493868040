// An app is resolved several times, at two revisions that have nearly all their files in common. What is worked out from
// a tree alone holds for any tree that gives the same answers, and asking again is much cheaper than working it out.
import { isDeepStrictEqual } from 'node:util';

import type { FileStore, Tree } from './tree.ts';

const QUESTIONS = ['typeOf', 'realPath', 'isLink', 'isIgnored', 'list', 'read', 'show'] as const;

interface Answer {
  readonly question: (typeof QUESTIONS)[number];
  readonly path: string;
  readonly value: unknown;
}

/** Revisions share the buffer of a file that is the same in both, so contents need no comparing. */
const isSame = (a: unknown, b: unknown): boolean =>
  a === b || (Array.isArray(a) && Array.isArray(b) && a.join('/') === b.join('/'));

function answersAlike(tree: Tree, answers: readonly Answer[]): boolean {
  try {
    return answers.every(({ question, path, value }) => isSame(tree[question](path), value));
  } catch {
    // The work itself will report this.
    return false;
  }
}

function noting(tree: Tree, answers: Answer[]): Tree {
  const noted = QUESTIONS.map((question) => [
    question,
    (path: string): unknown => {
      // A question that throws keeps this value, which no tree gives.
      const answer = { question, path, value: NaN as unknown };
      answers.push(answer);
      return (answer.value = tree[question](path));
    },
  ]);
  return { isLocal: tree.isLocal, ...Object.fromEntries(noted) } as Tree;
}

/** A watch resolves apps for as long as it runs. */
const MOST_KEPT = 20_000;

/** The results of one kind of work, each for as long as the files that it has looked at stay the same. */
export class WhileFilesStay<R> {
  readonly #known = new Map<
    string,
    { tree: Tree; readonly answers: readonly Answer[]; readonly result: R }
  >();

  /** `key` stands for all that the work depends on, but for the tree. `isKept` is asked when it is done. */
  async resultOf(
    key: string,
    tree: Tree,
    work: (tree: Tree) => Promise<R>,
    isKept: () => boolean,
  ): Promise<R> {
    const known = this.#known.get(key);
    if (known && (known.tree === tree || answersAlike(tree, known.answers))) {
      known.tree = tree;
      return known.result;
    }
    const answers: Answer[] = [];
    const result = await work(noting(tree, answers));
    if (this.#known.size > MOST_KEPT) this.#known.clear();
    if (isKept()) this.#known.set(key, { tree, answers, result });
    return result;
  }
}

/** The store, and a test of whether another would have given the same answers to all that this one was asked. */
export function watched(store: FileStore): FileStore & { isSoFarLike(other: FileStore): boolean } {
  const [entries, lists, contents] = [new Set<string>(), new Set<string>(), new Set<string>()];
  const namesIn = (each: FileStore, directory: string): string => each.list(directory).toSorted().join('/');
  return {
    entryAt: (path) => (entries.add(path), store.entryAt(path)),
    list: (directory) => (lists.add(directory), store.list(directory)),
    read: (file) => (contents.add(file), store.read(file)),
    placeOf: (file) => (contents.add(file), store.placeOf?.(file)),
    isSoFarLike(other) {
      const isSameEntry = (path: string): boolean =>
        isDeepStrictEqual(store.entryAt(path), other.entryAt(path));
      const isSameContent = (file: string): boolean =>
        store.placeOf?.(file) === other.placeOf?.(file) || store.read(file).equals(other.read(file));
      try {
        return (
          [...entries].every(isSameEntry) &&
          [...contents].every(isSameContent) &&
          [...lists].every((directory) => namesIn(store, directory) === namesIn(other, directory))
        );
      } catch {
        // Whoever reads that file next will report it.
        return false;
      }
    },
  };
}
