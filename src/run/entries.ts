// The apps that the command line or the config gives, and the names of those that are followed from them.
import { relative, sep } from 'node:path';

import type { App, Site } from '../deployers/deployer.ts';
import { onlyDirectoryOf } from '../deployers/reading.ts';
import { DECLARING_KINDS, declaringKindOf, gitOpsDeployerOf } from '../deployers/registry.ts';
import { orUserError, UserError } from '../model/errors.ts';
import { asManifest, idOf, type ObjectId } from '../model/identity.ts';
import { foundOrAbsent, foundValue } from '../model/lookup.ts';
import type { Manifest } from '../model/object.ts';
import { isEmptyInput, NO_INPUT } from '../renderers/input.ts';
import { realPath } from '../system/repository.ts';
import { catalogOf, placed } from './catalog.ts';
import { renderApp } from './plan-cluster.ts';

export interface Entry {
  readonly app: App;
  /** What stands before the names of the apps that are followed from it. */
  readonly prefix: string;
  /** Throws if its files would read something that they may not. */
  confine(): Promise<void>;
}

export const appNameOf = ({ kind, namespace, name }: ObjectId, { prefix }: Entry): string =>
  `${prefix}${kind.toLowerCase()}/${namespace}/${name}`;

/** Undefined unless the object declares an app. */
export function declaredApp(
  declaration: Manifest,
  parent: App,
  entry: Entry,
  intent: App['intent'] = 'apply',
): App | undefined {
  const id = idOf(declaration.object);
  const { deployer } = declaringKindOf(id) ?? {};
  const overrides = { showSecrets: parent.overrides.showSecrets };
  return (
    deployer && {
      name: appNameOf(id, entry),
      input: NO_INPUT,
      deployer,
      destination: {},
      intent,
      overrides,
      declaration,
      root: parent.root,
    }
  );
}

/** An inventory can name the very object that the input declares. */
export function isRootItself(
  { declaration, deployer }: App,
  { app: { inventory, deployer: own } }: Entry,
): boolean {
  const id = declaration && idOf(declaration.object);
  return (
    deployer === own &&
    id?.name === inventory?.name &&
    id?.namespace === (inventory?.namespace ?? id?.namespace)
  );
}

/** If a declaration in the input or in the cluster deploys the input's own path, that is the root app. */
export async function rootApp(entry: Entry, site: Site): Promise<App> {
  const { app } = entry;
  const { chart, ...rest } = app.input;
  const directory = onlyDirectoryOf(
    chart && isEmptyInput(rest) ? { ...NO_INPUT, files: [chart.path] } : app.input,
  );
  if (!app.follow || app.inventory || !directory) return app;
  const path = relative(site.sources.own.checkout.root, realPath(directory)).replaceAll(sep, '/') || '.';

  async function rootAmong(candidates: readonly Manifest[], around: Site): Promise<App | undefined> {
    for (const declaration of candidates) {
      const [declared, kind] = [
        declaredApp(declaration, app, entry),
        declaringKindOf(idOf(declaration.object)),
      ];
      if (
        declared &&
        kind &&
        (await (await gitOpsDeployerOf(kind.deployer)).deploysPath(declaration.object, path, around))
      )
        return {
          ...declared,
          input: { ...app.input, files: [directory ?? path], kustomization: undefined, chart: undefined },
          root: declaration.object,
        };
    }
    return undefined;
  }

  const read = await orUserError(renderApp(app, site));
  const namespace = app.destination.namespace ?? (await site.namespace());
  const manifests =
    read instanceof UserError ? [] : read.manifests.map((manifest) => placed(manifest, namespace));
  const own = catalogOf(manifests);
  const inInput = await rootAmong(manifests, {
    ...site,
    find: async (id) => (own.get(id) ? foundOrAbsent(own.get(id)) : site.find(id)),
  });
  if (inInput) return inInput;
  const live = await Promise.all(
    DECLARING_KINDS.map(async (kind) => foundValue(await site.live.list(kind, '')) ?? []),
  );
  return (await rootAmong(live.flat().map(asManifest), site)) ?? app;
}
