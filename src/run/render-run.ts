// Renders a run's apps, and with a base finds which of them the branch touches.
import { sep } from 'node:path';

import { isLike } from '../objects/diff/field-rules.ts';
import { isEmptyInput } from '../renderers/input.ts';
import { Unrendered, UserError } from '../model/errors.ts';
import type { Notice } from '../model/finding.ts';
import { isEqual } from '../model/json.ts';
import type { Manifest } from '../model/object.ts';
import { enumerate } from '../model/words.ts';
import type { SourceAccess } from '../sources/access.ts';
import type { Revision } from '../sources/revision.ts';
import { type AppNode, AppTree } from './app-tree.ts';
import { catalogOf } from './catalog.ts';
import { type Clusters, ClusterUnreached } from './clusters.ts';
import type { Entry } from './entries.ts';
import type { Progress } from '../environments/environment.ts';
import { type Neighbourhood, neighbourhoodOf } from './neighbours.ts';
import { sourcesAtBase } from './sources.ts';

export interface Run {
  readonly entries: readonly Entry[];
  /** Patterns for the apps to plan. Without any, all are. */
  readonly only: readonly string[];
  /** Also plan the apps that the branch leaves untouched. */
  readonly allApps: boolean;
  readonly base?: {
    readonly revision: Revision;
    readonly entries: readonly Entry[];
    readonly contexts: readonly string[];
  };
  readonly clusters: Clusters;
  readonly sources: SourceAccess;
  readonly assumed: readonly Manifest[];
  readonly notices: readonly Notice[];
}

export interface RenderedRun {
  readonly branch: AppTree;
  readonly base: AppTree | undefined;
  /** The apps that the patterns select. */
  readonly selected: readonly AppNode[];
  /** The names of those that are to be planned, and of the apps that the branch removes. */
  readonly touched: ReadonlySet<string>;
  readonly neighbourhood: Neighbourhood | undefined;
}

const isSelected = ({ app, entry }: AppNode, only: readonly string[]): boolean =>
  only.length === 0 ||
  only.some(
    (pattern) => isLike(app.name, pattern) || (entry.prefix !== '' && isLike(entry.app.name, pattern)),
  );

/** When in doubt, an app counts as touched. One that fails just as it did before the branch is not. */
function isTouched(node: AppNode, before: AppNode | undefined, explain: (text: string) => string): boolean {
  const [ours, theirs] = [node.inputs, before?.inputs];
  if (
    !ours ||
    !theirs ||
    node.cluster !== before?.cluster ||
    !isEqual(node.app.declaration?.object, before.app.declaration?.object)
  )
    return true;
  if (!(ours instanceof UserError)) return theirs instanceof UserError || ours.digest !== theirs.digest;
  return (
    ours instanceof Unrendered || !(theirs instanceof UserError) || ours.message !== explain(theirs.message)
  );
}

export async function renderRun(run: Run, progress: Progress): Promise<RenderedRun> {
  const { entries, only, clusters, sources } = run;
  const isAlone = entries.length === 1 && !entries[0]?.app.follow;
  const isLazy = !isAlone && (only.length > 0 || run.base !== undefined);
  const assumed = catalogOf(run.assumed);
  return progress('Rendering', async (report) => {
    const common = {
      clusters,
      assumed,
      isLazy,
      onProgress: (done: number, total: number, name: string) => report(done, total, `apps, ${name}`),
    };
    const trusted = new Set(run.base?.contexts);
    const checkContext = (key: string): void => {
      if (run.base && !clusters.isGiven(key) && !trusted.has(key))
        throw new ClusterUnreached(
          `it uses the kubeconfig context "${key}", which the base revision does not name. Pass --context to allow that.`,
        );
    };
    // An entry that is new in the branch is read at the base too, and that does not make its context the base's.
    const checkAtBase = (key: string, isDeclared: boolean): void =>
      isDeclared ? void trusted.add(key) : checkContext(key);
    const base =
      run.base &&
      new AppTree({
        ...common,
        sources: sourcesAtBase(sources, run.base.revision),
        checkCluster: checkAtBase,
        isDeployed: () => true,
      });
    // The base goes first, since it decides which clusters the branch may name.
    const baseIsRead = base?.addRoots(run.base?.entries ?? []);
    const branch = new AppTree({
      ...common,
      sources,
      checkCluster: checkContext,
      isDeployed(name) {
        const { app } = base?.nodes.get(name) ?? {};
        return app !== undefined && (app.declaration !== undefined || !isEmptyInput(app.input));
      },
    });
    await Promise.all([baseIsRead, branch.addRoots(entries, baseIsRead)]);

    const explain = (text: string): string => text.replaceAll(`${run.base?.revision.tree}${sep}`, '');
    const touched = new Set<string>();
    let selected: AppNode[] = [];
    // An app that is rendered only now may declare more.
    for (let known = -1; known < touched.size;) {
      known = touched.size;
      selected = [...branch.nodes.values()].filter((node) => isSelected(node, only));
      for (const node of selected)
        if (!base || run.allApps || isAlone || isTouched(node, base.nodes.get(node.app.name), explain))
          touched.add(node.app.name);
      for (const name of base?.nodes.keys() ?? []) if (!branch.nodes.has(name)) touched.add(name);
      await Promise.all([branch.render(touched), base?.render(touched)]);
    }
    if (selected.length === 0)
      throw new UserError(
        `--app: no app is named like that. There are ${enumerate([...branch.nodes.keys()], 8)}.`,
      );

    const objectsIn = (tree: AppTree | undefined): Manifest[] =>
      [...touched].flatMap((name) => tree?.nodes.get(name)?.manifests ?? []);
    const others = [...branch.nodes.values()].filter(({ app }) => !touched.has(app.name));
    const neighbourhood =
      others.length > 0 && touched.size > 0 ? neighbourhoodOf(objectsIn(base), objectsIn(branch)) : undefined;
    await branch.render(
      others
        .filter(
          ({ inputs, outcome }) =>
            !outcome && inputs && !(inputs instanceof UserError) && neighbourhood?.mayMatter(inputs),
        )
        .map(({ app }) => app.name),
    );
    return {
      branch,
      base,
      selected: selected.flatMap(({ app }) => branch.nodes.get(app.name) ?? []),
      touched,
      neighbourhood,
    };
  });
}
