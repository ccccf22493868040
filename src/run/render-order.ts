// Which apps to take next. An app that is taken too early is only resolved and rendered again, so this decides the time alone.
import { registrationOf } from '../deployers/registry.ts';
import { groupBy, indexBy, oncePer } from '../model/collections.ts';
import { keyOf } from '../model/identity.ts';
import { type AppNode, jobOf } from './app-node.ts';
import { mayInstallFlux, mayRender } from './job-text.ts';

/** An app whose parent is about to be rendered again may change or go, so it waits. */
export function withSettledParents(nodes: readonly AppNode[]): AppNode[] {
  const isUnsettled = oncePer(
    (node: AppNode): boolean => (!node.rendered && node.manifests.length > 0) || isWaiting(node),
  );
  const isWaiting = ({ parent }: AppNode): boolean => parent !== undefined && isUnsettled(parent);
  return nodes.filter((node) => !isWaiting(node));
}

/** Each of Flux's apps asks for the FluxInstance, so they would all be resolved twice if it turned up after them. */
export const isNamedAfterFlux = ({ app }: AppNode): boolean =>
  /\/flux(?:-instance|-operator)?$/.test(app.name) && !registrationOf(app.deployer).rendersLast;

/** Tells whether an app may render an object that one of these has listed, or looked for in vain. */
export function soughtBy(nodes: readonly AppNode[]): (node: AppNode) => boolean {
  const open = nodes
    .flatMap(({ queries }) => [...queries.values()])
    .filter(({ id, answer }) => !id.name || answer.length === 0);
  const sought = groupBy(
    indexBy(open, ({ cluster, id }) => `${cluster} ${keyOf(id)}`).values(),
    ({ cluster }) => cluster,
  );
  return (node) => {
    const job = jobOf(node);
    return job !== undefined && sought.get(node.cluster)?.some(({ id }) => mayRender(job, id)) === true;
  };
}

/** What others read goes first, and what is slow and seldom read goes last. */
export function firstAmong(
  due: readonly AppNode[],
  isSought: (node: AppNode) => boolean,
): readonly AppNode[] {
  const early = due.filter(({ app }) => !registrationOf(app.deployer).rendersLast);
  const read = early.filter((node) => {
    const job = jobOf(node);
    return (job && mayInstallFlux(job)) || isSought(node);
  });
  return [read, early].find(({ length }) => length > 0) ?? due;
}
