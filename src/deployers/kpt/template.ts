// Where a kpt package names its inventory: in a ResourceGroup, or in its Kptfile.
// Follows pkg/live/load.go of kpt 1.0.

import { dirname, join, resolve, sep } from 'node:path';
import type { InventoryName } from '../../cluster/inventory/name.ts';
import { UserError } from '../../model/errors.ts';
import { apiVersionOf, DNS_NAME, idOf, isKind } from '../../model/identity.ts';
import { isEmpty, recordAt, textAt, without } from '../../model/json.ts';
import { KPTFILE, RESOURCE_GROUP } from '../../model/kinds.ts';
import { describeSource, ID_LABEL, labelOf, LOCAL_CONFIG, type Manifest } from '../../model/object.ts';

/** These are never applied. A ResourceGroup with content and no id is someone else's object. */
export const isKpts = ({ object }: Manifest): boolean =>
  isKind(idOf(object), KPTFILE) ||
  (isKind(idOf(object), RESOURCE_GROUP) && (!object.spec || labelOf(object, ID_LABEL) !== undefined));

function isOfSubpackage(manifest: Manifest, kpts: readonly Manifest[]): boolean {
  const directoryOf = ({ source }: Manifest): string => join(resolve(dirname(source.file)), sep);
  const isWithin = (inner: Manifest, outer: Manifest): boolean =>
    directoryOf(inner).startsWith(directoryOf(outer));
  return kpts.some(
    (file) =>
      isKind(idOf(file.object), KPTFILE) &&
      isWithin(manifest, file) &&
      kpts.some((outer) => isWithin(file, outer) && !isWithin(outer, file)),
  );
}

/** `kpts` are all of kpt's own objects in the input. */
export function asKptTemplate(manifest: Manifest, kpts: readonly Manifest[]): InventoryName | undefined {
  const { object, source } = manifest;
  const [isKptfile, section] = [isKind(idOf(object), KPTFILE), recordAt(object, 'inventory')];
  if ((isKptfile && isEmpty(section)) || isOfSubpackage(manifest, kpts)) return undefined;
  const { name, namespace, labels, annotations } = isKptfile ? section : object.metadata;
  const id = isKptfile ? textAt(section, 'inventoryID') : labelOf(object, ID_LABEL);
  if (typeof name !== 'string' || !DNS_NAME.test(name))
    throw new UserError(`${describeSource(source)}: the inventory has no valid name. Run kpt live init.`);
  if (!id)
    throw new UserError(
      `${describeSource(source)}: the inventory has no id, so kpt refuses the package. Run kpt live init --force.`,
    );
  const kept = without(recordAt(annotations), LOCAL_CONFIG, ...FILE_ANNOTATIONS);
  const metadata = {
    name,
    labels: { ...recordAt(labels), [ID_LABEL]: id },
    annotations: isEmpty(kept) ? undefined : kept,
  };
  return {
    type: 'resourcegroup',
    namespace: namespace ? String(namespace) : undefined,
    name,
    template: { apiVersion: apiVersionOf(RESOURCE_GROUP), kind: RESOURCE_GROUP.kind, metadata },
  };
}

/** kpt's functions note in these where an object is kept. They are not sent. */
export const FILE_ANNOTATIONS = ['', 'internal.'].flatMap((prefix) =>
  ['path', 'index'].map((key) => `${prefix}config.kubernetes.io/${key}`),
);
