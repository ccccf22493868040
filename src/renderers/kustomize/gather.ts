// Collects the files that a kustomization names. kustomize builds a copy of just those, so it can read nothing else.
import { isAbsolute, posix } from 'node:path';

import { digestOf } from '../../model/digest.ts';
import { orUserError, Unrendered, UserError } from '../../model/errors.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { type Json, type JsonObject, mapLeaves } from '../../model/json.ts';
import { type Document, parseDocuments } from '../../model/yaml/documents.ts';
import type { Location } from '../../sources/revision.ts';
import {
  type Files,
  ignoredByGit,
  pathFrom,
  pathInTree,
  pathOfEntry,
  readFiles,
  type Tree,
} from '../../sources/tree.ts';
import { leadsOut } from '../../system/repository.ts';
import { unavailable, type UnavailableInput } from '../unavailable.ts';
import { type InflatedChart, type KustomizationInput, runKustomize } from './build.ts';
import {
  chartsInKustomization,
  chartsInPlugins,
  describeMention,
  documentsIn,
  isRemote,
  KUSTOMIZATION_NAMES,
  kustomizationFileIn,
  type Mention,
  mentionsInKustomization,
  mentionsInPlugins,
} from './paths.ts';

export interface GatherOptions {
  readonly flags: readonly string[];
  /** Takes the place of the directory's own kustomization file. */
  readonly edited?: JsonObject;
  /** More files, by their path in the tree. */
  readonly added?: Files;
  /** The files that a remote entry stands for, and its path among them. */
  fetch(mention: Mention): Promise<Location>;
}

/** Remote bases go under this, each beside the others, so that no `..` in one can reach another. */
const REMOTE = '.kubeplan-remote';

/** A tree, and the directory of the copy that its files go to. */
interface Mount {
  readonly tree: Tree;
  readonly prefix: string;
}

class Gatherer {
  readonly #files: Map<string, Buffer>;
  readonly #links = new Map<string, string>();
  readonly #names = new Map<string, string>();
  readonly #configFiles = new Set<string>();
  readonly #unedited: Buffer[] = [];
  readonly #charts: InflatedChart[] = [];
  readonly #entered = new Set<string>();
  #unfetched: UnavailableInput | undefined;

  constructor(readonly options: GatherOptions) {
    this.#files = new Map(options.added);
  }

  inputAt(directory: string): KustomizationInput {
    return {
      type: 'kustomization',
      directory,
      flags: this.options.flags,
      files: new Map(this.#files),
      links: new Map(this.#links),
      names: new Map(this.#names),
      configFiles: new Set(this.#configFiles),
      unedited: [...this.#unedited],
      charts: [...this.#charts],
      unfetched: this.#unfetched,
    };
  }

  #placeOf({ tree, prefix }: Mount, path: string): string {
    const place = prefix === '.' ? path : posix.join(prefix, path);
    this.#names.set(place, tree.show(path));
    return place;
  }

  /** Takes the kustomization in a directory, and all that it names. */
  async enter(mount: Mount, directory: string, edited?: JsonObject): Promise<void> {
    const { tree } = mount;
    const found = KUSTOMIZATION_NAMES.map((name) => pathOfEntry(directory, name)).filter(
      (path) => tree.typeOf(path) === 'file',
    );
    const [file = edited && posix.join(directory, 'kustomization.yaml'), second] = found;
    if (second) throw new UserError(`${tree.show(directory)} has two kustomization files. Keep one.`);
    if (!file || this.#entered.has(this.#placeOf(mount, directory))) return;
    this.#entered.add(this.#placeOf(mount, directory));

    const documents = edited ? [{ value: edited, line: 1, itemLines: [] }] : documentsIn(tree, file);
    const rewritten = new Map<Json, string>();
    for (const mention of mentionsInKustomization(documents, tree.show(file))) {
      const entry = await this.#follow(mount, directory, mention);
      if (entry !== mention.entry) rewritten.set(mention.entry, entry);
    }
    for (const { value } of documents)
      this.#noteCharts(mount, directory, tree.show(file), chartsInKustomization(value));
    const local = (leaf: Json): Json => {
      const [, key = '', entry = leaf] =
        typeof leaf === 'string' && !rewritten.has(leaf) ? (/^([^=]*=)(.*)$/.exec(leaf) ?? []) : [];
      return rewritten.has(entry) ? key + rewritten.get(entry) : leaf;
    };
    const isEdited = edited || rewritten.size > 0;
    if (isEdited) this.#unedited.push(...found.map(tree.read));
    this.#files.set(
      this.#placeOf(mount, file),
      isEdited ? Buffer.from(stringifyJson(mapLeaves(documents[0]?.value ?? {}, local))) : tree.read(file),
    );
  }

  #noteCharts(mount: Mount, directory: string, file: string, configs: readonly Json[]): void {
    for (const config of configs)
      this.#charts.push({ file, directory: posix.join(mount.prefix, directory), config });
    // A remote base's tree is not kept, so the charts that it vendors are taken now.
    if (configs.length > 0 && mount.prefix !== '.')
      for (const [path, content] of readFiles(mount.tree, posix.join(directory, 'charts')))
        this.#files.set(this.#placeOf(mount, path), content);
  }

  /** Takes what an entry names. The result is what to write in the entry's place. */
  async #follow(mount: Mount, directory: string, mention: Mention): Promise<string> {
    const { entry, role } = mention;
    if (isRemote(entry) && !/^(?:git::)?file:/i.test(entry))
      return this.#followRemote(mount, directory, mention);
    // A patch can stand where a path does. kustomize may still try it as one, and finds no file whose name ends in a newline.
    if (role === 'file' && entry.endsWith('\n')) return entry;
    const path = isAbsolute(entry) || isRemote(entry) ? undefined : pathInTree(directory, entry);
    if (!path || path.toLowerCase().split('/').includes('.git')) throw leadsOut(describeMention(mention));
    if (role === 'plugin' && /:\s|\{/.test(entry))
      await this.#takePlugins(mount, directory, mention, parseDocuments(entry, mention.file));
    await this.#take(mount, path, directory, mention);
    return entry;
  }

  /** The other entries are still gathered after one that is out of reach, so that a change to them is noticed. */
  async #followRemote({ prefix }: Mount, directory: string, mention: Mention): Promise<string> {
    const remote = await orUserError(this.options.fetch(mention));
    if (remote instanceof UserError) {
      if (!(remote instanceof Unrendered)) throw remote;
      this.#unfetched ??= unavailable(remote);
      return mention.entry;
    }
    // kustomize reads a file only below the kustomization that names it, and a directory anywhere but there.
    const home = remote.tree.typeOf(remote.path) === 'file' ? posix.join(prefix, directory) : '.';
    const place = posix.join(home, REMOTE, digestOf(mention.entry).slice(0, 16));
    await this.#take({ tree: remote.tree, prefix: place }, remote.path, directory, mention);
    return pathFrom(`${prefix}/${directory}`, `${place}/${remote.path}`);
  }

  async #takePlugins(
    mount: Mount,
    directory: string,
    by: Mention,
    configs: readonly Document[],
  ): Promise<void> {
    const values = configs.map(({ value }) => value);
    this.#noteCharts(mount, directory, by.file, chartsInPlugins(values));
    for (const mention of mentionsInPlugins(values, by))
      if ((await this.#follow(mount, directory, mention)) !== mention.entry)
        throw new Unrendered(
          `${describeMention(mention)} is a URL in a plugin's config, which kubeplan does not fetch. Keep a copy in the repository.`,
        );
  }

  async #take(mount: Mount, written: string, from: string, mention: Mention): Promise<void> {
    const { tree } = mount;
    if (tree.isIgnored(written)) throw ignoredByGit(describeMention(mention));
    const [type, path] = [tree.typeOf(written), tree.realPath(written)];
    // An inline patch or config stands where a path can.
    if (!type && /[\s=]/.test(mention.entry)) return;
    const place = this.#placeOf(mount, path);
    if (path !== written) this.#links.set(this.#placeOf(mount, written), place);
    if (type === 'file' && !this.#files.has(place)) this.#files.set(place, tree.read(path));
    if (mention.isConfig) this.#configFiles.add(place);
    if (type === 'directory' && mention.role === 'file')
      for (const [inner, content] of readFiles(tree, path))
        this.#files.set(this.#placeOf(mount, inner), content);
    else if (type === 'directory') await this.enter(mount, path);
    if (!type || mention.role !== 'plugin') return;
    // A directory of plugins' configs is built first, since a patch there can add a path to one.
    const configs =
      type === 'directory'
        ? parseDocuments(await runKustomize(this.inputAt(place)), tree.show(path))
        : documentsIn(tree, path);
    await this.#takePlugins(mount, from, mention, configs);
  }
}

export async function gatherKustomization(
  { tree, path }: Location,
  options: GatherOptions,
): Promise<KustomizationInput> {
  const [gatherer, directory] = [new Gatherer(options), tree.realPath(path)];
  if (!options.edited && !kustomizationFileIn(tree, directory))
    throw new UserError(`${tree.show(path)} has no kustomization.yaml. Pass -k a directory that has one.`);
  await gatherer.enter({ tree, prefix: '.' }, directory, options.edited);
  return gatherer.inputAt(directory);
}
