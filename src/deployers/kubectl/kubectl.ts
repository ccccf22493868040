// `kubectl apply`, client-side or server-side: with an ApplySet, with `--prune`, or with neither.
import { addressIn } from '../../cluster/inventory/name.ts';
import { UserError } from '../../model/errors.ts';
import { describeSource, type KubeObject, labelOf, withMarks, withTextMarks } from '../../model/object.ts';
import { CLIENT_SIDE_MANAGER, wasAppliedClientSide } from '../../objects/ssa/last-applied.ts';
import { fixedOrder } from '../../plan/order.ts';
import type { DeployerRules, Owner, Package } from '../../plan/rules.ts';
import { idsOf, serverSideRules, withoutInventory } from '../../plan/server-side.ts';
import { loadInput } from '../../renderers/input.ts';
import { leftInPlace, pruneGuardsFor, refusedTakeover, replacesImmutable } from '../common-rules.ts';
import { type App, type Deployer, namespaceOf, type Overrides, type RenderedApp } from '../deployer.ts';
import { plainInputs, plainReading } from '../reading.ts';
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

export const kubectl: Deployer = {
  inputsOf: plainInputs,
  async render(app, site) {
    const { overrides } = app;
    const loaded = await loadInput(app.input, plainReading(app, site));
    const { manifests } = loaded;
    const rules = kubectlRules(app);

    if (!app.inventory) {
      const assumeInventory: RenderedApp['assumeInventory'] = async (previous, cluster) => {
        const bare = {
          manifests,
          namespace: await namespaceOf(app, site),
          rules,
          ...withoutInventory(previous),
        };
        return overrides.prune ? { ...bare, ...(await readLastApplied(app, bare, cluster)) } : bare;
      };
      return {
        ...loaded,
        app,
        assumeInventory,
        readInventory: (cluster) => assumeInventory(undefined, cluster),
      };
    }

    const marked = manifests.find(({ object }) => labelOf(object, PART_OF) !== undefined);
    if (marked)
      throw new UserError(
        `${describeSource(marked.source)}: kubectl refuses a manifest with the label ${PART_OF}. Remove it.`,
      );
    const address = addressIn(await namespaceOf(app, site), app.inventory);
    const packageOf = ({ inventory, notices }: Pick<Package, 'inventory' | 'notices'>): Package => ({
      manifests,
      namespace: address.namespace,
      inventory,
      rules: applySetRules(inventory.info?.id ?? '', rules, overrides),
      notices,
    });
    return {
      ...loaded,
      app,
      readInventory: async (cluster) => packageOf(await readApplySet(address, cluster)),
      assumeInventory: async (previous) =>
        packageOf({ inventory: newApplySet(address, idsOf(previous)), notices: [] }),
    };
  },
};
