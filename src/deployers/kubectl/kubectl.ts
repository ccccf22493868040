// `kubectl apply`: with an ApplySet, with `--prune`, or with neither.
import { addressIn } from '../../inventory/name.ts';
import { loadInput } from '../../manifests/input.ts';
import { UserError } from '../../model/errors.ts';
import { tryParseJson } from '../../model/json-text.ts';
import {
  annotationOf,
  describeSource,
  type KubeObject,
  labelOf,
  LAST_APPLIED,
  withMarks,
} from '../../model/object.ts';
import type { DeployerRules, Owner, Package } from '../../plan/rules.ts';
import { isApplyBy, managedEntries } from '../../ssa/managed-fields.ts';
import {
  idsOf,
  leftInPlace,
  pruneGuardsFor,
  refusedTakeover,
  replacesImmutable,
  serverSideRules,
  withoutInventory,
} from '../common-rules.ts';
import { type Deployer, namespaceOf, type Overrides, type RenderedApp } from '../deployer.ts';
import { plainReading } from '../reading.ts';
import { newApplySet, PART_OF, readApplySet } from './applyset.ts';
import { readLastApplied } from './last-applied-prune.ts';

const CLIENT_SIDE_MANAGER = 'kubectl-client-side-apply';

function wasAppliedClientSide(live: KubeObject | undefined): boolean {
  const entries = managedEntries(live);
  return (
    entries.some(({ manager }) => manager === CLIENT_SIDE_MANAGER) &&
    !entries.some((entry) => isApplyBy(entry, 'kubectl'))
  );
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
    mark: (object) => withMarks(object, 'labels', { [PART_OF]: id }),
    ownerOf,
    request: (desired, live) =>
      refusedTakeover('kubectl', live && ownerOf(live), overrides.policy ?? 'force-adopt') ??
      // An object that was applied without --server-side is taken to be applied so again.
      (wasAppliedClientSide(live)
        ? {
            type: 'patch',
            manager: CLIENT_SIDE_MANAGER,
            previous: tryParseJson(annotationOf(live, LAST_APPLIED) ?? ''),
            ignoresDrift: false,
          }
        : base.request(desired, live)),
    pruneGuards: pruneGuardsFor(
      { foreign: (live) => leftInPlace('kubectl', ownerOf(live)), keptBy: () => undefined },
      overrides,
    ),
  };
}

export const kubectl: Deployer = {
  async render(app, site) {
    const { overrides } = app;
    const loaded = await loadInput(app.input, plainReading(app, site));
    const { manifests } = loaded;
    const rules = {
      ...serverSideRules('kubectl', overrides.manager ?? 'kubectl', overrides.force === true),
      onRejection: replacesImmutable(overrides),
    };
    if (!app.inventory) {
      const assumeInventory: RenderedApp['assumeInventory'] = async (previous) => ({
        manifests,
        namespace: await namespaceOf(app, site),
        rules,
        ...withoutInventory(previous),
      });
      const readInventory: RenderedApp['readInventory'] = async (cluster) => {
        const bare = await assumeInventory(undefined, cluster);
        return overrides.prune
          ? { ...bare, inventory: await readLastApplied(app, bare, cluster), notices: [] }
          : bare;
      };
      return { ...loaded, app, readInventory, assumeInventory };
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
