// Finds the ConfigMap or ResourceGroup that holds an inventory, and settles its id.
import { createHash } from 'node:crypto';
import { type Address, addressOf } from '../paths.ts';
import type { Reader } from '../reader.ts';
import { required } from '../required.ts';
import { UserError } from '../../model/errors.ts';
import { isKind, qualifiedName, type Resource } from '../../model/identity.ts';
import { CONFIG_MAP } from '../../model/kinds.ts';
import { ID_LABEL, type KubeObject, labelOf } from '../../model/object.ts';
import type { InventoryInfo } from '../../model/plan.ts';
import { enumerate } from '../../model/words.ts';
import type { InventoryAddress } from './name.ts';

export interface InventoryObject {
  readonly info: InventoryInfo;
  /** Absent if it does not exist yet. */
  readonly live?: KubeObject;
}

export const newInventoryObject = ({
  type,
  namespace,
  name,
  template,
}: InventoryAddress): InventoryObject => ({
  info: { type, namespace, name, id: labelOf(template, ID_LABEL) ?? derivedId({ namespace, name }) },
});

/** The same for every run, so that one killed before it wrote the inventory still knows its own objects. */
export function derivedId({ namespace, name }: Address): string {
  const readable = `${namespace}.${name}`;
  return readable.length <= 63
    ? readable
    : `${readable.slice(0, 46)}_${createHash('sha256').update(readable).digest('hex').slice(0, 16)}`;
}

/** cli-utils finds an inventory by its id, so a template may have been renamed since it was first applied. */
async function findById(
  reader: Reader,
  resource: Resource,
  namespace: string,
  id: string,
): Promise<KubeObject | undefined> {
  const listed = await reader.list(resource, namespace, { labelSelector: `${ID_LABEL}=${id}` });
  if (!listed.ok && [403, 404].includes(listed.failure.status)) return undefined;
  const { items } = required(listed, `look for the inventory "${id}"`);
  if (items.length < 2) return items[0];
  throw new UserError(
    `several objects in ${namespace} have the inventory id "${id}": ${enumerate(items.map(({ metadata }) => metadata.name ?? ''))}. Keep one.`,
  );
}

export async function findInventoryObject(
  reader: Reader,
  resource: Resource,
  reference: InventoryAddress,
): Promise<InventoryObject> {
  const { type, namespace } = reference;
  const title = `${resource.kind} ${qualifiedName(reference)}`;
  const wantedId = labelOf(reference.template, ID_LABEL);
  const byName = required(await reader.get(resource, reference), `read the inventory ${title}`);
  // kpt goes by the name alone, so after a rename it starts an empty inventory.
  const live =
    byName ??
    (wantedId && isKind(resource, CONFIG_MAP)
      ? await findById(reader, resource, namespace, wantedId)
      : undefined);
  const liveId = labelOf(live, ID_LABEL);
  if (live && !liveId)
    throw new UserError(
      `${title} exists, but is no inventory: it has no label ${ID_LABEL}. Choose another name.`,
    );
  if (liveId && wantedId && liveId !== wantedId) {
    throw new UserError(
      `the inventory ${title} has the id "${liveId}", and the template has "${wantedId}". Fix the template's id or name.`,
    );
  }
  return live && liveId
    ? { info: { type, namespace, name: addressOf(live).name, id: liveId }, live }
    : newInventoryObject(reference);
}
