// What a Kustomization and a HelmRelease refer to: ConfigMaps and Secrets with variables or values, sources, and other apps.
// Follows api/v1 of kustomize-controller 1.8.5 and api/v2 of helm-controller 1.5.5.
import { describeId, idOf, isKind, named, type ObjectId } from '../../model/identity.ts';
import { at, entriesOf, isEqual, type Json, listAt, recordAt, textAt } from '../../model/json.ts';
import { CONFIG_MAP, SECRET } from '../../model/kinds.ts';
import type { Found } from '../../model/lookup.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import { withoutStringData } from '../../objects/secrets/secret-values.ts';
import type { Placement, ResolveContext } from '../deployer.ts';

/** What an entry of `substituteFrom` or `valuesFrom` leads to. */
export interface ReferencedData {
  readonly id: ObjectId;
  readonly isOptional: boolean;
  readonly state: Found<unknown>['state'];
  /** For one that is unknown, a sentence that says how to supply it. */
  readonly why?: string;
  /** A Secret's are in clear, and whoever uses one passes it through `variant.secret`. */
  readonly entries: ReadonlyMap<string, string>;
  /** The keys whose value only stands in for one that is not known, and so is no text to parse. */
  readonly standIns: ReadonlySet<string>;
}

export function dataOf(
  id: ObjectId,
  { object, unknownFields = [] }: Pick<Manifest, 'object' | 'unknownFields'>,
): Pick<ReferencedData, 'state' | 'entries' | 'standIns'> {
  const text = (value: Json): string =>
    isKind(id, SECRET) ? Buffer.from(String(value ?? ''), 'base64').toString() : String(value ?? '');
  return {
    state: 'found',
    entries: new Map(
      entriesOf(recordAt(withoutStringData(object), 'data')).map(([key, value]) => [key, text(value)]),
    ),
    standIns: new Set(unknownFields.map((place) => String(place.at(-1)))),
  };
}

/** Not even its keys are known, as when a ResourceSet copies it from an object that is out of sight. */
export const hasUnknownData = ({ unknownFields = [] }: Manifest): boolean =>
  unknownFields.some((place) => isEqual(place, ['data']));

export const readReferences = (
  references: readonly Json[],
  owner: KubeObject,
  { find, variant }: Pick<ResolveContext, 'find' | 'variant'>,
): Promise<ReferencedData[]> =>
  Promise.all(
    references.map(async (reference) => {
      const kind = textAt(reference, 'kind') === SECRET.kind ? SECRET : CONFIG_MAP;
      const id = named(kind, idOf(owner).namespace, textAt(reference, 'name') ?? '');
      const [given, isOptional] = [await find(id), at(reference, 'optional') === true];
      const found: Found<Manifest> =
        given.state === 'found' && hasUnknownData(given.value)
          ? { state: 'unknown', why: 'its data comes from elsewhere' }
          : given;
      if (found.state === 'found')
        return { id, isOptional, ...dataOf(id, { ...found.value, object: variant.read(found.value) }) };
      const why =
        found.state === 'unknown'
          ? `${describeId(id)} is not known (${found.why}); --assume supplies it.`
          : undefined;
      return { id, isOptional, state: found.state, why, entries: new Map(), standIns: new Set<string>() };
    }),
  );

const SOURCE_GROUP = 'source.toolkit.fluxcd.io';

/** The source that a reference names. Its namespace defaults to that of the object which has the reference. */
export const sourceIdOf = (owner: KubeObject, reference = at(owner, 'spec', 'sourceRef')): ObjectId => ({
  group: SOURCE_GROUP,
  kind: textAt(reference, 'kind') ?? '',
  namespace: textAt(reference, 'namespace') || idOf(owner).namespace,
  name: textAt(reference, 'name') ?? '',
});

/** What a Kustomization and a HelmRelease say alike about where they deploy, and after what. */
export function placementOf(declaration: KubeObject, namespace: string): Omit<Placement, 'paths'> {
  const id = idOf(declaration);
  const kubeConfig = ['secretRef', 'configMapRef']
    .map((key) => textAt(declaration, 'spec', 'kubeConfig', key, 'name'))
    .find(Boolean);
  return {
    destination: {
      namespace,
      cluster: kubeConfig ? { name: `the one in the kubeconfig ${id.namespace}/${kubeConfig}` } : undefined,
    },
    dependsOn: listAt(declaration, 'spec', 'dependsOn').map((each) => ({
      ...id,
      namespace: textAt(each, 'namespace') || id.namespace,
      name: textAt(each, 'name') ?? '',
    })),
  };
}
