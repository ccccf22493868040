// Green means checked: what a run should have planned and did not, and which apps each changed file went to.
import { posix, resolve, sep } from 'node:path';

import { hasReason } from '../model/action.ts';
import { remember, unique } from '../model/collections.ts';
import { Unrendered, UserError } from '../model/errors.ts';
import { type Notice, noticeIf } from '../model/finding.ts';
import { describeId } from '../model/identity.ts';
import type { ChangedFile, Incomplete } from '../model/plan.ts';
import { asSentence, enumerate } from '../model/words.ts';
import { buffersIn } from '../renderers/digest.ts';
import { isManifestName } from '../renderers/files/find.ts';
import { type BaseRevision, originOf } from '../sources/revision.ts';
import { isUnder } from '../sources/tree.ts';
import { type AppNode, jobOf, renderedOf } from './app-node.ts';
import { filesReadBy, programDirectoriesOf } from './job-text.ts';
import type { RenderedRun } from './render-run.ts';
import { type AppResult, faultMessage } from './results.ts';
import {
  changeDetector,
  changesAround,
  type Comparison,
  directoriesOf,
  holdsObjects,
  isBootstrap,
  obstacleOf,
  readersOf,
} from './touched.ts';

function gapsIn(result: AppResult, comparison: Comparison | undefined): Incomplete[] {
  const { node } = result;
  const app = node.app.name;
  if (result.state === 'unrendered')
    return [
      {
        code: result.failsAtBase ? 'base-unrendered' : 'unrendered',
        app,
        message: asSentence(faultMessage(result)),
      },
    ];
  if (result.state !== 'planned') return [];
  const own = result.plan.incomplete ?? [];
  if (!comparison) return [...own];

  const before = comparison.base.nodes.get(app);
  // With the deployer's own record, the Deletes do not depend on the base.
  const hasRecord =
    comparison.branch.options.clusters.environment(node.cluster).existing && result.plan.inventory;
  const blind =
    before?.rendered instanceof UserError && !hasRecord && own.length === 0 ? [before.rendered] : [];
  const isChanged = changeDetector(renderedOf(before)?.manifests, renderedOf(node)?.manifests);
  const unread = result.plan.actions.filter(
    (action) => hasReason(action, 'unreadable') && isChanged(action.id),
  );
  return [
    ...own,
    ...blind.map(({ message }): Incomplete => ({
      code: 'base-unrendered',
      app,
      message: asSentence(
        `It does not render at the base, so what the branch deletes is not known: ${message}`,
      ),
    })),
    ...unread.map(({ id }): Incomplete => ({
      code: 'unreadable',
      app,
      message: `The branch changes ${describeId(id)}, which may not be read. Plan with an identity that may.`,
    })),
  ];
}

/** Whether the app reads in a submodule, or would if that were there. */
function readsIn(submodule: string, node: AppNode, root: string): boolean {
  const overlaps = (path: string): boolean => isUnder(submodule, path) || isUnder(path, submodule);
  const named = jobOf(node)?.inputs.flatMap((input) =>
    input.type === 'kustomization' ? [...input.names.keys()] : [],
  );
  const isOpaque = node.outline instanceof UserError && !(node.outline instanceof Unrendered);
  return (
    isOpaque ||
    directoriesOf(node, root).some(({ path }) => overlaps(path)) ||
    named?.some((path) => isUnder(submodule, path)) === true
  );
}

const unreadSubmodules = (
  nodes: readonly AppNode[],
  { unreadSubmodules: paths, root }: BaseRevision,
): Incomplete[] =>
  paths.flatMap((path) =>
    nodes
      .filter((node) => readsIn(path, node, root))
      .map(({ app }): Incomplete => ({
        code: 'submodule',
        app: app.name,
        path,
        message: `The branch moves the submodule ${path}, which is not checked out with both commits. Check out with submodules and their history.`,
      })),
  );

/** The changed files that an app would read if it did not follow another revision, and whether that is a branch. */
async function changesElsewhere(
  node: AppNode,
  { branch, revision }: Comparison,
): Promise<{ files: string[]; name: string; isBranch: boolean } | undefined> {
  const job = jobOf(node);
  const read = new Set(
    (job ? filesReadBy(job) : []).filter((origin) => origin.revision).map(({ path }) => path),
  );
  const places = [
    ...directoriesOf(node, revision.root),
    ...(node.placement?.watches ?? []).filter(({ isOwn }) => isOwn),
  ];
  for (const { path, revision: followed, isSecret } of places) {
    const kind = followed && (await branch.options.sources.own.kindOf(followed));
    const files = revision.changed.filter((file) => read.has(file) || (path !== '.' && isUnder(path, file)));
    if (followed && kind !== 'target' && files.length > 0)
      return {
        files,
        name: isSecret ? 'another revision' : 'name' in followed ? followed.name : followed.range,
        isBranch: kind === 'branch',
      };
  }
  return undefined;
}

/** Why no app reads a file that lies in this one's directory. */
function whyUnread(file: string, node: AppNode): string | undefined {
  const job = jobOf(node);
  if (buffersIn(job?.ignored).some((content) => originOf(content)?.path === file)) return 'it is ignored';
  if (job?.leftOut?.some((name) => resolve(name).endsWith(sep + file))) return '-R was not given';
  const isBuilt = job?.inputs.some(({ type }) => type === 'kustomization');
  return isBuilt && isManifestName(posix.basename(file)) ? 'no kustomization lists it' : undefined;
}

export interface RunCoverage {
  readonly incomplete: readonly Incomplete[];
  readonly files?: readonly ChangedFile[];
  readonly notices: readonly Notice[];
}

export async function coverageOf(
  results: readonly AppResult[],
  { comparison, selected, touched }: RenderedRun,
): Promise<RunCoverage> {
  const gaps = results.flatMap((result) => gapsIn(result, comparison));
  if (!comparison) return { incomplete: gaps, notices: [] };
  const { branch, base, revision } = comparison;
  const { own } = branch.options.sources;
  const nodes = [...branch.nodes.values(), ...base.nodes.values()].filter(
    (node) => !isBootstrap(node, branch),
  );
  const readers = readersOf(nodes);
  for (const node of nodes.filter((each) => obstacleOf(each)))
    for (const file of await changesAround(node, comparison, (path) => readers.has(path)))
      remember(readers, file, () => new Set()).add(node.app.name);
  // Which files a program reads is not known. Where its output differs, those around it that no other app reads count.
  for (const file of revision.changed) {
    const known = [...(readers.get(file) ?? [])];
    for (const node of nodes.filter(({ app }) => touched.has(app.name)))
      if (
        known.every((name) => name === node.parent?.app.name) &&
        programDirectoriesOf(jobOf(node)).some((directory) => isUnder(directory, file))
      )
        remember(readers, file, () => new Set()).add(node.app.name);
  }
  // A submodule is one changed path, and is read by whoever reads a file in it.
  const appsOf = (path: string): string[] =>
    unique(
      readers.get(path) ??
        (own.revision.files.isLink(path) || own.revision.files.typeOf(path) === 'directory'
          ? [...readers].flatMap(([file, apps]) => (isUnder(path, file) ? [...apps] : []))
          : []),
    );
  const files = revision.changed.map((path) => ({ path, apps: appsOf(path) }));

  const elsewhere = (
    await Promise.all(selected.map(async (node) => ({ node, ...(await changesElsewhere(node, comparison)) })))
  ).filter(({ files }) => files);
  const { isGuess } = elsewhere.length > 0 ? await own.targets() : { isGuess: false };
  const unknownTargets = elsewhere
    .filter(({ isBranch }) => isGuess && isBranch)
    .map(({ node, name, files: [path] = [] }): Incomplete => ({
      code: 'unknown-target',
      app: node.app.name,
      path,
      message: `It follows ${name}, and which branch this change goes into is only guessed. Pass --target-branch.`,
    }));

  const unread = files.flatMap(({ path, apps }) => {
    if (apps.length > 0) return [];
    const other = elsewhere.find((each) => each.files?.includes(path));
    if (other) return [`${path} (${other.node.app.name} follows ${other.name})`];
    const around = nodes.filter((node) =>
      directoriesOf(node, revision.root).some((each) => each.path !== '.' && isUnder(each.path, path)),
    );
    const why = around.map((node) => whyUnread(path, node)).find(Boolean);
    return around.length > 0 || holdsObjects(path, [own.revision, revision])
      ? [why ? `${path} (${why})` : path]
      : [];
  });
  return {
    files,
    incomplete: [...gaps, ...unreadSubmodules(selected, revision), ...unknownTargets],
    notices: noticeIf(
      unread.length > 0,
      'unread-files',
      `No app reads these changed files, so they are not in the plan: ${enumerate(unread, 10)}.`,
    ),
  };
}
