// kubeplan's own apply: server-side, with the ConfigMap inventory of cli-utils or with none.
import { CONFIG_MAP_FORMAT } from '../../inventory/configmap.ts';
import {
  findInventoryObject,
  type InventoryObject,
  newInventoryObject,
} from '../../inventory/inventory-object.ts';
import { encodeKey, keyProblem } from '../../inventory/keys.ts';
import type { InventoryAddress } from '../../inventory/name.ts';
import { loadInput } from '../../manifests/input.ts';
import type { Manifests } from '../../manifests/load.ts';
import { errorResult } from '../../model/action.ts';
import { idOf, type ObjectId } from '../../model/identity.ts';
import { recordAt } from '../../model/json.ts';
import { CONFIG_MAP } from '../../model/kinds.ts';
import type { DeployerRules, Package } from '../../plan/rules.ts';
import { adopting, cliUtilsRules, inventoryIn } from '../cli-utils.ts';
import { idsOf, withoutInventory } from '../common-rules.ts';
import { type App, type Deployer, namespaceOf, type Overrides, type RenderedApp } from '../deployer.ts';
import { KPT_READING } from '../kpt/files.ts';
import { withResourceGroup } from '../kpt/kpt.ts';
import { plainReading } from '../reading.ts';
import { chooseInventory, findTemplate } from './template.ts';

function withConfigMap(
  files: Manifests,
  app: App,
  address: InventoryAddress,
  namespace: string,
): RenderedApp {
  const packageOf = (
    object: InventoryObject,
    members: readonly ObjectId[],
    overrides: Overrides,
  ): Package => {
    const rules = cliUtilsRules(object.info.id, overrides);
    const listed = recordAt(object.live, 'data');
    const request: DeployerRules['request'] = (desired, live) => {
      const problem = Object.hasOwn(listed, encodeKey(idOf(desired))) ? undefined : keyProblem(idOf(desired));
      const sent = rules.request(desired, live);
      return problem && sent.type !== 'Skip' ? errorResult('invalid', problem) : sent;
    };
    const inventory = inventoryIn(CONFIG_MAP_FORMAT, object, members, address.template);
    return { manifests: files.manifests, namespace, inventory, rules: { ...rules, request }, notices: [] };
  };
  return {
    ...files,
    app,
    async readInventory({ reader }) {
      const object = await findInventoryObject(reader, CONFIG_MAP, address);
      return packageOf(object, object.live ? CONFIG_MAP_FORMAT.membersOf(object.live) : [], app.overrides);
    },
    assumeInventory: async (previous) =>
      packageOf(newInventoryObject(address), idsOf(previous), adopting(app.overrides)),
  };
}

function withNoInventory(files: Manifests, app: App): RenderedApp {
  const assumeInventory: RenderedApp['assumeInventory'] = async (previous, cluster) => ({
    manifests: files.manifests,
    namespace: app.destination.namespace ?? cluster.namespace,
    rules: cliUtilsRules(undefined, app.overrides),
    ...withoutInventory(previous),
  });
  return { ...files, app, assumeInventory, readInventory: (cluster) => assumeInventory(undefined, cluster) };
}

export const native: Deployer = {
  async render(given, site) {
    const loaded = await loadInput(given.input, { ...plainReading(given, site), ...KPT_READING });
    const { template, manifests } = findTemplate(loaded.manifests);
    const files = { ...loaded, manifests };
    const namespace = given.inventory || template ? await namespaceOf(given, site) : '';
    const inventory = chooseInventory(given.inventory, template, namespace);
    const app = { ...given, inventory };
    if (!inventory) return withNoInventory(files, app);
    return (inventory.type === 'resourcegroup' ? withResourceGroup : withConfigMap)(
      files,
      app,
      inventory,
      namespace,
    );
  },
};
