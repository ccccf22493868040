// An Application's sources, each with its files.
import { posix } from 'node:path';

import { oncePer } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { idOf, isKind } from '../../model/identity.ts';
import {
  at,
  isRecord,
  type JsonObject,
  listAt,
  mergeDeep,
  recordAt,
  textAt,
  without,
} from '../../model/json.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import { withoutNulls } from '../../objects/ssa/last-applied.ts';
import { documentsIn } from '../../renderers/kustomize/gather.ts';
import { Variant } from '../../renderers/variants.ts';
import { type Checkout, mappingOf } from '../../sources/access.ts';
import { checkoutOf, isOwnRepository, ownCheckout } from '../../sources/checkouts.ts';
import { artifactInRegistry } from '../../sources/registry.ts';
import { directoryTree, type Files, filesTree, fromTop, type Tree } from '../../sources/tree.ts';
import { canonicalUrl } from '../../sources/url.ts';
import type { App, Site } from '../deployer.ts';
import { APPLICATION } from './kinds.ts';
import type { ArgoSettings } from './settings.ts';

export interface OpenSource {
  /** With `.argocd-source*.yaml` laid over it. */
  readonly spec: JsonObject;
  /** Undefined for a chart from a chart repository. */
  readonly checkout?: Checkout;
  readonly tree: Tree;
  readonly directory: string;
}

/** All that the rendering of one source may ask about its Application. */
export interface SourceContext {
  readonly declaration: Manifest;
  readonly settings: ArgoSettings;
  readonly site: Site;
  /** The repository of the source with this `ref`. */
  treeOf(ref: string): Tree | undefined;
  /** Fills in `$ARGOCD_APP_…`. Any other variable becomes empty. */
  expand(text: string): string;
}

/** What one tool makes of a source. */
export interface SourceRender {
  /** Equal ones give equal renders. */
  readonly texts: readonly string[];
  readonly files: Files;
  render(variant: Variant): Promise<readonly Manifest[]>;
}

export function sourceSpecsOf(application: KubeObject): JsonObject[] {
  const spec = recordAt(application, 'spec');
  const dry = at(spec, 'sourceHydrator', 'drySource');
  const several = listAt(spec, 'sources');
  return (dry ? [dry] : several.length > 0 ? several : [spec.source ?? null]).filter(isRecord);
}

export const pathOfSource = (source: JsonObject): string => fromTop(textAt(source, 'path') ?? '');

/** The root's own source is this repository, even in a clone that lacks that remote. */
async function isOwnUrl(url: string, { root }: Pick<App, 'root'>, { sources }: Site): Promise<boolean> {
  const roots = root && isKind(idOf(root), APPLICATION) ? sourceSpecsOf(root).filter(({ path }) => path) : [];
  const isRoots = roots.length === 1 && canonicalUrl(String(roots[0]?.repoURL)) === canonicalUrl(url);
  return (await isOwnRepository(url, sources)) || (isRoots && !mappingOf(sources, url));
}

export const treeOfCheckout = oncePer(({ root, show }: Checkout) => directoryTree(root, show));

export async function checkoutFor(url: string, name: string, app: App, site: Site): Promise<Checkout> {
  const isRange = /[*^~<>=]|^v?\d+(?:\.\d+)?\.x$/.test(name);
  if (url.startsWith('oci://'))
    return artifactInRegistry(
      {
        url,
        ...(isRange ? { range: name } : name.includes(':') ? { digest: name } : { tag: name || undefined }),
      },
      site.sources,
    );
  const revision = isRange ? { range: name } : { name };
  const own = (await isOwnUrl(url, app, site)) ? await ownCheckout(revision, site.sources) : undefined;
  return own ?? checkoutOf(url, revision, site.sources);
}

/** Argo CD Image Updater writes these files. They cannot change where the source is. */
function withOverrides(spec: JsonObject, tree: Tree, directory: string, instance: string): JsonObject {
  const overrides = ['.argocd-source.yaml', `.argocd-source-${instance}.yaml`]
    .map((name) => posix.join(directory, name))
    .filter((path) => tree.typeOf(path) === 'file')
    .map((path) =>
      without(recordAt(documentsIn(tree, path)[0]?.value), 'repoURL', 'path', 'chart', 'targetRevision'),
    );
  return overrides.length > 0 ? recordAt(withoutNulls(overrides.reduce(mergeDeep, spec))) : spec;
}

/** `local` is the directory of the input, if that stands for this source. */
export async function openSource(
  spec: JsonObject,
  instance: string,
  app: App,
  site: Site,
  local?: { checkout: Checkout; directory: string },
): Promise<OpenSource> {
  if (spec.chart && !local) return { spec, tree: filesTree(new Map(), String), directory: '.' };
  const checkout =
    local?.checkout ??
    (await checkoutFor(textAt(spec, 'repoURL') ?? '', String(spec.targetRevision ?? ''), app, site));
  const [tree, directory] = [treeOfCheckout(checkout), local?.directory ?? pathOfSource(spec)];
  if (tree.typeOf(directory) !== 'directory')
    throw new UserError(
      `there is no directory ${tree.show(directory)}, so Argo CD fails and changes nothing. Fix the source's path.`,
    );
  return { spec: withOverrides(spec, tree, directory, instance), checkout, tree, directory };
}

export function expanderFor(
  application: KubeObject,
  source: JsonObject,
  instance: string,
  revision: () => string,
): SourceContext['expand'] {
  const variables: Record<string, () => string | undefined> = {
    NAME: () => instance,
    NAMESPACE: () => textAt(application, 'spec', 'destination', 'namespace'),
    PROJECT_NAME: () => textAt(application, 'spec', 'project'),
    REVISION: revision,
    REVISION_SHORT: () => revision().slice(0, 7),
    REVISION_SHORT_8: () => revision().slice(0, 8),
    SOURCE_REPO_URL: () => textAt(source, 'repoURL'),
    SOURCE_PATH: () => textAt(source, 'path'),
    SOURCE_TARGET_REVISION: () => textAt(source, 'targetRevision'),
  };
  return (text) =>
    text.replace(/\$(?:\$|\{([^}]*)\}|(\d|[A-Za-z_]\w*))/g, (whole, braced?: string, bare?: string) =>
      whole === '$$'
        ? '$'
        : (variables[/^ARGOCD_APP_([A-Z_\d]+)$/.exec(braced ?? bare ?? '')?.[1] ?? '']?.() ?? ''),
    );
}
