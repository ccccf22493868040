// A kind that the server does not serve may still have objects: discovery can leave out a group, and a server that has
// just started serves its CRDs a moment later. Only the absence of whatever could define the kind proves that it has none.
import { kindDefinedBy, servedVersions } from '../model/crd.ts';
import { type GroupKind, isKind, kindKey } from '../model/identity.ts';
import { API_SERVICE, CRD, isBuiltInGroup } from '../model/kinds.ts';
import { type KubeObject, labelOf } from '../model/object.ts';
import { addressOf } from './paths.ts';
import type { Reader } from './reader.ts';

export type UnservedKind =
  /** Nothing defines it, so it has no objects. */
  | { readonly state: 'gone' }
  /** Something defines it, so it should be served again soon. */
  | { readonly state: 'unavailable'; readonly why: string }
  /** It may be gone for good, and that cannot be proven. */
  | { readonly state: 'unproven'; readonly why: string };

/** The server registers an APIService of its own for each CRD's group, and removes it only some time after the CRD. */
const mirrorsCrd = (service: KubeObject): boolean =>
  labelOf(service, 'kube-aggregator.kubernetes.io/automanaged') === 'true';

export async function explainUnserved(reader: Reader, kind: GroupKind): Promise<UnservedKind> {
  const unserved = `the cluster does not serve ${kindKey(kind)}`;
  if (isBuiltInGroup(kind.group))
    return { state: 'unproven', why: `${unserved}, and a built-in kind can come back with its objects` };
  const unreadable = (what: string): UnservedKind => ({
    state: 'unproven',
    why: `${unserved}, and the ${what} that could define it cannot be read`,
  });
  // A CRD is named PLURAL.GROUP, and an APIService VERSION.GROUP.
  const ofGroup = {
    metadataOnly: true,
    keep: ({ metadata }: KubeObject) => metadata.name?.replace(/^[^.]*\./, '') === kind.group,
  };
  const [crds, services] = await Promise.all([
    reader.list(CRD, '', ofGroup),
    reader.list(API_SERVICE, '', ofGroup),
  ]);
  if (!crds.ok) return unreadable('CRDs');
  for (const read of await Promise.all(crds.value.items.map((crd) => reader.get(CRD, addressOf(crd))))) {
    if (!read.ok) return unreadable('CRDs');
    if (read.value && isKind(kindDefinedBy(read.value), kind))
      return {
        state: servedVersions(read.value).length > 0 ? 'unavailable' : 'unproven',
        why: `${unserved}, although the CRD ${read.value.metadata.name} exists`,
      };
  }
  if (!services.ok) return unreadable('APIServices');
  const service = services.value.items.find((each) => !mirrorsCrd(each));
  return service
    ? { state: 'unproven', why: `${unserved}, although the APIService ${service.metadata.name} exists` }
    : { state: 'gone' };
}
