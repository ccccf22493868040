// kubeplan's own apply: server-side, with the ConfigMap inventory of cli-utils or with none.
import { CONFIG_MAP_FORMAT } from '../../cluster/inventory/configmap.ts';
import {
  findInventoryObject,
  type InventoryObject,
  newInventoryObject,
} from '../../cluster/inventory/inventory-object.ts';
import { encodeKey, keyProblem } from '../../cluster/inventory/keys.ts';
import type { InventoryAddress } from '../../cluster/inventory/name.ts';
import { errorResult } from '../../model/action.ts';
import { idOf, type ObjectId } from '../../model/identity.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { recordAt } from '../../model/json.ts';
import { CONFIG_MAP } from '../../model/kinds.ts';
import type { DeployerRules, Package } from '../../plan/rules.ts';
import { idsOf, withoutInventory } from '../../plan/server-side.ts';
import { isKptPackage } from '../../renderers/files/find.ts';
import type { Manifests } from '../../renderers/files/load.ts';
import { loadInput } from '../../renderers/input.ts';
import type { KustomizeInput } from '../../renderers/kustomize/gather.ts';
import { adopting, cliUtilsRules, inventoryIn } from '../cli-utils.ts';
import {
  type App,
  type Deployer,
  namespaceOf,
  type Overrides,
  type RenderedApp,
  type Site,
} from '../deployer.ts';
import { KPT_READING } from '../kpt/files.ts';
import { withResourceGroup } from '../kpt/kpt.ts';
import { inputsFrom, onlyDirectoryOf, placeOf, plainInputs, plainReading } from '../reading.ts';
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
      return problem && !('verified' in sent) ? errorResult('invalid', problem) : sent;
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

/** A directory that is followed is read as the GitOps tools read one: whole, and with its kustomizations built. */
async function followedDirectory(app: App, site: Site): Promise<KustomizeInput | undefined> {
  const directory = app.follow && !app.input.kustomization ? onlyDirectoryOf(app.input) : undefined;
  return directory && !isKptPackage(directory)
    ? (await import('../flux/build.ts')).gatherDirectory(placeOf(directory, app.input), site.sources)
    : undefined;
}

async function load(app: App, site: Site): Promise<Manifests> {
  const gathered = await followedDirectory(app, site);
  if (!gathered) return loadInput(app.input, { ...plainReading(app, site), ...KPT_READING });
  const { documents } = await (await import('../../renderers/kustomize/gather.ts')).buildOnce(gathered);
  return {
    manifests: documents
      .map(({ manifest }) => manifest)
      .filter(({ object }) => !KPT_READING.leavesOut(object)),
    leftOut: [],
    notices: [],
  };
}

export const native: Deployer = {
  async inputsOf(app, site) {
    const gathered = await followedDirectory(app, site);
    return gathered
      ? inputsFrom([stringifyJson([app.inventory, app.destination])], gathered.files)
      : plainInputs(app, site);
  },
  async render(given, site) {
    const loaded = await load(given, site);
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
