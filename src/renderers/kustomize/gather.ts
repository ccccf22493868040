// Builds a kustomization that a deployer has edited, in a scratch copy. The copy has just the files that it names, so
// nothing else can be read, and equal files are sure to give an equal build.
import { isAbsolute, join, posix, relative, sep } from 'node:path';
import { remember } from '../../model/collections.ts';
import { digestOf } from '../../model/digest.ts';
import { decodeText } from '../../model/encoding.ts';
import { Unrendered, UserError } from '../../model/errors.ts';
import { stringifyJson, tryParseJson } from '../../model/json-text.ts';
import { isEqual, type Json, type JsonObject, mapLeaves, recordAt, without } from '../../model/json.ts';
import type { Manifest } from '../../model/object.ts';
import { scratchDirectory } from '../../system/cleanup.ts';
import { leadsOut, realPath } from '../../system/repository.ts';
import { describeMention } from '../confinement.ts';
import { type Document, parseDocuments } from '../../model/yaml/documents.ts';
import {
  isRemote,
  KUSTOMIZATION_NAMES,
  kustomizationIn,
  type Mention,
  mentionsInKustomization,
  mentionsInPlugins,
} from './paths.ts';
import { originTracer, runKustomize } from './kustomize.ts';
import { InputBudget } from '../../model/limits.ts';
import { parseManifests } from '../files/load.ts';
import {
  digestOfFiles,
  type Files,
  filesInTree,
  pathInTree,
  type Tree,
  writeTree,
} from '../../sources/tree.ts';

/** All that one build reads. */
export interface KustomizeInput {
  readonly files: Files;
  readonly directory: string;
  /** The files that ConfigMaps are generated from. */
  readonly configFiles: ReadonlySet<string>;
  readonly flags: readonly string[];
  show(path: string): string;
}

export interface Gathering {
  readonly flags: readonly string[];
  /** The files that a remote entry stands for, and its path among them. */
  fetch(mention: Mention): Promise<{ readonly tree: Tree; readonly path: string }>;
}

export const kustomizationFileIn = (tree: Tree, directory: string): string | undefined =>
  KUSTOMIZATION_NAMES.map((name) => posix.join(directory, name)).find((path) => tree.typeOf(path) === 'file');

export const documentsIn = (tree: Tree, path: string): Document[] =>
  parseDocuments(decodeText(tree.read(path)), tree.show(path));

/** Remote bases go under this, each beside the others, so that no `..` in one can reach another. */
const REMOTE = '.kubeplan-remote';

/** `kustomization` takes the place of the directory's own file. `added` are more files, by their path in the tree. */
export async function gatherKustomization(
  own: Tree,
  top: string,
  kustomization: JsonObject,
  { flags, fetch }: Gathering,
  added: Files = new Map(),
): Promise<KustomizeInput> {
  const [files, configFiles, visited] = [new Map(added), new Set<string>(), new Set<string>()];
  const remotes = new Map<string, Tree>();
  const show = (path: string): string => {
    const [first, name, ...rest] = path.split('/');
    return remotes.get(`${first}/${name}`)?.show(rest.join('/') || '.') ?? own.show(path);
  };

  /** `prefix` is where the tree's files go in the copy. The result is what to write in the entry's place. */
  async function follow(tree: Tree, prefix: string, directory: string, mention: Mention): Promise<string> {
    const { entry, role } = mention;
    if (isRemote(entry) && !/^(?:git::)?file:/i.test(entry)) {
      const remote = await fetch(mention);
      const place = `${REMOTE}/${digestOf(entry).slice(0, 16)}`;
      remotes.set(place, remote.tree);
      await take(remote.tree, place, remote.path, directory, mention);
      return posix.relative(`/${prefix}/${directory}`, `/${place}/${remote.path}`);
    }
    const path = isAbsolute(entry) || isRemote(entry) ? undefined : pathInTree(directory, entry);
    if (!path) throw leadsOut(describeMention(mention));
    const isInline = role === 'plugin' && /:\s|\{/.test(entry);
    if (isInline) await takePlugins(tree, prefix, directory, mention, parseDocuments(entry, mention.file));
    await take(tree, prefix, path, directory, mention);
    return entry;
  }

  async function takePlugins(
    tree: Tree,
    prefix: string,
    directory: string,
    by: Mention,
    configs: readonly Document[],
  ): Promise<void> {
    for (const mention of mentionsInPlugins(
      configs.map(({ value }) => value),
      by,
    ))
      if ((await follow(tree, prefix, directory, mention)) !== mention.entry)
        throw new Unrendered(
          `${describeMention(mention)} is a URL in a plugin's config, which kubeplan does not fetch. Keep a copy in the repository.`,
        );
  }

  async function take(
    tree: Tree,
    prefix: string,
    path: string,
    from: string,
    mention: Mention,
  ): Promise<void> {
    const [type, place] = [tree.typeOf(path), posix.join(prefix, path)];
    if (type === 'file' && !files.has(place)) files.set(place, tree.read(path));
    if (mention.isConfig) configFiles.add(place);
    if (type === 'directory' && mention.role === 'file')
      for (const inner of filesInTree(tree, path)) files.set(posix.join(prefix, inner), tree.read(inner));
    else if (type === 'directory') await enter(tree, prefix, path);
    if (!type || mention.role !== 'plugin') return;
    // A directory of plugins' configs is built first, and a patch there can add a path to one.
    const built =
      type === 'directory' &&
      (await buildCopy({ files: new Map(files), directory: place, configFiles, flags, show }));
    await takePlugins(
      tree,
      prefix,
      from,
      mention,
      built ? parseDocuments(built.text, show(place)) : documentsIn(tree, path),
    );
  }

  async function enter(tree: Tree, prefix: string, directory: string, edited?: JsonObject): Promise<void> {
    const file =
      kustomizationFileIn(tree, directory) ?? (edited && posix.join(directory, 'kustomization.yaml'));
    if (!file || visited.has(posix.join(prefix, file))) return;
    visited.add(posix.join(prefix, file));
    const documents = edited ? [{ value: edited, line: 1, itemLines: [] }] : documentsIn(tree, file);
    const rewritten = new Map<Json, string>();
    for (const mention of mentionsInKustomization(documents, tree.show(file), directory)) {
      const entry = await follow(tree, prefix, directory, mention);
      if (entry !== mention.entry) rewritten.set(mention.entry, entry);
    }
    const local = (leaf: Json): Json => {
      const [, key = '', entry = leaf] =
        typeof leaf === 'string' && !rewritten.has(leaf) ? (/^([^=]*=)(.*)$/.exec(leaf) ?? []) : [];
      return rewritten.has(entry) ? key + rewritten.get(entry) : leaf;
    };
    const content =
      edited || rewritten.size > 0
        ? Buffer.from(stringifyJson(mapLeaves(documents[0]?.value ?? {}, local)))
        : tree.read(file);
    files.set(posix.join(prefix, file), content);
  }

  await enter(own, '.', top, kustomization);
  return { files, directory: top, configFiles, flags, show };
}

export interface Built {
  readonly text: string;
  /** For each object of the text, in order. */
  readonly documents: readonly { readonly text: string; readonly manifest: Manifest }[];
}

/** The scan has made every source local. Should it have missed one, git and HTTP lead nowhere. */
const NO_NETWORK = {
  GIT_ALLOW_PROTOCOL: 'none',
  HTTP_PROXY: 'http://127.0.0.1:0',
  HTTPS_PROXY: 'http://127.0.0.1:0',
  NO_PROXY: '',
  no_proxy: '',
};

async function buildCopy({ files, directory, flags, show }: KustomizeInput): Promise<Built> {
  // kustomize refuses a kustomization that has nothing in it.
  const own = KUSTOMIZATION_NAMES.map((name) => files.get(posix.join(directory, name))).find(Boolean);
  if (
    isEqual(without(recordAt(tryParseJson(own?.toString() ?? '')), 'apiVersion', 'kind'), { resources: [] })
  )
    return { text: '', documents: [] };
  const scratch = scratchDirectory('kubeplan-build-');
  const root = realPath(scratch.path);
  const shown = (text: string): string =>
    text
      .split(root)
      .reduce(
        (done, rest) =>
          done + rest.replace(/^(?:\/([^\s:'"]*[^\s:'".]))?/, (_, path = '.') => show(String(path))),
      );
  try {
    writeTree(root, files);
    const place = join(root, directory);
    const text = await runKustomize(place, new InputBudget(), { flags, env: NO_NETWORK });
    const originOf = originTracer(place);
    const fallback = { file: kustomizationIn(place) ?? place, line: 1 };
    const documents = text.split(/^---\n/m).flatMap((part) =>
      parseManifests(part, `the output of kustomize for ${show(directory)}`).map(({ object }) => {
        const { file, line } = originOf(object) ?? fallback;
        return {
          text: part,
          manifest: { object, source: { file: show(relative(root, file).replaceAll(sep, '/')), line } },
        };
      }),
    );
    return { text, documents };
  } catch (error) {
    throw error instanceof UserError ? error.reworded(shown) : error;
  } finally {
    scratch.remove();
  }
}

const builds = new Map<string, Promise<Built>>();
/** A watch builds for as long as it runs. */
const MOST_KEPT = 20_000;

/** Equal files are built once, whichever app or revision asks. */
export function buildOnce(input: KustomizeInput): Promise<Built> {
  if (builds.size > MOST_KEPT) builds.clear();
  const key = digestOf(digestOfFiles(input.files), input.show(input.directory), ...input.flags);
  return remember(builds, key, () => buildCopy(input));
}
