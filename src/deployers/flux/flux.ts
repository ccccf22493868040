// A Flux Kustomization: its inventory is in its status.

import type { Cluster } from '../../cluster/cluster.ts';
import type { Address } from '../../cluster/paths.ts';
import { required, Unreachable } from '../../cluster/required.ts';
import { decodeKey } from '../../inventory/keys.ts';
import { addressIn, type InventoryName } from '../../inventory/name.ts';
import { loadInput } from '../../manifests/input.ts';
import { UserError } from '../../model/errors.ts';
import { type Notice, noticeIf } from '../../model/finding.ts';
import { idOf, type ObjectId, qualifiedName, type Resource } from '../../model/identity.ts';
import { canonicalJson, stringifyJson } from '../../model/json-text.ts';
import { at, type JsonObject, listAt, recordAt, textAt } from '../../model/json.ts';
import { FLUX_KUSTOMIZATION } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import type { InventorySource, Package } from '../../plan/rules.ts';
import { idsOf } from '../common-rules.ts';
import { type Deployer, namespaceOf } from '../deployer.ts';
import { plainReading } from '../reading.ts';
import { buildAsFlux, unverifiedPrune } from './build.ts';
import { fluxRules } from './rules.ts';

async function readKustomization(
  reference: Address,
  { reader, mapper }: Cluster,
): Promise<{ resource: Resource; live: KubeObject }> {
  const title = `the Flux Kustomization ${qualifiedName(reference)}`;
  const mapping = await mapper.find(FLUX_KUSTOMIZATION);
  if (mapping.state === 'unavailable') throw new Unreachable(`cannot read ${title}: ${mapping.why}.`);
  if (mapping.state === 'unknown')
    throw new UserError(`cannot read ${title}: Flux is not installed in this cluster. Check --context.`);
  const live = required(await reader.get(mapping.resource, reference), `read ${title}`);
  if (!live) throw new UserError(`${title} does not exist. Write it as flux:NAMESPACE/NAME.`);
  if (at(live, 'spec', 'kubeConfig'))
    throw new UserError(
      `${title} deploys to another cluster (spec.kubeConfig), which kubeplan cannot follow. Plan there without an inventory.`,
    );
  return { resource: mapping.resource, live };
}

const membersOf = (live: KubeObject): ObjectId[] =>
  listAt(live, 'status', 'inventory', 'entries').map((entry) => {
    const id = decodeKey(textAt(entry, 'id') ?? '');
    if (id) return id;
    throw new UserError(
      `the inventory of the Kustomization ${qualifiedName(idOf(live))} has an entry that names no object: ${stringifyJson(entry)}.`,
    );
  });

export const flux: Deployer = {
  async render(app, site) {
    const loaded = await loadInput(app.input, plainReading(app, site));
    const defaultNamespace = await namespaceOf(app, site);
    const address = addressIn(defaultNamespace, app.inventory as InventoryName);
    const { type, namespace, name } = address;
    const packageOf = (
      spec: JsonObject,
      members: readonly ObjectId[],
      sources: InventorySource[],
      notices: Notice[],
    ): Package => {
      const built = buildAsFlux(spec, loaded.manifests);
      return {
        manifests: built.manifests,
        namespace: defaultNamespace,
        inventory: {
          info: { type, namespace, name, id: qualifiedName(address) },
          revision: canonicalJson(spec),
          members,
          sources,
        },
        rules: {
          ...fluxRules(address, spec, app),
          unverifiedPrune: (live) => unverifiedPrune(spec, built.manifests, live),
        },
        notices: [
          ...notices,
          ...noticeIf(
            spec.suspend === true,
            'suspended',
            'The Kustomization is suspended, so this happens only when it is resumed.',
          ),
          ...built.notices,
        ],
      };
    };
    const assumed = {
      code: 'assumed-spec',
      message: `There is no Kustomization ${qualifiedName(address)} to read, so it is taken to have "prune: true", and objects without a namespace to be in "${defaultNamespace}".`,
    };
    return {
      ...loaded,
      app,
      async readInventory(cluster) {
        const { resource, live } = await readKustomization(address, cluster);
        return packageOf(recordAt(live, 'spec'), membersOf(live), [{ resource, namespace, name }], []);
      },
      assumeInventory: async (previous) => packageOf({ prune: true }, idsOf(previous), [], [assumed]),
    };
  },
};
