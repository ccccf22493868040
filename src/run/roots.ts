// The apps that a run starts from, and the apps that their objects declare.
import type { App } from '../deployers/deployer.ts';
import { DECLARING_KINDS, deployerDeclaredBy, impliedBy } from '../deployers/registry.ts';
import { orUserError, UserError } from '../model/errors.ts';
import { asManifest, idOf, type ObjectId } from '../model/identity.ts';
import { foundValue } from '../model/lookup.ts';
import type { Manifest } from '../model/object.ts';
import { NO_PATHS, onlyDirectoryOf } from '../renderers/input-paths.ts';
import { pathBelow } from '../sources/directory.ts';
import type { Revision } from '../sources/revision.ts';
import { isWithin, realPath } from '../system/repository.ts';
import { catalogOf, placed } from './catalog.ts';
import { type AppRendering, placeApp, renderApp } from './render-app.ts';
import type { ClusterView } from './resolve-context.ts';

export const appNameOf = ({ kind, namespace, name }: ObjectId, { follow }: Pick<App, 'follow'>): string =>
  `${follow?.prefix ?? ''}${kind.toLowerCase()}/${namespace}/${name}`;

/** Undefined unless the object declares an app, and its parent is followed. */
export function declaredApp(
  declaration: Manifest,
  parent: App,
  intent: App['intent'] = 'apply',
): App | undefined {
  const id = idOf(declaration.object);
  const deployer = parent.follow && deployerDeclaredBy(id);
  if (!deployer) return undefined;
  const overrides = { showSecrets: parent.overrides.showSecrets, programs: parent.overrides.programs };
  return {
    name: appNameOf(id, parent),
    deployer,
    input: NO_PATHS,
    declaration,
    destination: {},
    intent,
    overrides,
    follow: parent.follow,
  };
}

/** The directory that is all of a followed app's input, from the top of the repository. */
export function rootDirectoryOf({ follow, inventory, input }: App, revision: Revision): string | undefined {
  const directory = follow && !inventory ? onlyDirectoryOf(input, revision) : undefined;
  return directory && isWithin(revision.root, realPath(directory))
    ? pathBelow(revision.root, realPath(directory))
    : undefined;
}

/**
 * If a declaration in the input or in the cluster deploys the input's own directory, that is the root app. Its source is
 * this repository then, whatever it is called and although a fork need not have it as a remote.
 */
export async function selfDeployingRoot(app: App, around: AppRendering): Promise<App | undefined> {
  const directory = rootDirectoryOf(app, around.sources.own.revision);
  if (!directory) return undefined;

  async function rootAmong(
    candidates: readonly Manifest[],
    hub: ClusterView,
    isInInput: boolean,
  ): Promise<App | undefined> {
    for (const declaration of candidates) {
      const declared = declaredApp(declaration, app);
      const placement = declared && (await orUserError(placeApp(declared, { ...around, hub })));
      const own = (placement instanceof UserError ? undefined : placement)?.paths.find(
        ({ path, isOwn, isLikelyOwn }) =>
          path === directory && (isOwn || isLikelyOwn || (isInInput && path !== '.')),
      );
      if (declared?.follow && own)
        return {
          ...declared,
          isRoot: true,
          follow: { ...declared.follow, ownSources: [...declared.follow.ownSources, own.source] },
        };
    }
    return undefined;
  }

  const [read, { hub }] = [await orUserError(renderApp(app, around)), around];
  const namespace = app.destination.namespace ?? (await hub.target.namespace());
  const written =
    read instanceof UserError ? [] : read.manifests.map((manifest) => placed(manifest, namespace));
  const manifests = [...written, ...(await impliedBy(written))];
  const inInput = await rootAmong(manifests, { ...hub, catalog: catalogOf(manifests) }, true);
  if (inInput || !hub.target.existing) return inInput;
  const { existing } = hub.target;
  const live = await Promise.all(
    DECLARING_KINDS.map(async (kind) => foundValue(await existing.list(kind, '')) ?? []),
  );
  return rootAmong(live.flat().map(asManifest), hub, false);
}
