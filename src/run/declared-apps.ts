// The apps that there are, as far as they have been rendered: the roots, and those that their objects declare.
import { declarationOf } from '../deployers/deployer.ts';
import { deployerDeclaredBy } from '../deployers/registry.ts';
import { oncePer } from '../model/collections.ts';
import { digestOf } from '../model/digest.ts';
import { UserError } from '../model/errors.ts';
import { idOf, keyOf } from '../model/identity.ts';
import { isEqual } from '../model/json.ts';
import type { KubeObject, Manifest } from '../model/object.ts';
import { type AppNode, childNode, depthOf, renderedOf, unresolved } from './app-node.ts';
import type { Catalog } from './catalog.ts';
import { refuseTooManyApps } from './render-app.ts';
import { declaredApp } from './roots.ts';

const MOST_LEVELS = 20;

const declarationsAmong = oncePer((manifests: readonly Manifest[]) =>
  manifests.filter(({ object }) => deployerDeclaredBy(idOf(object))),
);

const declarationsOf = ({ manifests, implied }: AppNode): readonly Manifest[] =>
  manifests.length > 0 ? [...declarationsAmong(manifests), ...(implied ?? [])] : [];

/** Follows the declarations that are rendered now. An app keeps its render for as long as its declaration stays the same. */
export function declaredApps(
  roots: readonly AppNode[],
  earlier: ReadonlyMap<string, AppNode>,
  catalogIn: (cluster: string) => Catalog,
): Map<string, AppNode> {
  const found = new Map<string, AppNode>();
  const keepOrAdd = (node: AppNode): void => {
    const known = earlier.get(node.app.name);
    const isSame =
      known?.hub === node.hub && isEqual(known.app.declaration?.object, node.app.declaration?.object);
    // Until it is rendered again, its old objects keep the apps under it in place.
    found.set(
      node.app.name,
      isSame
        ? Object.assign(known, {
            parent: node.parent,
            app: { ...known.app, declaration: node.app.declaration },
          })
        : { ...node, manifests: known?.manifests ?? [], implied: known?.implied, passes: known?.passes ?? 0 },
    );
  };
  for (const root of roots) {
    const current = earlier.get(root.app.name) ?? root;
    // A root that deploys its own declaration goes by the version that it renders.
    const own = root.app.isRoot ? catalogIn(root.hub).get(idOf(declarationOf(root.app).object)) : undefined;
    keepOrAdd(own ? { ...root, ...unresolved(), app: { ...root.app, declaration: own } } : current);
  }
  for (const parent of [...found.values()])
    for (const child of renderedOf(parent)?.children ?? []) {
      refuseTooManyApps(found.size + 1);
      keepOrAdd(childNode(child, parent));
    }
  for (const parent of found.values())
    for (const declaration of parent.app.follow ? declarationsOf(parent) : []) {
      const app = declaredApp(declaration, parent.app);
      const namesake = app && found.get(app.name);
      const name =
        namesake && namesake.hub !== parent.cluster
          ? `${namesake.app.name}@${digestOf(parent.cluster).slice(0, 6)}`
          : app?.name;
      const isGiven = (other: KubeObject | undefined): boolean =>
        other !== undefined && keyOf(idOf(other)) === keyOf(idOf(declaration.object));
      // An --inventory can name the very object that the input declares.
      if (
        !app ||
        !name ||
        found.has(name) ||
        (parent.given.inventory &&
          isGiven(roots.find(({ given }) => given.name === parent.given.name)?.app.declaration?.object))
      )
        continue;
      if (depthOf(parent) >= MOST_LEVELS)
        throw new UserError(
          `${name} is more than ${MOST_LEVELS} levels of apps deep, which is the limit. Check for apps that keep declaring new ones.`,
        );
      refuseTooManyApps(found.size + 1);
      keepOrAdd(childNode({ ...app, name }, parent));
    }
  return found;
}
