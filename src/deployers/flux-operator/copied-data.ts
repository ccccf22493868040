// The annotations with which a ResourceSet's object takes data from a ConfigMap or a Secret.
// Written from the documented behaviour of the ResourceSet API, as of flux-operator 0.58.
import { indexBy } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { describeId, idOf, isKind, keyOf, named, type ObjectId } from '../../model/identity.ts';
import { canonicalJson } from '../../model/json-text.ts';
import {
  isEqual,
  type JsonObject,
  leavesIn,
  mapValues,
  recordAt,
  setAt,
  valueAt,
  without,
} from '../../model/json.ts';
import { CONFIG_MAP, SECRET } from '../../model/kinds.ts';
import { type Found, foundOrAbsent, foundValue } from '../../model/lookup.ts';
import { annotationOf, type KubeObject, type Manifest } from '../../model/object.ts';
import { withoutStringData } from '../../objects/secrets/secret-values.ts';
import { isStandInText, Variant } from '../../renderers/variants.ts';
import type { ResolveContext } from '../deployer.ts';
import { hasUnknownData } from '../flux/references.ts';
import { OPERATOR_PREFIX } from './kinds.ts';

export type SetObject = Pick<Manifest, 'object' | 'unknownFields' | 'unverifiedReason'>;

const [COPY_FROM, CHECKSUM_FROM, CHECKSUM, KUBECONFIG_FROM] = [
  'copyFrom',
  'checksumFrom',
  'checksum',
  'convertKubeConfigFrom',
].map((name) => OPERATOR_PREFIX + name) as [string, string, string, string];

const dataIn = (object: KubeObject | undefined): JsonObject => {
  const { data, binaryData } = object ? withoutStringData(object) : ({} as JsonObject);
  return without({ data, binaryData });
};

const withUnknownData = (object: KubeObject, unverifiedReason: string): SetObject => ({
  object: { ...object, data: {} },
  unknownFields: [['data']],
  unverifiedReason,
});

type Finder = (id: ObjectId) => Promise<Found<KubeObject>>;

async function withCopiedData(object: KubeObject, find: Finder, variant: Variant): Promise<SetObject> {
  const [own, written] = [idOf(object), annotationOf(object, COPY_FROM)];
  if (!isKind(own, CONFIG_MAP) && !isKind(own, SECRET)) return { object };
  if (annotationOf(object, KUBECONFIG_FROM))
    return withUnknownData(object, 'The operator takes its data from a kubeconfig in the cluster.');
  if (!written) return { object };
  const [namespace, name, more] = written.split('/');
  if (!namespace || !name || more !== undefined)
    throw new UserError(`${describeId(own)}: ${COPY_FROM} must be NAMESPACE/NAME. Fix it.`);
  const id = named(own, namespace, name);
  const found = await find(id);
  if (found.state === 'absent')
    throw new UserError(`${describeId(own)} is copied from ${describeId(id)}, which does not exist. Add it.`);
  if (found.state === 'unknown')
    return withUnknownData(object, `${describeId(id)} is not known (${found.why}); --assume supplies it.`);
  if (isKind(own, CONFIG_MAP)) return { object: { ...object, ...dataIn(found.value) } };
  const data = mapValues(recordAt(dataIn(found.value), 'data'), (value) =>
    isStandInText(value) ? value : variant.secret(Buffer.from(String(value), 'base64')).toString('base64'),
  );
  return { object: without({ ...object, type: object.type ?? found.value.type, data }) as KubeObject };
}

/** We do not know the operator's hash. So it is the live one while the data stays the same, and else a stand-in. */
async function withChecksums(
  given: SetObject,
  find: Finder,
  { live, variant }: ResolveContext,
): Promise<SetObject> {
  let { object } = given;
  for (const [list, place] of leavesIn(given.object)) {
    if (place.at(-1) !== CHECKSUM_FROM || place.at(-2) !== 'annotations') continue;
    const ids = String(list)
      .split(',')
      .map((entry) => entry.trim().split('/'))
      .map(([kind = '', namespace = '', name = '']) => ({ group: '', kind, namespace, name }));
    if (ids.some((id) => !id.name || !id.namespace || !(isKind(id, CONFIG_MAP) || isKind(id, SECRET))))
      throw new UserError(
        `${describeId(idOf(object))}: ${CHECKSUM_FROM} must list ConfigMaps and Secrets as KIND/NAMESPACE/NAME. Fix it.`,
      );
    const dataBy = (read: Finder): Promise<JsonObject[]> =>
      Promise.all(ids.map(async (id) => dataIn(foundValue(await read(id)))));
    const [wanted, current, deployed] = await Promise.all([
      dataBy(find),
      dataBy((id) => live.get(id)),
      live.get(idOf(object)).then(foundValue),
    ]);
    const target = [...place.slice(0, -1), CHECKSUM];
    const isSame = valueAt(deployed, place) === list && isEqual(wanted, current);
    const kept = isSame ? valueAt(deployed, target) : undefined;
    object = setAt(object, target, kept ?? variant.later(canonicalJson([list, wanted])));
  }
  return { ...given, object };
}

export async function withReferencedData(
  objects: readonly KubeObject[],
  context: ResolveContext,
): Promise<SetObject[]> {
  const finderAmong = (own: readonly KubeObject[]): Finder => {
    const byKey = indexBy(own, (object) => keyOf(idOf(object)));
    return async (id) => {
      if (byKey.has(keyOf(id))) return foundOrAbsent(byKey.get(keyOf(id)));
      const found = await context.find(id);
      if (found.state !== 'found') return found;
      return hasUnknownData(found.value)
        ? { state: 'unknown', why: 'its data is copied from elsewhere' }
        : foundOrAbsent(context.variant.read(found.value));
    };
  };
  const findWritten = finderAmong(objects.filter((object) => !annotationOf(object, COPY_FROM)));
  const copied = await Promise.all(
    objects.map((object) => withCopiedData(object, findWritten, context.variant)),
  );
  const findCopied = finderAmong(copied.map(({ object }) => object));
  return Promise.all(copied.map((each) => withChecksums(each, findCopied, context)));
}
