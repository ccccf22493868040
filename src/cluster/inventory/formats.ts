// The kinds of inventory that kubeplan can write.
import { UserError } from '../../model/errors.ts';
import { apiVersionOf, type ObjectId, qualifiedName } from '../../model/identity.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { at, type JsonObject, recordAt } from '../../model/json.ts';
import { ID_LABEL, type KubeObject } from '../../model/object.ts';
import type { InventoryInfo } from '../../model/plan.ts';
import { count } from '../../model/words.ts';
import { CONFIG_MAP_FORMAT } from './configmap.ts';
import type { InventoryFormat } from './format.ts';
import { RESOURCE_GROUP_FORMAT } from './resourcegroup.ts';

const FORMATS: Readonly<Record<string, InventoryFormat>> = {
  configmap: CONFIG_MAP_FORMAT,
  resourcegroup: RESOURCE_GROUP_FORMAT,
};

export const formatOf = (info: InventoryInfo): InventoryFormat | undefined => FORMATS[info.type];

/** The object of an inventory that does not exist yet. */
export const blankInventoryObject = (
  { resource }: InventoryFormat,
  { name, namespace, id }: InventoryInfo,
  template: JsonObject | undefined,
): KubeObject => ({
  apiVersion: apiVersionOf(resource),
  kind: resource.kind,
  metadata: {
    name,
    namespace,
    labels: { ...recordAt(template, 'labels'), [ID_LABEL]: id },
    annotations: at(template, 'annotations'),
  },
});

const MAX_BYTES = 2 ** 20;

/** Throws if the inventory could not hold these members: old and new are listed together during an apply. */
export function checkCapacity(
  info: InventoryInfo,
  inventoryObject: KubeObject | undefined,
  members: readonly ObjectId[],
): void {
  const format = formatOf(info);
  if (!format) return;
  const { metadata, status, ...content } = format.withMembers(
    inventoryObject ?? blankInventoryObject(format, info, undefined),
    members,
  );
  const bytes = stringifyJson(content).length;
  if (bytes <= MAX_BYTES) return;
  throw new UserError(
    `the inventory ${qualifiedName(info)} would need ${count(bytes, 'byte')} to list the old and new objects, and holds 1 MiB. Split the package, and give each part an inventory of its own.`,
  );
}
