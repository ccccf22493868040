// A Flux Kustomization: one that is followed, or a live one with local input for its `spec.path`. Its inventory is in its status.
import { randomUUID } from 'node:crypto';

import type { Cluster } from '../../cluster/cluster.ts';
import { addressIn, type InventoryName } from '../../cluster/inventory/name.ts';
import type { Address } from '../../cluster/paths.ts';
import { required, unreachable } from '../../cluster/required.ts';
import { UserError } from '../../model/errors.ts';
import { noticeIf } from '../../model/finding.ts';
import { describeId, idOf, isKind, keyOf, type ObjectId, qualifiedName } from '../../model/identity.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { at, listAt, recordAt, textAt, without } from '../../model/json.ts';
import { FLUX_KUSTOMIZATION, SECRET } from '../../model/kinds.ts';
import { foundValue } from '../../model/lookup.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Package } from '../../plan/rules.ts';
import { idsOf } from '../../plan/server-side.ts';
import type { Manifests } from '../../renderers/files/load.ts';
import { loadInput } from '../../renderers/input.ts';
import { renderVariants, Variant } from '../../renderers/variants.ts';
import { filesTree, fromTop } from '../../sources/tree.ts';
import {
  type App,
  declarationOf,
  type GitOpsDeployer,
  liveDeclaration,
  namespaceOf,
  type Site,
} from '../deployer.ts';
import { inputsFrom, onlyDirectoryOf, placeOf, plainReading } from '../reading.ts';
import { artifactOf } from './artifact.ts';
import { buildKustomization, gatherBuild, type KustomizationBuild } from './build.ts';
import { type Controller, controllerFrom, controllerId, findController } from './controllers.ts';
import { kustomizationPackage, membersOf } from './package.ts';
import { placementOf, referencedData, referencedId, referencedTexts, sourceIdOf } from './references.ts';
import { artifactFor, isOwnSource } from './sources.ts';

async function readKustomization(reference: Address, { reader, mapper }: Cluster): Promise<KubeObject> {
  const title = `the Flux Kustomization ${qualifiedName(reference)}`;
  const mapping = await mapper.find(FLUX_KUSTOMIZATION);
  if (mapping.state === 'unavailable') throw unreachable(`cannot read ${title}: ${mapping.why}.`);
  if (mapping.state === 'unknown')
    throw new UserError(`cannot read ${title}: Flux is not installed in this cluster. Check --context.`);
  const live = required(await reader.get(mapping.resource, reference), `read ${title}`);
  if (!live) throw new UserError(`${title} does not exist. Write it as flux:NAMESPACE/NAME.`);
  if (at(live, 'spec', 'kubeConfig'))
    throw new UserError(
      `${title} deploys to another cluster (spec.kubeConfig), which kubeplan cannot follow. Plan there without an inventory.`,
    );
  return live;
}

const specPathOf = (kustomization: KubeObject): string =>
  fromTop(textAt(kustomization, 'spec', 'path') ?? '');

/** A Kustomization with its files, and what the cluster has of it. */
interface Located
  extends Omit<KustomizationBuild, 'controller'>, Partial<Pick<Manifests, 'leftOut' | 'notices'>> {
  readonly live: KubeObject | undefined;
  /** Where the spec is only assumed, the namespace of objects that name none. */
  readonly assumedNamespace?: string;
}

async function locateGiven(app: App, site: Site): Promise<Located> {
  const namespace = await namespaceOf(app, site);
  const address = addressIn(namespace, app.inventory as InventoryName);
  const given = onlyDirectoryOf(app.input);
  const loaded = given ? undefined : await loadInput(app.input, plainReading(app, site));
  const live =
    site.deployed === 'record' ? await readKustomization(address, await site.cluster()) : undefined;
  const metadata = { namespace: address.namespace, name: address.name };
  const object = live ?? {
    apiVersion: `${FLUX_KUSTOMIZATION.group}/v1`,
    kind: FLUX_KUSTOMIZATION.kind,
    metadata,
    spec: { prune: true, decryption: {} },
  };
  const { checkout, directory } = given
    ? placeOf(given, app.input, specPathOf(object))
    : { checkout: site.sources.own.checkout, directory: specPathOf(object) };
  const rules = textAt(foundValue(await site.find(sourceIdOf(object)))?.object, 'spec', 'ignore');
  const kustomization = { object, source: { file: describeId(idOf(object)), line: 1 } };
  return {
    ...loaded,
    kustomization,
    artifact: artifactOf(checkout, rules),
    directory,
    resources: loaded?.manifests,
    live,
    assumedNamespace: live ? undefined : namespace,
  };
}

async function locateFollowed(app: App, site: Site): Promise<Located> {
  const kustomization = declarationOf(app);
  const { object } = kustomization;
  const artifact =
    app.intent === 'destroy'
      ? filesTree(new Map(), String)
      : (await artifactFor(sourceIdOf(object), app, site)).tree;
  return {
    kustomization,
    artifact,
    directory: specPathOf(object),
    live: await liveDeclaration(object, site),
  };
}

/** An earlier build may have put these into the objects that are now deleted. */
async function secretVariablesOf(kustomization: KubeObject, site: Site): Promise<string[]> {
  const ids = listAt(kustomization, 'spec', 'postBuild', 'substituteFrom').map((reference) =>
    referencedId(reference, idOf(kustomization).namespace),
  );
  const secrets = await Promise.all(
    ids
      .filter((id) => isKind(id, SECRET))
      .map(async (id) => referencedData(id, await site.find(id), new Variant('actual'))),
  );
  return secrets.flatMap((data) =>
    data.state === 'found' ? [...data.entries.values()].map((value) => value.replaceAll('\n', '')) : [],
  );
}

export const flux: GitOpsDeployer = {
  describe: async (declaration) => placementOf(declaration, ''),

  async deploysPath(declaration, path, site) {
    const source = sourceIdOf(declaration);
    if (specPathOf(declaration) !== path || source.kind !== 'GitRepository') return false;
    // A fork or a fresh clone need not have the remote that the source names.
    const isLikely =
      source.name === 'flux-system' || (path !== '.' && (await site.sources.own.remotes()).length === 0);
    return isOwnSource(source, isLikely ? declaration : undefined, site);
  },

  async inputsOf(app, site) {
    // The live spec may bring in any file.
    if (!app.declaration) return inputsFrom([randomUUID()]);
    const { object } = app.declaration;
    const [located, controller] = await Promise.all([
      locateFollowed(app, site),
      findController('kustomize-controller', site),
    ]);
    const variables = await referencedTexts(
      listAt(object, 'spec', 'postBuild', 'substituteFrom'),
      idOf(object).namespace,
      site,
    );
    const { files } = await gatherBuild({ ...located, controller }, recordAt(object, 'spec'), site.sources);
    return inputsFrom(
      [
        stringifyJson(without(recordAt(object, 'spec'), 'sourceRef', 'healthChecks', 'healthCheckExprs')),
        ...variables,
      ],
      files,
    );
  },

  async render(app, site) {
    const located = await (app.declaration ? locateFollowed(app, site) : locateGiven(app, site));
    const { live, assumedNamespace, leftOut = [], notices = [] } = located;
    const kustomization = located.kustomization.object;
    const members = new Set(membersOf(live).map(keyOf));
    const buildWith = async (
      controller: Controller,
    ): Promise<Pick<Package, 'manifests' | 'notices' | 'secretValues'>> => {
      const secretValues = await secretVariablesOf(kustomization, site);
      if (app.intent === 'destroy') return { manifests: [], notices: [], secretValues };
      const disclosure = {
        isPublic: (object: KubeObject) => members.has(keyOf(idOf(object))),
        reveals: app.overrides.showSecrets === true,
      };
      return {
        ...(await renderVariants(
          (variant) => buildKustomization({ ...located, controller }, site, variant),
          disclosure,
        )),
        secretValues,
      };
    };

    const running = await findController('kustomize-controller', site);
    const first = await buildWith(running);
    // The Kustomization that installs Flux brings the controller that builds it from then on.
    const brought = first.manifests.find(
      ({ object }) => keyOf(idOf(object)) === keyOf(controllerId('kustomize-controller')),
    );
    const controller = brought ? controllerFrom('kustomize-controller', brought.object) : running;
    const built = brought ? await buildWith(controller) : first;

    const assumed = noticeIf(
      assumedNamespace,
      'assumed-spec',
      `There is no Kustomization ${qualifiedName(idOf(kustomization))} to read, so it is taken to have "prune: true", and objects without a namespace to be in "${assumedNamespace}".`,
    );
    const packageOf = (listed: readonly ObjectId[], { mapper }: Cluster): Package =>
      kustomizationPackage(
        { ...built, notices: [...assumed, ...built.notices] },
        { kustomization, controller, members: listed, defaultNamespace: assumedNamespace ?? '' },
        app,
        mapper,
      );
    return {
      app,
      manifests: built.manifests,
      leftOut,
      notices,
      readInventory: async (cluster) => packageOf(membersOf(live), cluster),
      assumeInventory: async (previous, cluster) => packageOf(idsOf(previous), cluster),
    };
  },
};
