// Decides which apps a branch touches. When in doubt, an app counts as touched.
import { posix } from 'node:path';

import type { SourcePath } from '../deployers/deployer.ts';
import { configuresTool, registrationOf } from '../deployers/registry.ts';
import { apiVersionsOf } from '../model/capabilities.ts';
import { groupBy, lazily, remember, unique } from '../model/collections.ts';
import { resourcesDefinedBy } from '../model/crd.ts';
import { decodeText } from '../model/encoding.ts';
import { orUserError, Unrendered, UserError } from '../model/errors.ts';
import { idOf, keyOf, type ObjectId } from '../model/identity.ts';
import { isEqual, type Json } from '../model/json.ts';
import { CRD } from '../model/kinds.ts';
import { isKubeObject, type KubeObject, type Manifest, withMetadata } from '../model/object.ts';
import { digestOfData, isSameData } from '../renderers/digest.ts';
import { isManifestName } from '../renderers/files/find.ts';
import { looksLikeManifest } from '../renderers/files/load.ts';
import { pathsOf } from '../renderers/input-paths.ts';
import { KUSTOMIZATION_NAMES } from '../renderers/kustomize/paths.ts';
import { pathBelow } from '../sources/directory.ts';
import type { BaseRevision, Revision } from '../sources/revision.ts';
import { isUnder } from '../sources/tree.ts';
import { isWithin, realPath } from '../system/repository.ts';
import { AppGraph } from './app-graph.ts';
import { type AppNode, jobOf } from './app-node.ts';
import { filesReadBy } from './job-text.ts';
import { outlineApp } from './render-app.ts';
import { rootDirectoryOf } from './roots.ts';

/** A line that is added above a fault does not make it another. */
export const isSameFault = (a: UserError, b: unknown): boolean =>
  b instanceof UserError && a.code === b.code && withoutLines(a.message) === withoutLines(b.message);

const withoutLines = (message: string): string => message.replace(/(?<=\S):\d+(?::\d+)?\b/g, '');

/** A job, a declaration or a source, less the labels and annotations of the objects that it holds as members. */
function withoutMarks(value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Object.getPrototypeOf(value) !== Object.prototype)
    return value;
  return isKubeObject(value as Json)
    ? withMetadata(value as KubeObject, { labels: undefined, annotations: undefined })
    : Object.fromEntries(Object.entries(value).map(([key, member]) => [key, withoutMarks(member)]));
}

/** All that decides an app's plan, but for the cluster's state. With `bySpec`, its declaration's labels and its tool's settings do not count. */
function decidingDataOf({ app, cluster, queries, outline }: AppNode, bySpec: boolean): unknown[] {
  const { deployer, inventory, destination, overrides, declaration } = app;
  const counted = bySpec ? withoutMarks : (value: unknown): unknown => value;
  const content =
    outline instanceof UserError
      ? [
          outline.code,
          withoutLines(outline.message),
          [...queries]
            .filter(([, { id }]) => !bySpec || !configuresTool(id))
            .sort()
            .map(([, { answer }]) => answer.map(({ object }) => counted(object))),
        ]
      : counted(outline?.job);
  return [
    cluster,
    deployer,
    inventory,
    destination,
    { ...overrides, allowEmpty: undefined },
    counted(declaration?.object),
    content,
  ];
}

/** Why the app is known not to render. */
export function obstacleOf({ outline, rendered }: AppNode): UserError | undefined {
  if (rendered) return rendered instanceof UserError ? rendered : undefined;
  return outline instanceof UserError ? outline : outline?.obstacle;
}

/** The app's directories in this repository, on whichever branch. */
export function directoriesOf(
  { app, placement }: AppNode,
  root: string,
): Pick<SourcePath, 'path' | 'revision' | 'isSecret'>[] {
  if (placement) return placement.paths.filter(({ isOwn }) => isOwn);
  return pathsOf(app.input)
    .filter((path) => isWithin(root, realPath(path)))
    .map((path) => ({ path: pathBelow(root, realPath(path)) }));
}

/** Whether a changed file may be one that a deployer reads. */
export function holdsObjects(path: string, revisions: readonly Revision[]): boolean {
  if (KUSTOMIZATION_NAMES.includes(posix.basename(path))) return true;
  return (
    isManifestName(posix.basename(path)) &&
    revisions.some(
      ({ files }) =>
        !files.isLink(path) &&
        files.typeOf(path) === 'file' &&
        looksLikeManifest(decodeText(files.read(path))),
    )
  );
}

/** For each file of this repository, the apps that read it at either revision. */
export function readersOf(nodes: readonly AppNode[]): Map<string, Set<string>> {
  const readers = new Map<string, Set<string>>();
  for (const node of nodes) {
    const job = jobOf(node);
    for (const { path, revision } of job ? filesReadBy(job) : [])
      if (!revision) remember(readers, path, () => new Set()).add(node.app.name);
  }
  return readers;
}

export interface Comparison {
  readonly branch: AppGraph;
  readonly base: AppGraph;
  readonly revision: BaseRevision;
}

/**
 * The changed files that an app may read, if its job does not tell: those in its directories. A generator's apps can lie
 * anywhere that it looks, so there a file counts unless another app accounts for it.
 */
export async function changesAround(
  node: AppNode,
  { branch, revision }: Comparison,
  isRead: (path: string) => boolean,
): Promise<string[]> {
  const { own } = branch.options.sources;
  const inWorkTree = async (paths: readonly Pick<SourcePath, 'path' | 'revision'>[]): Promise<string[]> =>
    (
      await Promise.all(
        paths.map(async ({ path, revision: followed }) =>
          !followed || (await own.kindOf(followed)) === 'target' ? [path] : [],
        ),
      )
    ).flat();
  const [directories, watched] = await Promise.all([
    inWorkTree(directoriesOf(node, revision.root)),
    inWorkTree(node.placement?.watches?.filter(({ isOwn }) => isOwn) ?? []),
  ]);
  return revision.changed.filter(
    (file) =>
      directories.some((directory) => isUnder(directory, file)) ||
      (!isRead(file) &&
        watched.some(
          (directory) =>
            isUnder(directory, file) && (directory !== '.' || holdsObjects(file, [own.revision, revision])),
        )),
  );
}

/** The names of those among `nodes` that the branch touches. */
export async function touchedAmong(
  nodes: readonly AppNode[],
  comparison: Comparison,
  bySpec = false,
): Promise<string[]> {
  const { branch, base } = comparison;
  const readers = lazily(() => readersOf([...branch.nodes.values(), ...base.nodes.values()]));
  const isTouched = async (node: AppNode): Promise<boolean> => {
    const before = base.nodes.get(node.app.name);
    if (!before || !isSameData(decidingDataOf(node, bySpec), decidingDataOf(before, bySpec))) return true;
    const left = before.parent?.app.name === node.parent?.app.name ? undefined : before.parent;
    if (left && registrationOf(left.app.deployer).deletesMovedApps) return true;
    const isOpaque = node.outline instanceof UserError || node.outline?.obstacle !== undefined;
    return isOpaque && (await changesAround(node, comparison, (path) => readers().has(path))).length > 0;
  };
  const verdicts = await Promise.all(nodes.map(isTouched));
  return nodes.filter((_, index) => verdicts[index]).map(({ app }) => app.name);
}

/** An app that can be rendered at neither revision is touched only by a change to its spec or its files. */
export async function onlyRelabelled(nodes: readonly AppNode[], comparison: Comparison): Promise<string[]> {
  const opaque = nodes.filter(
    ({ app, rendered }) =>
      rendered instanceof Unrendered && isSameFault(rendered, comparison.base.nodes.get(app.name)?.rendered),
  );
  const edited = new Set(await touchedAmong(opaque, comparison, true));
  return opaque.map(({ app }) => app.name).filter((name) => !edited.has(name));
}

const servedBy = (graph: AppGraph, cluster: string): string[] =>
  apiVersionsOf(
    resourcesDefinedBy(
      graph
        .catalogIn(cluster)
        .list(CRD, '')
        .map(({ object }) => object),
    ),
  ).sort();

/**
 * A chart can ask which APIs the cluster serves, and an outline has neither a published chart nor the answer. So where
 * the branch brings or removes an API, the whole jobs of the apps with a chart are compared.
 */
export async function touchedByApis(
  nodes: readonly AppNode[],
  { branch, base }: Comparison,
): Promise<string[]> {
  const clusters = unique(nodes.map(({ cluster }) => cluster)).filter(
    (key) => !isEqual(servedBy(branch, key), servedBy(base, key)),
  );
  const hasChart = (node: AppNode): boolean =>
    jobOf(node)?.inputs.some(
      (input) =>
        input.type === 'chart' || (input.type === 'kustomization' && input.flags.includes('--enable-helm')),
    ) === true;
  const wholeDigest = async (graph: AppGraph, known: AppNode): Promise<string> => {
    const node = { ...known, queries: new Map() };
    const whole = await orUserError(outlineApp(node.app, graph.surroundingsOf(node), true));
    return whole instanceof UserError ? '' : digestOfData(whole.job.inputs);
  };
  const compared = nodes
    .filter((node) => clusters.includes(node.cluster) && hasChart(node))
    .map(async (node) => {
      const before = base.nodes.get(node.app.name);
      return before && (await wholeDigest(branch, node)) === (await wholeDigest(base, before))
        ? []
        : [node.app.name];
    });
  return (await Promise.all(compared)).flat();
}

/** A directory that a followed app deploys in turn, as an ApplicationSet's own may be, is read only to find that app. */
export function isBootstrap(root: AppNode, graph: AppGraph): boolean {
  const directory =
    !root.parent && !root.app.declaration && rootDirectoryOf(root.app, graph.options.sources.own.revision);
  const deploysIt = ({ rank, cluster, placement }: AppNode): boolean =>
    rank === root.rank &&
    cluster === root.cluster &&
    placement?.paths.some(({ isOwn, path }) => isOwn && path === directory) === true;
  return Boolean(directory) && [...graph.nodes.values()].some(deploysIt);
}

/** Objects of an app by kind and name. A manifest need not have its namespace yet. */
const byName = (manifests: readonly Manifest[] = []): Map<string, KubeObject[]> =>
  new Map(
    [...groupBy(manifests, ({ object }) => keyOf({ ...idOf(object), namespace: '' }))].map(([key, all]) => [
      key,
      all.map(({ object }) => object),
    ]),
  );

/** Tells whether an object differs between two renders of an app. */
export function changeDetector(
  before: readonly Manifest[] | undefined,
  after: readonly Manifest[] | undefined,
): (id: ObjectId) => boolean {
  const [old, fresh] = [byName(before), byName(after)];
  return (id) =>
    !isEqual(old.get(keyOf({ ...id, namespace: '' })), fresh.get(keyOf({ ...id, namespace: '' })));
}
