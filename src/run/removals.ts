// The apps that may go because their declarations leave their parents. They are resolved before anything is planned,
// and the plan of the parent then tells which of them really go.
import type { RenderedApp } from '../deployers/deployer.ts';
import { DECLARING_KINDS, deployerDeclaredBy } from '../deployers/registry.ts';
import { indexBy } from '../model/collections.ts';
import { orUserError, Unrendered, UserError } from '../model/errors.ts';
import { asManifest, idOf, keyOf } from '../model/identity.ts';
import { foundValue } from '../model/lookup.ts';
import type { Manifest } from '../model/object.ts';
import { AppGraph } from './app-graph.ts';
import { type AppNode, childNode, renderedOf } from './app-node.ts';
import type { Removal } from './plan-cluster.ts';
import { renderApp } from './render-app.ts';
import type { RenderedRun } from './render-run.ts';
import { declaredApp } from './roots.ts';

export interface RemovedApp extends Pick<Removal, 'parent' | 'declaration'> {
  readonly node: AppNode;
  readonly rendered: RenderedApp | UserError;
}

/** The declarations that an app has deployed: by its record in the cluster, and by what it renders at the base. */
async function deployedDeclarations(
  node: AppNode,
  rendered: RenderedApp,
  graph: AppGraph,
  base: AppGraph | undefined,
): Promise<Manifest[]> {
  const { existing, cluster } = graph.options.clusters.environment(node.cluster);
  const before = base?.nodes.get(node.app.name);
  const atBase = (before?.manifests ?? []).filter(({ object }) => deployerDeclaredBy(idOf(object)));
  const kept = new Set(node.manifests.map(({ object }) => keyOf(idOf(object))));
  if (!existing || !cluster) return atBase.filter(({ object }) => !kept.has(keyOf(idOf(object))));

  const recorded = await orUserError(cluster().then((live) => rendered.readInventory(live)));
  // A record that may not be read leaves the declarations that are live, of which the plan deletes only the app's own.
  const listed =
    recorded instanceof UserError
      ? (await Promise.all(DECLARING_KINDS.map((kind) => existing.list(kind, ''))))
          .flatMap((found) => foundValue(found) ?? [])
          .map(idOf)
          .filter((id) => !graph.catalogIn(node.cluster).get(id))
      : [recorded, recorded.predecessor]
          .flatMap((each) => each?.inventory.members ?? [])
          .filter(deployerDeclaredBy);
  const leaving = [...indexBy([...listed, ...atBase.map(({ object }) => idOf(object))], keyOf)].filter(
    ([key]) => !kept.has(key),
  );
  const live = await Promise.all(leaving.map(([, id]) => existing.get(id)));
  return live.flatMap((found) => (found.state === 'found' ? [asManifest(found.value)] : []));
}

const isAmongAncestors = (name: string, node: AppNode | undefined): boolean =>
  node !== undefined && (node.app.name === name || isAmongAncestors(name, node.parent));

export async function findRemovals(
  planned: readonly AppNode[],
  { branch, comparison }: RenderedRun,
): Promise<RemovedApp[]> {
  const [base, seen] = [comparison?.base, new Set<string>()];
  const graph = base ?? branch;

  async function resolve(node: AppNode): Promise<RenderedApp | UserError> {
    await graph.outline(node);
    const before = base?.nodes.get(node.app.name)?.rendered;
    // A sandbox knows what goes with an app only from rendering it at the base.
    if (before instanceof UserError && !graph.options.clusters.environment(node.hub).existing)
      return new Unrendered(`It is removed, and what goes with it is not known: ${before.message}`, {
        code: 'unknown-values',
      });
    return node.rendered ?? orUserError(renderApp(node.app, graph.surroundingsOf(node)));
  }

  async function removedFrom(parent: AppNode, rendered: RenderedApp | undefined): Promise<RemovedApp[]> {
    const declarations = rendered?.app.follow
      ? await deployedDeclarations(parent, rendered, branch, base)
      : [];
    const removals = declarations.map(async (declaration): Promise<RemovedApp[]> => {
      const declared = declaredApp(declaration, parent.app, 'destroy');
      // The base tells namesakes in different clusters apart.
      const namesake = [...(base?.nodes.values() ?? [])].find(
        (each) => each.parent?.app.name === parent.app.name && each.app.name.startsWith(`${declared?.name}@`),
      );
      const app = declared && { ...declared, name: namesake?.app.name ?? declared.name };
      // An app can be among its own objects.
      if (!app || isAmongAncestors(app.name, parent) || seen.has(`${parent.app.name} ${app.name}`)) return [];
      seen.add(`${parent.app.name} ${app.name}`);
      const node = childNode(app, parent);
      const removal = {
        node,
        parent: parent.app.name,
        declaration: idOf(declaration.object),
        rendered: await resolve(node),
      };
      return [
        removal,
        ...(await removedFrom(node, removal.rendered instanceof UserError ? undefined : removal.rendered)),
      ];
    });
    return (await Promise.all(removals)).flat();
  }

  return (await Promise.all(planned.map((node) => removedFrom(node, renderedOf(node))))).flat();
}
