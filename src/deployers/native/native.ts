// kubeplan's own apply: server-side, with the ConfigMap inventory of cli-utils or with none.
import { posix } from 'node:path';

import type { Cluster } from '../../cluster/cluster.ts';
import { CONFIG_MAP_FORMAT } from '../../cluster/inventory/configmap.ts';
import {
  findInventoryObject,
  type InventoryObject,
  newInventoryObject,
} from '../../cluster/inventory/inventory-object.ts';
import { encodeKey, keyProblem } from '../../cluster/inventory/keys.ts';
import type { InventoryAddress } from '../../cluster/inventory/name.ts';
import { errorResult } from '../../model/action.ts';
import { decodeText } from '../../model/encoding.ts';
import { idOf, type ObjectId } from '../../model/identity.ts';
import { recordAt } from '../../model/json.ts';
import { CONFIG_MAP } from '../../model/kinds.ts';
import type { Manifest } from '../../model/object.ts';
import type { DeployerRules, Package } from '../../plan/rules.ts';
import { idsOf, withoutInventory } from '../../plan/server-side.ts';
import { filesNamed, isManifestName } from '../../renderers/files/find.ts';
import { isLocalConfig } from '../../renderers/files/load.ts';
import { locateInput, onlyDirectoryOf } from '../../renderers/input-paths.ts';
import { KUSTOMIZATION_NAMES } from '../../renderers/kustomize/paths.ts';
import { adopting, cliUtilsRules, inventoryIn } from '../cli-utils.ts';
import type { App, Deployer, Overrides, Packager, Rendered, RenderJob, ResolveContext } from '../deployer.ts';
import { isKptPackage, KPT_FILES } from '../kpt/files.ts';
import { withResourceGroup } from '../kpt/kpt.ts';
import { placeInRepository, renderPaths, resolvePaths } from '../plain-input.ts';
import { chooseInventory, findTemplate, type Templated } from './template.ts';

function withConfigMap(
  manifests: readonly Manifest[],
  app: App,
  address: InventoryAddress,
  namespace: string,
): Packager {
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
    return { manifests, namespace, inventory, rules: { ...rules, request }, notices: [] };
  };
  return {
    async readInventory({ reader }) {
      const object = await findInventoryObject(reader, CONFIG_MAP, address);
      return packageOf(object, object.live ? CONFIG_MAP_FORMAT.membersOf(object.live) : [], app.overrides);
    },
    assumeInventory: async (previous) =>
      packageOf(newInventoryObject(address), idsOf(previous), adopting(app.overrides)),
  };
}

function withNoInventory(manifests: readonly Manifest[], app: App, namespace: string): Packager {
  const assumeInventory: Packager['assumeInventory'] = async (previous) => ({
    manifests,
    namespace,
    rules: cliUtilsRules(undefined, app.overrides),
    ...withoutInventory(previous),
  });
  return { assumeInventory, readInventory: (cluster) => assumeInventory(undefined, cluster) };
}

const GITOPS_API = /(?:fluxcd|fluxcd\.controlplane|argoproj)\.io\/v\d/;

/** A followed directory with apps or kustomizations in it is read as the GitOps tools read one: whole, and with those built. */
async function followedDirectory(app: App, context: ResolveContext): Promise<RenderJob | undefined> {
  const [{ follow, input }, { sources }] = [app, context];
  const { revision } = sources.own;
  const directory = follow && input.files.length > 0 ? onlyDirectoryOf(input, revision) : undefined;
  const location = directory ? locateInput(directory, input, revision) : undefined;
  if (!directory || !location || isKptPackage(location)) return undefined;
  const isForGitOps = filesNamed(
    location,
    (name) => isManifestName(name) || KUSTOMIZATION_NAMES.includes(name),
  ).some(
    (file) =>
      KUSTOMIZATION_NAMES.includes(posix.basename(file)) ||
      GITOPS_API.test(decodeText(location.tree.read(file))),
  );
  if (!isForGitOps) return resolvePaths({ ...app, input: { ...input, recursive: true } }, context, KPT_FILES);
  const { gatherDirectory } = await import('../flux/build-input.ts');
  return { inputs: [await gatherDirectory(placeInRepository(directory, revision), sources)] };
}

export const native: Deployer<RenderJob, Rendered & Templated> = {
  resolve: async (app, context) =>
    (await followedDirectory(app, context)) ?? resolvePaths(app, context, KPT_FILES),

  async render(job, context) {
    const { manifests, notices } = await renderPaths(job, context);
    const ignored = manifests.filter(({ object }) => isLocalConfig(object));
    return { ...findTemplate(manifests.filter(({ object }) => !isLocalConfig(object))), ignored, notices };
  },

  packager(app, _job, { manifests, template }) {
    const packagerIn = (cluster: Cluster): Packager => {
      const namespace = app.destination.namespace ?? cluster.namespace;
      const address = chooseInventory(app.inventory, template, namespace);
      if (!address) return withNoInventory(manifests, app, namespace);
      return (address.type === 'resourcegroup' ? withResourceGroup : withConfigMap)(
        manifests,
        app,
        address,
        namespace,
      );
    };
    return {
      inventory: app.inventory ?? template,
      readInventory: (cluster) => packagerIn(cluster).readInventory(cluster),
      assumeInventory: (previous, cluster) => packagerIn(cluster).assumeInventory(previous, cluster),
    };
  },
};
