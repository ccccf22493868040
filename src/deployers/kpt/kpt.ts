// `kpt live apply --server-side`, whose inventory is a ResourceGroup. kubeplan can carry out such a plan itself.
// Follows pkg/live of kpt 1.0.
import type { Cluster } from '../../cluster/cluster.ts';
import {
  findInventoryObject,
  type InventoryObject,
  newInventoryObject,
} from '../../cluster/inventory/inventory-object.ts';
import type { InventoryAddress } from '../../cluster/inventory/name.ts';
import { NO_RESOURCE_GROUPS, RESOURCE_GROUP_FORMAT } from '../../cluster/inventory/resourcegroup.ts';
import { Mapper } from '../../cluster/mapper.ts';
import { unreachable } from '../../cluster/required.ts';
import { explainUnserved } from '../../cluster/unserved-kinds.ts';
import { crdOf, kindDefinedBy, resourceDefinedBy } from '../../model/crd.ts';
import { UserError } from '../../model/errors.ts';
import { describeId, type GroupKind, idOf, isKind, kindKey, type ObjectId } from '../../model/identity.ts';
import { CRD, RESOURCE_GROUP } from '../../model/kinds.ts';
import { describeSource, type Manifest, MUTATION, withMetadata, withoutMarks } from '../../model/object.ts';
import { mutationsOf } from '../../plan/mutations/annotation.ts';
import { type Package, withRules } from '../../plan/rules.ts';
import { idsOf } from '../../plan/server-side.ts';
import { adopting, cliUtilsRules, inventoryIn } from '../cli-utils.ts';
import type { App, Overrides, Packager } from '../deployer.ts';
import { FILE_ANNOTATIONS } from './template.ts';

async function readResourceGroup(
  address: InventoryAddress,
  { reader, mapper }: Cluster,
): Promise<{ object: InventoryObject; notice?: string }> {
  const mapping = await mapper.find(RESOURCE_GROUP, RESOURCE_GROUP.version);
  const kind = mapping.state === 'unknown' ? await explainUnserved(reader, RESOURCE_GROUP) : mapping;
  if (kind.state === 'unavailable') throw unreachable(`cannot read the inventory: ${kind.why}.`);
  if (kind.state === 'served') return { object: await findInventoryObject(reader, RESOURCE_GROUP, address) };
  return {
    object: newInventoryObject(address),
    notice:
      kind.state === 'unproven'
        ? `The inventory was not read, so prunes may be missing: ${kind.why}. If there is no such CRD, run "kpt live install-resource-group".`
        : NO_RESOURCE_GROUPS,
  };
}

/** What makes kpt refuse a package before it applies anything. */
function refuseInvalid(manifests: readonly Manifest[], mapper: Mapper): void {
  const crds = manifests.map(({ object }) => object).filter((object) => isKind(idOf(object), CRD));
  const declared = new Map(crds.map((crd) => [kindKey(kindDefinedBy(crd)), resourceDefinedBy(crd, '')]));
  const isNamespaced = (kind: GroupKind): boolean | undefined =>
    (mapper.preferred(kind) ?? declared.get(kindKey(kind)))?.namespaced;
  for (const { object, source } of manifests) {
    const refusal = (why: string): UserError =>
      new UserError(`${describeSource(source)}: kpt refuses ${describeId(idOf(object))}, because ${why}.`);
    if (object.metadata.namespace && isNamespaced(idOf(object)) === false)
      throw refusal('its kind has no namespace. Remove metadata.namespace');
    const bare = mutationsOf(withMetadata(object, { namespace: undefined }))?.find(
      ({ source: id }) => !id.namespace && isNamespaced(id),
    );
    if (bare)
      throw refusal(
        `its ${MUTATION} names ${describeId(bare.source)} without a namespace. Add it to the sourceRef`,
      );
  }
}

export function withResourceGroup(
  manifests: readonly Manifest[],
  app: App,
  address: InventoryAddress,
  namespace: string,
): Packager {
  const packageOf = (
    object: InventoryObject,
    members: readonly ObjectId[],
    overrides: Overrides,
  ): Package => ({
    manifests: manifests.map((manifest) => ({
      ...manifest,
      object: withoutMarks(manifest.object, 'annotations', FILE_ANNOTATIONS),
    })),
    namespace,
    inventory: inventoryIn(RESOURCE_GROUP_FORMAT, object, members, address.template),
    rules: withRules(cliUtilsRules(object.info.id, overrides), {
      name: 'kpt',
      traits: { mutates: true, skipsUsersOfPrunes: true },
    }),
    notices: [],
  });
  return {
    async readInventory(cluster) {
      refuseInvalid(manifests, cluster.mapper);
      const { object, notice } = await readResourceGroup(address, cluster);
      const read = packageOf(
        object,
        object.live ? RESOURCE_GROUP_FORMAT.membersOf(object.live) : [],
        app.overrides,
      );
      if (!notice) return read;
      const sources = [{ resource: CRD, namespace: '', name: crdOf(RESOURCE_GROUP).name }];
      return {
        ...read,
        inventory: { ...read.inventory, sources },
        notices: [{ code: 'no-resource-groups', message: notice }],
      };
    },
    async assumeInventory(previous, { mapper }) {
      refuseInvalid(manifests, mapper);
      return packageOf(newInventoryObject(address), idsOf(previous), adopting(app.overrides));
    },
  };
}
