// Faults for which a deployer refuses the whole package, before it writes anything.
import { checkCapacity } from '../cluster/inventory/formats.ts';
import { UserError } from '../model/errors.ts';
import { describeId, keyOf } from '../model/identity.ts';
import { describeSource } from '../model/object.ts';
import type { AppContext } from './context.ts';
import { namespaceKey } from './dependencies.ts';
import type { DesiredObject } from './desired-objects.ts';

function refuseOtherNamespace(objects: readonly DesiredObject[], { namespace, options }: AppContext): void {
  const outside =
    options.enforceNamespace &&
    objects.find(({ id, resource }) => resource?.namespaced && id.namespace !== namespace);
  if (outside)
    throw new UserError(
      `${describeSource(outside.source)}: ${describeId(outside.id)} is not in the namespace "${namespace}" that -n gives. Leave out -n, or the manifest's namespace.`,
    );
}

/** The deployer could not create the inventory. The check is skipped for an identity that may not read namespaces. */
async function refuseMissingNamespace(
  selected: readonly DesiredObject[],
  { inventory, options, facts }: AppContext,
): Promise<void> {
  const namespace = inventory.object?.id.namespace;
  if (!namespace || inventory.object?.live || options.destroy) return;
  if (
    !selected.some(({ id }) => keyOf(id) === namespaceKey(namespace)) &&
    (await facts.namespace(namespace)) === 'absent'
  )
    throw new UserError(
      `the inventory's namespace "${namespace}" does not exist. Add it to the package, or create it first.`,
    );
}

/** `selected` are those of the `objects` that `-l` lets through. */
export async function refusePackage(
  objects: readonly DesiredObject[],
  selected: readonly DesiredObject[],
  context: AppContext,
): Promise<void> {
  const { info, object, members } = context.inventory;
  refuseOtherNamespace(objects, context);
  const clash = object && objects.find(({ id }) => keyOf(id) === keyOf(object.id));
  if (clash)
    throw new UserError(
      `${describeSource(clash.source)}: ${describeId(clash.id)} is also the inventory. Rename one of the two.`,
    );
  if (info) checkCapacity(info, object?.live, [...members, ...selected.map(({ id }) => id)]);
  await refuseMissingNamespace(selected, context);
}
