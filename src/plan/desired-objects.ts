// Turns manifests into desired objects: each with its identity, its namespace filled in and its resource found.
import { Mapper, type Mapping } from '../cluster/mapper.ts';
import { isPathSegment } from '../cluster/paths.ts';
import { errorResult, type Failed } from '../model/action.ts';
import { indexBy, remember } from '../model/collections.ts';
import { kindDefinedBy, resourceDefinedBy, servedVersion } from '../model/crd.ts';
import { UserError } from '../model/errors.ts';
import { finding, type Finding } from '../model/finding.ts';
import {
  apiVersionOf,
  describeId,
  idOf,
  isKind,
  keyOf,
  kindKey,
  type ObjectId,
  type Resource,
  splitApiVersion,
} from '../model/identity.ts';
import { isEqual, without } from '../model/json.ts';
import { CRD } from '../model/kinds.ts';
import { describeSource, type KubeObject, type Manifest } from '../model/object.ts';
import { enumerate } from '../model/words.ts';
import { BOOKKEEPING } from '../objects/diff/normalise.ts';
import { awaitsCrd, type Package } from './rules.ts';

export interface DesiredObject extends Manifest {
  readonly id: ObjectId;
  readonly version: string;
  /** Where it is applied. The cluster may not serve this yet, if its CRD is in the package. */
  readonly resource?: Resource;
  /** Where the live object can be read today. */
  readonly servedAs?: Resource;
  /** The package's CRD for this kind. */
  readonly crd?: ObjectId;
  /** What is wrong with it, as far as that is known without the object's own requests. */
  readonly problem?: Failed;
  readonly findings: readonly Finding[];
}

const EXPORTED = [...BOOKKEEPING, 'deletionTimestamp', 'deletionGracePeriodSeconds'];

export function unknownKind({ apiVersion, kind }: KubeObject, servedAs: Resource | undefined): Failed {
  const advice = servedAs
    ? `It serves ${kind} as ${apiVersionOf(servedAs)}: change the apiVersion.`
    : 'Check the spelling, or add its CRD to the package.';
  return errorResult('unknown-kind', `The cluster does not serve ${kind} in ${apiVersion}. ${advice}`);
}

function nameProblem({ metadata }: KubeObject): Failed | undefined {
  if (!metadata.name)
    return errorResult(
      'invalid',
      'It has generateName and no name, and only a named object can be applied. Set metadata.name.',
    );
  const bad = (['name', 'namespace'] as const).find((field) => !isPathSegment(metadata[field] ?? ''));
  return (
    bad && errorResult('invalid', `metadata.${bad} may not be "." or "..", or hold "/" or "%". Rename it.`)
  );
}

const exportedFinding = (fields: readonly string[]): Finding =>
  finding(
    'exported-metadata',
    `metadata.${enumerate(fields, 8)} came from a cluster and ${fields.length === 1 ? 'is' : 'are'} left out of the apply.`,
  );

function toDesiredObject(
  { object: written, ...manifest }: Manifest,
  mapping: Mapping,
  crd: KubeObject | undefined,
  isOwnCrd: boolean,
  { namespace: defaultNamespace, rules }: Package,
): DesiredObject {
  const { version } = splitApiVersion(written.apiVersion);
  const servedAs =
    mapping.state === 'served'
      ? mapping.resource
      : mapping.state === 'unknown'
        ? mapping.servedAs
        : undefined;
  const arriving = crd && servedVersion(crd, version) ? resourceDefinedBy(crd, version) : undefined;
  const resource = mapping.state === 'served' ? mapping.resource : arriving;
  const scope = (resource ?? servedAs)?.namespaced;
  const namespace =
    scope === undefined
      ? written.metadata.namespace
      : scope
        ? written.metadata.namespace || defaultNamespace
        : undefined;
  const exported = EXPORTED.filter(
    (field) => !rules.traits.sendsBookkeeping && (written.metadata[field] ?? null) !== null,
  );
  const object = {
    ...written,
    metadata: {
      ...without(
        written.metadata,
        'namespace',
        ...(rules.traits.sendsBookkeeping ? ['creationTimestamp'] : EXPORTED),
      ),
      ...(namespace && { namespace }),
    },
  };
  const kindProblem =
    mapping.state === 'unavailable'
      ? errorResult(
          'unavailable',
          `It cannot be planned: ${mapping.why}. Try again when that is back.`,
          'none',
        )
      : resource
        ? undefined
        : unknownKind(object, servedAs);
  const crdId = crd && idOf({ ...crd, metadata: { name: crd.metadata.name } });
  const orderProblem =
    crdId && isOwnCrd && mapping.state === 'unknown' && !awaitsCrd(rules, crdId)
      ? errorResult(
          'unknown-kind',
          `Its CRD comes in the same change, and ${rules.name} looks up every kind before it applies anything. Deploy the CRD first.`,
        )
      : undefined;
  const namespaceProblem =
    scope && !namespace
      ? errorResult('invalid', `It has no namespace, and ${rules.name} has no default. Give it one.`)
      : undefined;
  return {
    ...manifest,
    id: idOf(object),
    version,
    object,
    resource,
    servedAs,
    crd: crdId,
    problem: nameProblem(object) ?? kindProblem ?? orderProblem ?? namespaceProblem,
    findings: [...(manifest.findings ?? []), ...(exported.length > 0 ? [exportedFinding(exported)] : [])],
  };
}

/** One object given twice is harmless if both say the same. Otherwise it is not known which one is meant. */
function withoutRepeats(desiredObjects: readonly DesiredObject[]): DesiredObject[] {
  const firsts = new Map<string, DesiredObject>();
  return desiredObjects.filter((desiredObject) => {
    const first = remember(firsts, keyOf(desiredObject.id), () => desiredObject);
    if (first === desiredObject) return true;
    if (isEqual(first.object, desiredObject.object) || !desiredObject.object.metadata.name) return false;
    const places = `${describeSource(first.source)} and ${describeSource(desiredObject.source)}`;
    throw new UserError(
      `${describeId(desiredObject.id)} is given twice, with different content: ${places}. Keep one of the two.`,
    );
  });
}

/** By the kind that each defines. */
export const crdsAmong = (manifests: readonly Manifest[]): Map<string, KubeObject> =>
  indexBy(
    manifests.map(({ object }) => object).filter((object) => isKind(idOf(object), CRD)),
    (crd) => kindKey(kindDefinedBy(crd)),
  );

/** `foreignCrd` gives the CRD that another app brings for a kind. */
export async function resolveDesiredObjects(
  given: Package,
  mapper: Mapper,
  foreignCrd?: (kind: string) => KubeObject | undefined,
): Promise<DesiredObject[]> {
  const { manifests } = given;
  const crds = crdsAmong(manifests);
  const mappings = new Map<string, Promise<Mapping>>();
  const desiredObjects = await Promise.all(
    manifests.map(async (manifest) => {
      const { apiVersion, kind } = manifest.object;
      const { group, version } = splitApiVersion(apiVersion);
      const mapping = await remember(mappings, `${apiVersion} ${kind}`, () =>
        mapper.find({ group, kind }, version),
      );
      const key = kindKey({ group, kind });
      return toDesiredObject(manifest, mapping, crds.get(key) ?? foreignCrd?.(key), crds.has(key), given);
    }),
  );
  return withoutRepeats(desiredObjects);
}
