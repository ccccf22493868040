// A FluxInstance, and the objects that the Flux Operator makes of it. None of those is in git.
// Written from the documented behaviour of the FluxInstance API and the flux-instance chart, as of flux-operator 0.58.
import { indexBy } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { finding } from '../../model/finding.ts';
import { idOf, isKind, keyOf, named } from '../../model/identity.ts';
import {
  at,
  isRecord,
  type Json,
  type JsonObject,
  listAt,
  mergeDeep,
  recordAt,
  textAt,
  without,
} from '../../model/json.ts';
import { CONFIG_MAP, FLUX_HELM_RELEASE, FLUX_KUSTOMIZATION } from '../../model/kinds.ts';
import {
  describeSource,
  type KubeObject,
  type Manifest,
  type Metadata,
  type Source,
} from '../../model/object.ts';
import { parseDocuments } from '../../model/yaml/documents.ts';
import { FLUX_INSTANCE } from './kinds.ts';
import { withInstancePatches } from './patches.ts';

/** Each of these is `implied`, but for an instance that is written out. */
export interface Installation {
  readonly instance: Manifest;
  /** What `spec.sync` gives. A Kustomization that the patches break has that fault as its finding. */
  readonly sync?: { readonly kustomization: Manifest; readonly source: Manifest };
}

const CHART_DEFAULTS = {
  distribution: { version: '2.x' },
  sync: { kind: 'GitRepository', ref: 'refs/heads/main' },
};

/** The chart takes the instance's spec as the value `instance`. */
function instanceInValues(values: Json | undefined, namespace: string): KubeObject | undefined {
  const given = recordAt(values, 'instance');
  if (!textAt(given, 'sync', 'url') && !isRecord(given.distribution)) return undefined;
  return {
    apiVersion: `${FLUX_INSTANCE.group}/v1`,
    kind: FLUX_INSTANCE.kind,
    metadata: { name: 'flux', namespace },
    spec: mergeDeep(CHART_DEFAULTS, given),
  };
}

/** What cannot be parsed is for the release's own render to report. */
function valuesIn(text: string | undefined): JsonObject {
  try {
    return text?.includes('instance') ? recordAt(parseDocuments(text, 'values')[0]?.value) : {};
  } catch (error) {
    if (error instanceof UserError) return {};
    throw error;
  }
}

/** `configMapNamed` gives a ConfigMap of the object's own namespace. */
function instanceIn(
  object: KubeObject,
  configMapNamed: (name: string) => KubeObject | undefined,
): KubeObject | undefined {
  const id = idOf(object);
  if (isKind(id, FLUX_INSTANCE)) return object;
  if (!isKind(id, FLUX_HELM_RELEASE)) return undefined;
  const layers = listAt(object, 'spec', 'valuesFrom')
    .filter((reference) => at(reference, 'kind') === CONFIG_MAP.kind && !at(reference, 'targetPath'))
    .map((reference) => {
      const configMap = configMapNamed(textAt(reference, 'name') ?? '');
      return valuesIn(textAt(configMap, 'data', textAt(reference, 'valuesKey') || 'values.yaml'));
    });
  const values = [...layers, recordAt(object, 'spec', 'values')].reduce(mergeDeep);
  return instanceInValues(values, textAt(object, 'spec', 'targetNamespace') || id.namespace);
}

export const isMultitenant = (instance: KubeObject): boolean =>
  at(instance, 'spec', 'cluster', 'multitenant') === true;

function syncMetadataOf(instance: KubeObject): Metadata {
  const namespace = idOf(instance).namespace || 'flux-system';
  const annotations = {
    [`${FLUX_KUSTOMIZATION.group}/ssa`]: 'Ignore',
    [`${FLUX_KUSTOMIZATION.group}/prune`]: 'Disabled',
  };
  return { name: textAt(instance, 'spec', 'sync', 'name') || namespace, namespace, annotations };
}

function sourceOf(instance: KubeObject): KubeObject {
  const { kind, url, ref, interval = '1m', provider, pullSecret } = recordAt(instance, 'spec', 'sync');
  const address =
    kind === 'Bucket'
      ? { endpoint: url, bucketName: ref }
      : { url, ref: kind === 'OCIRepository' ? { tag: ref } : { name: ref } };
  return {
    apiVersion: 'source.toolkit.fluxcd.io/v1',
    kind: String(kind),
    metadata: syncMetadataOf(instance),
    spec: without({
      ...address,
      interval,
      provider,
      secretRef: pullSecret ? { name: pullSecret } : undefined,
    }),
  };
}

function kustomizationOf(instance: KubeObject): KubeObject {
  const [metadata, { kind, path }] = [syncMetadataOf(instance), recordAt(instance, 'spec', 'sync')];
  const serviceAccountName = isMultitenant(instance) ? 'kustomize-controller' : undefined;
  const sourceRef = { kind, name: metadata.name };
  return {
    apiVersion: `${FLUX_KUSTOMIZATION.group}/v1`,
    kind: FLUX_KUSTOMIZATION.kind,
    metadata,
    spec: without({ interval: '10m0s', path, prune: true, sourceRef, serviceAccountName }),
  };
}

/** Each variant of the instance gives that variant of the object, so that unknown and secret values stay marked. */
function madeFrom(instance: Manifest, make: (instance: KubeObject) => KubeObject): Manifest | undefined {
  const patched = (spec: KubeObject | undefined): KubeObject | undefined =>
    spec && withInstancePatches(make(spec), spec);
  const { source, variants, unverifiedReason, hiddenFields } = instance;
  try {
    const object = patched(instance.object);
    const others = variants && { other: patched(variants.other), decoy: patched(variants.decoy) };
    return (
      object && { object, source, implied: 'if-absent', variants: others, unverifiedReason, hiddenFields }
    );
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const findings = [finding('unverified', `${describeSource(source)}: ${error.message}`)];
    return { object: make(instance.object), source, implied: 'if-absent', findings };
  }
}

function installationOf(instance: Manifest): Installation {
  if (!textAt(instance.object, 'spec', 'sync', 'url')) return { instance };
  const [kustomization, source] = [madeFrom(instance, kustomizationOf), madeFrom(instance, sourceOf)];
  if (!kustomization || !source) return { instance };
  const findings = kustomization.findings ?? source.findings;
  return { instance, sync: { kustomization: { ...kustomization, findings }, source } };
}

/** The FluxInstances among these manifests, also those that are only the values of a HelmRelease. */
export function fluxInstancesAmong(manifests: readonly Manifest[]): Installation[] {
  const byKey = indexBy(manifests, ({ object }) => keyOf(idOf(object)));
  return manifests.flatMap((manifest) => {
    const read = [manifest];
    const instanceAs = (variant?: 'other' | 'decoy'): KubeObject | undefined => {
      const objectOf = ({ object, variants }: Manifest): KubeObject =>
        (variant && variants?.[variant]) ?? object;
      return instanceIn(objectOf(manifest), (name) => {
        const found = byKey.get(keyOf(named(CONFIG_MAP, idOf(manifest.object).namespace, name)));
        if (found) read.push(found);
        return found && objectOf(found);
      });
    };
    const object = instanceAs();
    if (!object) return [];
    if (object === manifest.object) return installationOf(manifest);
    const varied = (variant: 'other' | 'decoy'): KubeObject | undefined =>
      read.some(({ variants }) => variants?.[variant]) ? instanceAs(variant) : undefined;
    return installationOf({
      ...Object.assign({}, ...read.toReversed()),
      object,
      implied: 'if-absent',
      findings: undefined,
      variants: { other: varied('other'), decoy: varied('decoy') },
    } as Manifest);
  });
}

/** For the content of a values file of the flux-instance chart. */
export function fluxInstanceInValues(
  values: Json,
  source: Source,
  namespace = 'flux-system',
): Installation | undefined {
  const object = instanceInValues(values, namespace);
  return object && installationOf({ object, source, implied: 'if-absent' });
}

/** The objects that will be in the cluster because of the instances among these manifests. */
export const impliedByInstances = (manifests: readonly Manifest[]): Manifest[] =>
  fluxInstancesAmong(manifests)
    .flatMap(({ instance, sync }) => [instance, ...(sync ? [sync.source, sync.kustomization] : [])])
    .filter(({ implied }) => implied);
