// What is not there yet, but will be made by a controller.
import { type GroupKind, isKind, type ObjectId } from '../model/identity.ts';
import { at, listAt, textAt } from '../model/json.ts';
import {
  CLAIM,
  CONFIG_MAP,
  INGRESS,
  SECRET,
  SERVICE,
  SERVICE_ACCOUNT,
  STATEFUL_SET,
  STORAGE_CLASS,
  VOLUME,
} from '../model/kinds.ts';
import { foundValue } from '../model/lookup.ts';
import { annotationOf, type KubeObject } from '../model/object.ts';
import { makesClaim } from '../references/references.ts';
import type { World } from './world.ts';

type Maker = readonly [
  makes: GroupKind,
  by: GroupKind,
  isMaking: (maker: KubeObject, name: string) => boolean,
];

const MAKERS: readonly Maker[] = [
  [CLAIM, STATEFUL_SET, makesClaim],
  [
    SECRET,
    { group: 'cert-manager.io', kind: 'Certificate' },
    (maker, name) => textAt(maker, 'spec', 'secretName') === name,
  ],
  [
    SECRET,
    { group: 'external-secrets.io', kind: 'ExternalSecret' },
    (maker, name) => (textAt(maker, 'spec', 'target', 'name') ?? maker.metadata.name) === name,
  ],
  [SECRET, { group: 'bitnami.com', kind: 'SealedSecret' }, (maker, name) => maker.metadata.name === name],
  [
    SECRET,
    { group: 'secrets-store.csi.x-k8s.io', kind: 'SecretProviderClass' },
    (maker, name) => listAt(maker, 'spec', 'secretObjects').some((entry) => at(entry, 'secretName') === name),
  ],
  [
    SECRET,
    SERVICE,
    (maker, name) => annotationOf(maker, 'service.beta.openshift.io/serving-cert-secret-name') === name,
  ],
  [
    SECRET,
    INGRESS,
    (maker, name) =>
      ['issuer', 'cluster-issuer'].some((key) => annotationOf(maker, `cert-manager.io/${key}`)) &&
      listAt(maker, 'spec', 'tls').some((entry) => at(entry, 'secretName') === name),
  ],
  // A class name also pairs claims with volumes made by hand, and then needs no StorageClass.
  [STORAGE_CLASS, VOLUME, (maker, name) => textAt(maker, 'spec', 'storageClassName') === name],
];

/** The cluster puts these in every namespace, and puts them back. */
export const isEverywhere = (id: ObjectId): boolean =>
  (isKind(id, SERVICE_ACCOUNT) && id.name === 'default') ||
  (isKind(id, CONFIG_MAP) && id.name === 'kube-root-ca.crt');

/** Also true if a custom kind that could make it cannot be read: then it is not known to be missing. */
export async function mayArrive(id: ObjectId, { now, after }: World): Promise<boolean> {
  const answers = MAKERS.filter(([makes]) => isKind(id, makes)).map(async ([, by, isMaking]) => {
    const makers = foundValue(await after.list(by, id.namespace)) ?? [];
    return (
      makers.some((maker) => isMaking(maker, id.name)) ||
      (!isKind(by, SERVICE) && !isKind(by, INGRESS) && (await now.list(by, id.namespace)).state === 'unknown')
    );
  });
  return (await Promise.all(answers)).includes(true);
}
