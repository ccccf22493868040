// A Flux Kustomization. Its inventory is in its status.
// Follows internal/controller/kustomization_controller.go of kustomize-controller 1.8.5.
import type { Cluster } from '../../cluster/cluster.ts';
import { addressIn, type InventoryName } from '../../cluster/inventory/name.ts';
import type { Address } from '../../cluster/paths.ts';
import { required, unreachable } from '../../cluster/required.ts';
import { UserError } from '../../model/errors.ts';
import { finding } from '../../model/finding.ts';
import { asManifest, isKind, type ObjectId, qualifiedName } from '../../model/identity.ts';
import { at, listAt, recordAt, textAt, without } from '../../model/json.ts';
import { FLUX_KUSTOMIZATION, SECRET } from '../../model/kinds.ts';
import { foundValue } from '../../model/lookup.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Package } from '../../plan/rules.ts';
import { idsOf } from '../../plan/server-side.ts';
import { onlyDirectoryOf } from '../../renderers/input-paths.ts';
import type { Location } from '../../sources/revision.ts';
import { fromTop } from '../../sources/tree.ts';
import {
  type App,
  declarationOf,
  type Deployer,
  liveDeclaration,
  type RenderJob,
  type ResolveContext,
} from '../deployer.ts';
import { placeInRepository, resolvePaths } from '../plain-input.ts';
import { artifactOf } from './artifact.ts';
import { gatherBuild } from './build-input.ts';
import { type KustomizationJob, renderKustomization } from './build.ts';
import { findController, refuseForeignSource } from './controllers.ts';
import {
  kustomizationPackage,
  type KustomizationState,
  membersOf,
  serviceAccountFor,
  staysSuspended,
} from './package.ts';
import { placementOf, readReferences, type ReferencedData, sourceIdOf } from './references.ts';
import { artifactFor, pathsInSource } from './sources.ts';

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

/** The files that the Kustomization is built from: its source's, or the input that takes their place. */
async function filesFor(
  app: App,
  kustomization: KubeObject,
  context: ResolveContext,
): Promise<Location & { readonly given?: RenderJob }> {
  const [source, path, { revision }] = [
    sourceIdOf(kustomization),
    specPathOf(kustomization),
    context.sources.own,
  ];
  if (!app.inventory) return { tree: (await artifactFor(source, app, context)).tree, path };
  const rules = textAt(foundValue(await context.find(source))?.object, 'spec', 'ignore');
  const directory = app.input.chart ? undefined : onlyDirectoryOf(app.input, revision);
  if (!directory)
    return { tree: artifactOf(revision.files, rules), path, given: await resolvePaths(app, context) };
  const place = placeInRepository(directory, revision, path);
  return { tree: artifactOf(place.files, rules), path: place.path };
}

interface FluxJob
  extends
    RenderJob,
    Partial<Pick<KustomizationJob, 'build' | 'resources'>>,
    Pick<KustomizationState, 'overriddenManagers' | 'staysSuspended'> {
  readonly kustomization: KubeObject;
  readonly variables: readonly ReferencedData[];
  readonly isStrict: boolean;
  readonly serviceAccount: Address | undefined;
}

export const flux: Deployer<FluxJob> = {
  async findDeclaration(app, context) {
    const { namespace, name } = addressIn(await context.namespace(), app.inventory as InventoryName);
    if (context.deployed === 'record')
      return asManifest(await readKustomization({ namespace, name }, await context.cluster()));
    const { group, kind } = FLUX_KUSTOMIZATION;
    const object = {
      apiVersion: `${group}/v1`,
      kind,
      metadata: { namespace, name },
      spec: { prune: true, decryption: {} },
    };
    const message = `There is no Kustomization ${namespace}/${name} to read, so it is taken to have "prune: true", and objects without a namespace to be in "${await context.namespace()}".`;
    return { ...asManifest(object), findings: [finding('unverified', message)] };
  },

  async place(app, context) {
    const { object } = declarationOf(app);
    const paths = await pathsInSource(sourceIdOf(object), [specPathOf(object)], app, context);
    return { ...placementOf(object, ''), paths };
  },

  async resolve(app, context) {
    const declaration = declarationOf(app);
    // A FluxInstance's patches have broken it.
    if (declaration.implied && declaration.findings?.[0])
      throw new UserError(declaration.findings[0].message);
    const kustomization = context.variant.read(declaration);
    const spec = recordAt(kustomization, 'spec');
    const [live, controller, variables] = await Promise.all([
      liveDeclaration(app, context),
      findController('kustomize-controller', context),
      readReferences(listAt(spec, 'postBuild', 'substituteFrom'), kustomization, context),
    ]);
    // An earlier build may have put any of them into the live objects.
    for (const { id, entries } of variables)
      for (const value of isKind(id, SECRET) ? entries.values() : [])
        context.variant.knowsSecret(value.replaceAll('\n', ''));
    const job = {
      kustomization,
      variables,
      members: membersOf(live),
      isStrict: controller.gate('StrictPostBuildSubstitutions') ?? controller.isAtLeast(1, 9),
      serviceAccount: serviceAccountFor(kustomization, controller),
      overriddenManagers: controller.flags('override-manager'),
      staysSuspended: staysSuspended(kustomization, live),
      values: [
        without(spec, 'sourceRef', 'healthChecks', 'healthCheckExprs', 'dependsOn'),
        variables.map(({ entries }) => [...entries.values()]),
      ],
    };
    if (app.intent === 'destroy') return { ...job, inputs: [] };
    refuseForeignSource(kustomization, sourceIdOf(kustomization), controller);
    const { given, ...location } = await filesFor(app, kustomization, context);
    const build = await gatherBuild(
      location,
      { spec, controller, hasResources: given !== undefined },
      context.sources,
    );
    return { ...given, ...job, build, resources: given?.inputs, inputs: [build, ...(given?.inputs ?? [])] };
  },

  render: async ({ build, ...job }, context) =>
    build ? renderKustomization({ ...job, build }, context) : { manifests: [], notices: [] },

  packager(
    app,
    { variables, members = [], serviceAccount, overriddenManagers, staysSuspended },
    { manifests },
  ) {
    const { object: kustomization, findings } = declarationOf(app);
    const packageOf = (listed: readonly ObjectId[], { mapper, namespace }: Cluster): Package => {
      const isAssumed = app.inventory !== undefined && findings !== undefined;
      const defaultNamespace = isAssumed ? (app.destination.namespace ?? namespace) : '';
      const references = variables.map(({ id }) => id);
      return kustomizationPackage(
        manifests,
        {
          kustomization,
          references,
          serviceAccount,
          members: listed,
          defaultNamespace,
          overriddenManagers,
          staysSuspended,
        },
        app,
        mapper,
      );
    };
    return {
      readInventory: async (cluster) => packageOf(members, cluster),
      assumeInventory: async (previous, cluster) => packageOf(idsOf(previous), cluster),
    };
  },
};
