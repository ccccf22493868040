import { deletesObject } from '../../model/action.ts';
import { kindDefinedBy } from '../../model/crd.ts';
import { finding } from '../../model/finding.ts';
import { describeId, idOf, isKind, qualifiedName } from '../../model/identity.ts';
import { listAt } from '../../model/json.ts';
import { CRD, NAMESPACE } from '../../model/kinds.ts';
import { foundValue } from '../../model/lookup.ts';
import { ID_LABEL, type KubeObject, labelOf } from '../../model/object.ts';
import { count, enumerate } from '../../model/words.ts';
import { isEverywhere } from './pending.ts';
import type { FindingRule, World } from './world.ts';

/** Objects that a controller or deployer makes, such as pods and Endpoints. Listing them would bury those that people made. */
function isByproduct(object: KubeObject, { inventories }: World): boolean {
  const id = idOf(object);
  const isInventory =
    labelOf(object, ID_LABEL) !== undefined &&
    inventories.some((inventory) => qualifiedName(inventory) === qualifiedName(id));
  return (
    isEverywhere(id) ||
    isInventory ||
    id.kind === 'Endpoints' ||
    listAt(object, 'metadata', 'ownerReferences').length > 0
  );
}

export const cascade: FindingRule = async (action, world) => {
  const { id, live } = action;
  const isNamespace = isKind(id, NAMESPACE);
  if (!deletesObject(action) || !live || !(isNamespace || isKind(id, CRD))) return [];
  const kinds = isNamespace
    ? world.now.namespacedKinds.filter(({ kind }) => kind !== 'Event')
    : [kindDefinedBy(live)];
  const lists = await Promise.all(
    kinds.map(async (kind) => ({
      kind,
      found: await world.now.list(kind, isNamespace ? id.name : '', { metadataOnly: true }),
    })),
  );
  const bystanders = lists
    .flatMap(({ found }) => foundValue(found) ?? [])
    .filter((object) => !world.actionFor(idOf(object)) && !(isNamespace && isByproduct(object, world)));
  const unlisted = lists.filter(({ found }) => found.state === 'unknown').map(({ kind }) => kind.kind);
  const sentences = [
    bystanders.length > 0 &&
      `Deleting it also deletes ${count(bystanders.length, 'object')} outside this plan: ${enumerate(
        bystanders.map((object) => describeId(idOf(object))),
        10,
      )}.`,
    unlisted.length > 0 &&
      `It takes with it any ${enumerate(unlisted, 3)} objects, which could not be listed.`,
    !world.hasLiveObjects && 'In the live cluster it takes with it objects that a sandbox cannot see.',
  ].filter(Boolean);
  return sentences.length > 0 ? [finding('cascade', sentences.join(' '))] : [];
};
