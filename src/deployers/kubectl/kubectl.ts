// `kubectl apply`, client-side or server-side: with an ApplySet, with `--prune`, or with neither.
import type { Cluster } from '../../cluster/cluster.ts';
import { addressIn, type InventoryAddress, type InventoryName } from '../../cluster/inventory/name.ts';
import { UserError } from '../../model/errors.ts';
import {
  describeSource,
  type KubeObject,
  labelOf,
  type Manifest,
  withMarks,
  withTextMarks,
} from '../../model/object.ts';
import { CLIENT_SIDE_MANAGER, wasAppliedClientSide } from '../../objects/ssa/last-applied.ts';
import { fixedOrder } from '../../plan/order.ts';
import type { DeployerRules, Owner, Package } from '../../plan/rules.ts';
import { idsOf, serverSideRules, withoutInventory } from '../../plan/server-side.ts';
import { leftInPlace, pruneGuardsFor, refusedTakeover, replacesImmutable } from '../common-rules.ts';
import type { App, Deployer, Overrides, Packager } from '../deployer.ts';
import { renderPaths, resolvePaths } from '../plain-input.ts';
import { newApplySet, PART_OF, readApplySet } from './applyset.ts';
import { readLastApplied } from './last-applied-prune.ts';

function kubectlRules({ overrides, inventory }: App): DeployerRules {
  const { serverSide, manager, force = false } = overrides;
  const base = serverSideRules(
    'kubectl',
    manager ?? (serverSide === false ? CLIENT_SIDE_MANAGER : 'kubectl'),
    force,
  );
  // With an ApplySet and no flag, an object that was applied without --server-side is taken to be applied so again.
  const isClientSide = (live: KubeObject | undefined): boolean =>
    serverSide === undefined ? inventory !== undefined && wasAppliedClientSide(live) : !serverSide;
  return {
    ...base,
    request: (desired, live) =>
      isClientSide(live)
        ? { type: 'client-side', manager: manager ?? CLIENT_SIDE_MANAGER, validation: 'Strict' }
        : base.request(desired, live),
    update: { ...base.update, replaces: replacesImmutable(overrides) },
    // `kubeplan diff` by itself shows what a whole package comes to, in however many runs of kubectl.
    ...((serverSide === false || inventory) && {
      order: fixedOrder(() => 0),
      awaitsCrd: () => false,
      traits: { sendsBookkeeping: true },
    }),
  };
}

function applySetRules(id: string, base: DeployerRules, overrides: Overrides): DeployerRules {
  const ownerOf = (live: KubeObject): Owner => {
    const owner = labelOf(live, PART_OF);
    return owner === id
      ? { is: 'us' }
      : owner
        ? { is: 'other', name: `the ApplySet ${owner}` }
        : { is: 'nobody' };
  };
  return {
    ...base,
    mark: (object) => withMarks(withTextMarks(object, 'labels'), 'labels', { [PART_OF]: id }),
    ownerOf,
    request: (desired, live) =>
      refusedTakeover('kubectl', live && ownerOf(live), overrides.policy ?? 'force-adopt') ??
      base.request(desired, live),
    pruneGuards: pruneGuardsFor(
      { foreign: (live) => leftInPlace('kubectl', ownerOf(live)), keptBy: () => undefined },
      overrides,
    ),
  };
}

function withoutApplySet(app: App, manifests: readonly Manifest[]): Packager {
  const assumeInventory: Packager['assumeInventory'] = async (previous, cluster) => {
    const namespace = app.destination.namespace ?? cluster.namespace;
    const bare = { manifests, namespace, rules: kubectlRules(app), ...withoutInventory(previous) };
    return app.overrides.prune ? { ...bare, ...(await readLastApplied(app, bare, cluster)) } : bare;
  };
  return { assumeInventory, readInventory: (cluster) => assumeInventory(undefined, cluster) };
}

function withApplySet(app: App, name: InventoryName, manifests: readonly Manifest[]): Packager {
  const marked = manifests.find(({ object }) => labelOf(object, PART_OF) !== undefined);
  if (marked)
    throw new UserError(
      `${describeSource(marked.source)}: kubectl refuses a manifest with the label ${PART_OF}. Remove it.`,
    );
  const addressAt = (cluster: Cluster): InventoryAddress =>
    addressIn(app.destination.namespace ?? cluster.namespace, name);
  const packageOf = (
    { inventory, notices }: Pick<Package, 'inventory' | 'notices'>,
    cluster: Cluster,
  ): Package => ({
    manifests,
    namespace: addressAt(cluster).namespace,
    inventory,
    rules: applySetRules(inventory.info?.id ?? '', kubectlRules(app), app.overrides),
    notices,
  });
  return {
    readInventory: async (cluster) => packageOf(await readApplySet(addressAt(cluster), cluster), cluster),
    assumeInventory: async (previous, cluster) =>
      packageOf({ inventory: newApplySet(addressAt(cluster), idsOf(previous)), notices: [] }, cluster),
  };
}

export const kubectl: Deployer = {
  resolve: (app, context) => resolvePaths(app, context),
  render: renderPaths,
  packager: (app, _job, { manifests }) =>
    app.inventory ? withApplySet(app, app.inventory, manifests) : withoutApplySet(app, manifests),
};
