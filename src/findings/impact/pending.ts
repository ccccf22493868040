// What is not there yet, but will be made by a controller.
import { groupByEach, oncePer } from '../../model/collections.ts';
import { type GroupKind, isKind, type ObjectId } from '../../model/identity.ts';
import { listAt, textAt } from '../../model/json.ts';
import {
  CONFIG_MAP,
  INGRESS,
  PV,
  PVC,
  SECRET,
  SERVICE,
  SERVICE_ACCOUNT,
  STATEFUL_SET,
  STORAGE_CLASS,
} from '../../model/kinds.ts';
import { foundValue, type Lookup } from '../../model/lookup.ts';
import { annotationOf, type KubeObject } from '../../model/object.ts';
import { claimStemsOf, makesClaim, stemOfClaim } from '../../objects/references/references.ts';

/** The makers in a list that name an object, by that object's name. */
type Index = (makers: readonly KubeObject[]) => ReadonlyMap<string, readonly KubeObject[]>;

const naming = (namesOf: (maker: KubeObject) => readonly (string | undefined)[]): Index =>
  oncePer((makers) => groupByEach(makers, (maker) => namesOf(maker).flatMap((name) => name ?? [])));

const secretNamesAt = (maker: KubeObject, list: string): (string | undefined)[] =>
  listAt(maker, 'spec', list).map((entry) => textAt(entry, 'secretName'));

const MAKERS: readonly (readonly [makes: GroupKind, by: GroupKind, index: Index])[] = [
  [PVC, STATEFUL_SET, naming(claimStemsOf)],
  [
    SECRET,
    { group: 'cert-manager.io', kind: 'Certificate' },
    naming((maker) => [textAt(maker, 'spec', 'secretName')]),
  ],
  [
    SECRET,
    { group: 'external-secrets.io', kind: 'ExternalSecret' },
    naming((maker) => [textAt(maker, 'spec', 'target', 'name') ?? maker.metadata.name]),
  ],
  [SECRET, { group: 'bitnami.com', kind: 'SealedSecret' }, naming((maker) => [maker.metadata.name])],
  [
    SECRET,
    { group: 'secrets-store.csi.x-k8s.io', kind: 'SecretProviderClass' },
    naming((maker) => secretNamesAt(maker, 'secretObjects')),
  ],
  [
    SECRET,
    SERVICE,
    naming((maker) => [annotationOf(maker, 'service.beta.openshift.io/serving-cert-secret-name')]),
  ],
  [
    SECRET,
    INGRESS,
    naming((maker) =>
      ['cert-manager.io/issuer', 'cert-manager.io/cluster-issuer', 'kubernetes.io/tls-acme'].some((key) =>
        annotationOf(maker, key),
      )
        ? secretNamesAt(maker, 'tls')
        : [],
    ),
  ],
  // A class name also pairs claims with volumes made by hand, and then needs no StorageClass.
  [STORAGE_CLASS, PV, naming((maker) => [textAt(maker, 'spec', 'storageClassName')])],
];

/** The cluster puts these in every namespace, and puts them back. */
export const isEverywhere = (id: ObjectId): boolean =>
  (isKind(id, SERVICE_ACCOUNT) && id.name === 'default') ||
  (isKind(id, CONFIG_MAP) && id.name === 'kube-root-ca.crt');

/** Also true if a custom kind that could make it cannot be read: then it is not known to be missing. */
export async function mayArrive(
  id: ObjectId,
  { now, after }: Record<'now' | 'after', Pick<Lookup, 'list'>>,
): Promise<boolean> {
  const answers = MAKERS.filter(([makes]) => isKind(id, makes)).map(async ([, by, index]) => {
    const makers = index(foundValue(await after.list(by, id.namespace)) ?? []);
    return (
      (isKind(id, PVC)
        ? makers.get(stemOfClaim(id.name))?.some((maker) => makesClaim(maker, id.name))
        : makers.has(id.name)) ||
      (!isKind(by, SERVICE) && !isKind(by, INGRESS) && (await now.list(by, id.namespace)).state === 'unknown')
    );
  });
  return (await Promise.all(answers)).includes(true);
}
