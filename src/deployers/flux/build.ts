// What a Kustomization's spec does to the manifests before they are applied, and which of that is not modelled.

import { pathsWhere } from '../../diff/changes.ts';
import type { Notice } from '../../model/finding.ts';
import { type GroupKind, idOf, isKind, qualifiedName } from '../../model/identity.ts';
import { stringifyJson } from '../../model/json-text.ts';
import {
  at,
  type Json,
  type JsonObject,
  listAt,
  recordAt,
  setAt,
  type Step,
  textAt,
  valueAt,
  without,
} from '../../model/json.ts';
import {
  ADMISSION_GROUP,
  CRD,
  FLUX_KUSTOMIZATION,
  NAMESPACE,
  RBAC_GROUP,
  SERVICE,
  SERVICE_ACCOUNT,
} from '../../model/kinds.ts';
import {
  annotationOf,
  type KubeObject,
  labelOf,
  type Manifest,
  withMarks,
  withMetadata,
} from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import { isSecret, secretSpellings, withoutStringData } from '../../secrets/secret-values.ts';

/** A variable, or a value that SOPS has encrypted. */
export const FLUX_PLACEHOLDER = /\$\{|^ENC\[/;

const hasContent = (value: Json | undefined): boolean => Object.keys(value ?? {}).length > 0;
const RENAMERS = ['namePrefix', 'nameSuffix', 'components'];

/** Only a plain kind and name are compared. A pattern or a selector may match anything. */
function isTargeted(rule: Json, object: KubeObject): boolean {
  const patch = textAt(rule, 'patch') ?? '';
  if (!at(rule, 'target'))
    return patch === '' || (patch.includes(object.kind) && patch.includes(idOf(object).name));
  const fits = (key: string, actual: string): boolean => {
    const wanted = textAt(rule, 'target', key) ?? '';
    return !/^[\w-]+$/.test(wanted) || wanted === actual;
  };
  return fits('kind', object.kind) && fits('name', idOf(object).name);
}

/** The features of the spec that may alter this object. */
function unmodelled(spec: JsonObject, object: KubeObject): string[] {
  const text = stringifyJson(object);
  const substitute = `${FLUX_KUSTOMIZATION.group}/substitute`;
  const isExempt = [labelOf(object, substitute), annotationOf(object, substitute)].includes('disabled');
  return [
    ...RENAMERS.filter((key) => hasContent(spec[key])),
    ...['patches', 'patchesJson6902', 'patchesStrategicMerge', 'ignore'].filter((key) =>
      listAt(spec, key).some((rule) => isTargeted(rule, object)),
    ),
    ...(listAt(spec, 'images').some((image) => text.includes(`"image":"${textAt(image, 'name')}`))
      ? ['images']
      : []),
    ...(spec.postBuild && !isExempt && /\$[{$]/.test(text) ? ['postBuild substitutions'] : []),
    ...(object.sops ||
    (spec.decryption && isSecret(object) && secretSpellings([object]).some((value) => value.includes('ENC[')))
      ? ['SOPS decryption']
      : []),
  ];
}

/** As kustomize does it: also for a Namespace itself, and for references to the package's accounts and Services. */
function moved(object: KubeObject, namespace: string, all: readonly KubeObject[]): KubeObject {
  const id = idOf(object);
  if (isKind(id, NAMESPACE)) return withMetadata(object, { name: namespace });
  const isOurs = (kind: GroupKind, reference: Json | undefined): boolean =>
    all.some(
      (other) =>
        isKind(idOf(other), kind) &&
        other.metadata.name === textAt(reference, 'name') &&
        [undefined, other.metadata.namespace ?? 'default'].includes(textAt(reference, 'namespace')),
    );
  const places: Step[][] = [
    ['metadata'],
    ...(id.group === RBAC_GROUP ? listAt(object, 'subjects') : []).flatMap((subject, index) =>
      textAt(subject, 'name') === 'default' ||
      (textAt(subject, 'kind') === SERVICE_ACCOUNT.kind && isOurs(SERVICE_ACCOUNT, subject))
        ? [['subjects', index]]
        : [],
    ),
    ...(id.group === ADMISSION_GROUP ? listAt(object, 'webhooks') : []).flatMap((webhook, index) =>
      isOurs(SERVICE, at(webhook, 'clientConfig', 'service'))
        ? [['webhooks', index, 'clientConfig', 'service']]
        : [],
    ),
    ...(id.kind === 'APIService' ? [['spec', 'service']] : []),
    ...(isKind(id, CRD) ? [['spec', 'conversion', 'webhook', 'clientConfig', 'service']] : []),
  ];
  return places
    .filter((place) => valueAt(object, place))
    .reduce((result, place) => setAt(result, [...place, 'namespace'], namespace), object);
}

export function buildAsFlux(
  spec: JsonObject,
  written: readonly Manifest[],
): { manifests: Manifest[]; notices: Notice[] } {
  const namespace = textAt(spec, 'targetNamespace');
  const all = written.map(({ object }) => object);
  const features = new Set<string>();
  const manifests = written.map((manifest) => {
    const asUnverified = unmodelled(spec, manifest.object);
    for (const feature of asUnverified) features.add(feature);
    const placed = namespace ? moved(manifest.object, namespace, all) : manifest.object;
    const object = (['labels', 'annotations'] as const)
      .filter((map) => hasContent(at(spec, 'commonMetadata', map)))
      .reduce(
        (marked, map) => withMarks(marked, map, recordAt(spec, 'commonMetadata', map)),
        withoutStringData(without(placed, 'sops') as KubeObject),
      );
    const unverifiedReason =
      asUnverified.length > 0
        ? `Flux may alter it through ${enumerate(asUnverified)}, which kubeplan does not carry out.`
        : undefined;
    const unknownFields = unverifiedReason
      ? pathsWhere(object, (text) => FLUX_PLACEHOLDER.test(text))
      : undefined;
    return { ...manifest, object, unverifiedReason, unknownFields };
  });
  const message = `The Kustomization uses ${enumerate([...features])}, which kubeplan does not carry out. The objects concerned are marked as unverified.`;
  return { manifests, notices: features.size > 0 ? [{ code: 'not-modelled', message }] : [] };
}

export function unverifiedPrune(
  spec: JsonObject,
  manifests: readonly Manifest[],
  live: KubeObject,
): string | undefined {
  const isVariable = ({ object }: Manifest): boolean =>
    object.kind === live.kind && qualifiedName(idOf(object)).includes('${');
  const renames = listAt(spec, 'patches').some((rule) =>
    /metadata\/name|allowNameChange/.test(stringifyJson(rule)),
  );
  return renames ||
    RENAMERS.some((key) => hasContent(spec[key])) ||
    (spec.postBuild && manifests.some(isVariable))
    ? 'Flux may build this object from the manifests in a way that kubeplan does not carry out, and then keeps it.'
    : undefined;
}
