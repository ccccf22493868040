// What the Flux and Argo CD objects in a file say about this repository's directories, as far as their text tells.
import { APPLICATION, APPLICATION_SET } from '../../deployers/argo-cd/kinds.ts';
import { fluxInstanceInValues, fluxInstancesAmong } from '../../deployers/flux-operator/instance.ts';
import { unique } from '../../model/collections.ts';
import { asManifest, isKind, keyOf, splitApiVersion } from '../../model/identity.ts';
import { at, type JsonObject, listAt, recordAt, textAt } from '../../model/json.ts';
import { FLUX_KUSTOMIZATION } from '../../model/kinds.ts';
import { isKubeObject } from '../../model/object.ts';
import { fromTop } from '../../sources/tree.ts';
import { canonicalUrl } from '../../sources/url.ts';

/** A directory that a declaration deploys, and the source that it takes it from. */
export interface DeclaredPath {
  readonly tool: 'flux' | 'argo-cd';
  /** The declaration's kind and name. */
  readonly name: string;
  /** As in `SourcePath.source`. */
  readonly source: string;
  readonly url?: string;
  readonly path: string;
  /** Manifests in subdirectories are deployed too. */
  readonly isRecursive: boolean;
}

const ARGO_APP = /^(?:\{.*)?["']?kind["']?: *["']?Application(?:Set)?\b/m;
const FLUX_APP =
  /^(?:\{.*)?["']?apiVersion["']?: *["']?(?:kustomize\.toolkit\.fluxcd\.io|fluxcd\.controlplane\.io)\//m;

/** Undefined if the text declares no app that deploys a directory. */
export const toolDeclaredIn = (text: string): DeclaredPath['tool'] | undefined =>
  FLUX_APP.test(text) ? 'flux' : text.includes('argoproj.io/') && ARGO_APP.test(text) ? 'argo-cd' : undefined;

const PLACEHOLDER = /\{\{.*?\}\}|\$\{[^}\n]*\}|<<.*?>>/g;

export const FLUX_NAMESPACE = 'flux-system';

function pathsOfKustomization(object: JsonObject): DeclaredPath[] {
  const reference = recordAt(object, 'spec', 'sourceRef');
  const source = keyOf({
    group: 'source.toolkit.fluxcd.io',
    kind: textAt(reference, 'kind') ?? '',
    namespace: textAt(reference, 'namespace') ?? textAt(object, 'metadata', 'namespace') ?? FLUX_NAMESPACE,
    name: textAt(reference, 'name') ?? '',
  });
  const path = textAt(object, 'spec', 'path');
  // A patch has only some of the fields, and what it leaves out is not the default.
  if (path === undefined && !reference.name) return [];
  const name = `Kustomization/${textAt(object, 'metadata', 'name')}`;
  return [{ tool: 'flux', name, source, path: fromTop(path ?? ''), isRecursive: true }];
}

function pathsOfApplication(object: JsonObject): DeclaredPath[] {
  const spec = recordAt(
    object.kind === APPLICATION_SET.kind ? at(object, 'spec', 'template') : object,
    'spec',
  );
  return [spec.source, ...listAt(spec, 'sources')].flatMap((source): DeclaredPath[] => {
    const [url, path] = [textAt(source, 'repoURL'), textAt(source, 'path')];
    if (url === undefined || path === undefined) return [];
    const name = `${String(object.kind)}/${textAt(object, 'metadata', 'name')}`;
    const isRecursive = at(source, 'directory', 'recurse') === true;
    return [{ tool: 'argo-cd', name, source: canonicalUrl(url), url, path: fromTop(path), isRecursive }];
  });
}

/** Only paths that are written out, with no variable or template in them. */
export function declaredPathsIn(objects: readonly JsonObject[]): DeclaredPath[] {
  return objects
    .flatMap((object) => {
      const kind = { group: splitApiVersion(String(object.apiVersion)).group, kind: String(object.kind) };
      if (isKind(kind, FLUX_KUSTOMIZATION)) return pathsOfKustomization(object);
      return isKind(kind, APPLICATION) || isKind(kind, APPLICATION_SET) ? pathsOfApplication(object) : [];
    })
    .filter(({ path }) => path.search(PLACEHOLDER) < 0);
}

/** The directory that a FluxInstance syncs. The instance may be only the values of its chart. */
export function syncedPathsIn(objects: readonly JsonObject[]): DeclaredPath[] {
  const installations = [
    ...fluxInstancesAmong(objects.filter(isKubeObject).map(asManifest)),
    ...objects.flatMap((values) => fluxInstanceInValues(values, { file: 'values.yaml', line: 1 }) ?? []),
  ];
  return installations.flatMap(({ sync }) =>
    sync
      ? declaredPathsIn([sync.kustomization.object]).map((each) => ({
          ...each,
          url: textAt(sync.source.object, 'spec', 'url'),
        }))
      : [],
  );
}

const PATH_VALUE = /\b(?:\w*(?:path|dir|directory|root)|chart|value)["']?:[ \t]+["']?([\w.*/@-]+)/gi;

/**
 * Whatever reads like a path from the top of a repository, with `*` for each variable. It is taken from the text, since a
 * template does not parse and a patch can put a path anywhere. A pattern that starts with `*` could be anything, and is left out.
 */
export const pathPatternsIn = (text: string): string[] =>
  unique(
    [...text.replace(PLACEHOLDER, '*').matchAll(PATH_VALUE)].map(([, path = '']) => fromTop(path)),
  ).filter((pattern) => pattern !== '.' && !pattern.startsWith('*'));
