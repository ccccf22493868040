// An Application's sources, each with its files. Follows reposerver/repository/repository.go of Argo CD 3.4.3.
import { posix } from 'node:path';

import { UserError } from '../../model/errors.ts';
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
import { documentsIn } from '../../renderers/kustomize/paths.ts';
import type { ProgramSettings } from '../../renderers/program-settings.ts';
import { mappingOf, type SourceAccess } from '../../sources/access.ts';
import { checkoutOf, isOwnRepository } from '../../sources/checkouts.ts';
import type { GitRevision } from '../../sources/git.ts';
import { artifactInRegistry } from '../../sources/registry.ts';
import type { Checkout } from '../../sources/revision.ts';
import { fromTop, NO_FILES, subtree, type Tree } from '../../sources/tree.ts';
import { canonicalUrl } from '../../sources/url.ts';
import { isRange } from '../../sources/versions.ts';
import type { App, ResolveContext, SourcePath } from '../deployer.ts';
import type { ArgoSettings } from './settings.ts';

export interface OpenSource {
  /** With `.argocd-source*.yaml` laid over it. */
  readonly spec: JsonObject;
  /** Undefined for a chart from a chart repository. */
  readonly checkout?: Checkout;
  readonly tree: Tree;
  readonly directory: string;
  /** The files that were laid over `spec`. */
  readonly overrides: readonly Buffer[];
}

/** All that the rendering of one source may ask about its Application. */
export interface SourceContext extends ResolveContext {
  readonly declaration: Manifest;
  /** The declaration's object, as this variant has it. */
  readonly application: KubeObject;
  readonly settings: ArgoSettings;
  readonly programs?: ProgramSettings;
  /** The repository of the source with this `ref`. */
  treeOf(ref: string): Tree | undefined;
  /** Fills in `$ARGOCD_APP_…`. Any other variable becomes empty. */
  expand(text: string): string;
}

export function sourceSpecsOf(application: KubeObject): JsonObject[] {
  const spec = recordAt(application, 'spec');
  const dry = at(spec, 'sourceHydrator', 'drySource');
  const several = listAt(spec, 'sources');
  return (dry ? [dry] : several.length > 0 ? several : [spec.source ?? null]).filter(isRecord);
}

export const pathOfSource = (source: JsonObject): string => fromTop(textAt(source, 'path') ?? '');

export const isOwnUrl = async (url: string, { follow }: App, sources: SourceAccess): Promise<boolean> =>
  (await isOwnRepository(url, sources)) ||
  (follow?.ownSources.includes(canonicalUrl(url)) === true && !mappingOf(sources, url));

const revisionNamed = (name: string): GitRevision => (isRange(name) ? { range: name } : { name });

export async function pathInSource(
  url: string,
  revision: string,
  path: string,
  app: App,
  sources: SourceAccess,
): Promise<SourcePath> {
  const [isOwn, remotes] = await Promise.all([isOwnUrl(url, app, sources), sources.own.remotes()]);
  const isLikelyOwn = path !== '.' && remotes.length === 0;
  return {
    source: canonicalUrl(url),
    path,
    isOwn,
    isLikelyOwn,
    revision: app.isRoot ? undefined : revisionNamed(revision),
  };
}

const HELM_LAYER = 'application/vnd.cncf.helm.chart.content.v1.tar+gzip';

export async function checkoutFor(
  url: string,
  name: string,
  app: App,
  sources: SourceAccess,
): Promise<Checkout> {
  const revision = revisionNamed(name);
  const isOwn = await isOwnUrl(url, app, sources);
  const own = isOwn
    ? await sources.own.checkoutAt(app.isRoot || url.startsWith('oci://') ? undefined : revision)
    : undefined;
  if (own || !url.startsWith('oci://'))
    return own ?? checkoutOf(url, revision, sources, { submodules: true });
  const version = isRange(name)
    ? { range: name }
    : name.includes(':')
      ? { digest: name }
      : { tag: name || undefined };
  const artifact = await artifactInRegistry({ url, ...version }, sources);
  // A chart's archive has one directory at its top, which Argo CD drops.
  const [top] = artifact.layerType === HELM_LAYER ? artifact.files.list('.') : [];
  return top ? { ...artifact, files: subtree(artifact.files, top) } : artifact;
}

/** `local` is the directory of the input, if that stands for this source. */
export async function openSource(
  spec: JsonObject,
  instance: string,
  app: App,
  sources: SourceAccess,
  local?: Checkout & { readonly path: string },
): Promise<OpenSource> {
  // An `oci://` URL is the artifact itself, and `chart` then counts for nothing.
  if (spec.chart && !local && !textAt(spec, 'repoURL')?.startsWith('oci://'))
    return { spec, tree: NO_FILES, directory: '.', overrides: [] };
  const checkout =
    local ??
    (await checkoutFor(textAt(spec, 'repoURL') ?? '', String(spec.targetRevision ?? ''), app, sources));
  const [tree, directory] = [checkout.files, local?.path ?? pathOfSource(spec)];
  if (tree.typeOf(directory) !== 'directory')
    throw new UserError(
      `there is no directory ${tree.show(directory)}, so Argo CD fails and changes nothing. Fix the source's path.`,
    );
  // Argo CD Image Updater writes these files. They cannot change where the source is.
  const files = ['.argocd-source.yaml', `.argocd-source-${instance}.yaml`]
    .map((name) => posix.join(directory, name))
    .filter((path) => tree.typeOf(path) === 'file');
  const overrides = files.map((path) =>
    without(recordAt(documentsIn(tree, path)[0]?.value), 'repoURL', 'path', 'chart', 'targetRevision'),
  );
  const merged = overrides.length > 0 ? recordAt(withoutNulls(overrides.reduce(mergeDeep, spec))) : spec;
  return { spec: merged, checkout, tree, directory, overrides: files.map(tree.read) };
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
