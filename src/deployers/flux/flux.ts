// A live Flux Kustomization, with local input for its `spec.path`. Its inventory is in its status.
import { existsSync, statSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import type { Cluster } from '../../cluster/cluster.ts';
import type { Address } from '../../cluster/paths.ts';
import { required, Unreachable } from '../../cluster/required.ts';
import { addressIn, type InventoryName } from '../../inventory/name.ts';
import { type Input, loadInput } from '../../manifests/input.ts';
import { fromTop } from '../../manifests/tree.ts';
import { renderVariants } from '../../manifests/variants.ts';
import { UserError } from '../../model/errors.ts';
import { idOf, keyOf, qualifiedName } from '../../model/identity.ts';
import { at, textAt } from '../../model/json.ts';
import { FLUX_KUSTOMIZATION } from '../../model/kinds.ts';
import { foundValue } from '../../model/lookup.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Package } from '../../plan/rules.ts';
import type { Checkout } from '../../sources/access.ts';
import { directoryCheckout } from '../../sources/checkouts.ts';
import { isWithin, realPath, repositoryOf } from '../../system/repository.ts';
import { idsOf } from '../common-rules.ts';
import { type Deployer, namespaceOf } from '../deployer.ts';
import { plainReading } from '../reading.ts';
import { artifactOf } from './artifact.ts';
import { buildKustomization } from './build.ts';
import { type Controller, controllerFrom, controllerId, findController } from './controllers.ts';
import { kustomizationPackage, membersOf } from './package.ts';
import { sourceIdOf } from './references.ts';

async function readKustomization(reference: Address, { reader, mapper }: Cluster): Promise<KubeObject> {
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
  return live;
}

/** The input's directory, if that is all of it. */
export function onlyDirectoryOf({ files, kustomization, chart }: Input): string | undefined {
  const [path, ...more] = [...files, ...(kustomization ? [kustomization] : [])];
  return path && more.length === 0 && !chart && existsSync(path) && statSync(path).isDirectory()
    ? path
    : undefined;
}

/** The repository that a directory of the input lies in, and its path there. Outside any, `spec.path` tells how deep it is. */
export function placeOf(
  directory: string,
  { root: exported }: Input,
  specPath = '.',
): { checkout: Checkout; directory: string } {
  const real = realPath(directory);
  const implied = real.endsWith(sep + specPath) ? real.slice(0, -specPath.length - 1) : real;
  const root = exported && isWithin(exported, real) ? exported : (repositoryOf(real) ?? implied);
  const checkout =
    root === exported
      ? { ...directoryCheckout(root), show: (path: string) => join(root, path) }
      : directoryCheckout(root);
  return { checkout, directory: relative(root, real).replaceAll(sep, '/') || '.' };
}

export const flux: Deployer = {
  async render(app, site) {
    const { input, intent, overrides } = app;
    const namespace = await namespaceOf(app, site);
    const address = addressIn(namespace, app.inventory as InventoryName);
    const directory = onlyDirectoryOf(input);
    const loaded = directory ? undefined : await loadInput(input, plainReading(app, site));

    const live =
      site.deployed === 'record' ? await readKustomization(address, await site.cluster()) : undefined;
    const metadata = { namespace: address.namespace, name: address.name };
    const kustomization = live ?? {
      apiVersion: `${FLUX_KUSTOMIZATION.group}/v1`,
      kind: FLUX_KUSTOMIZATION.kind,
      metadata,
      spec: { prune: true, decryption: {} },
    };
    const specPath = fromTop(textAt(kustomization, 'spec', 'path') ?? '');
    const place = directory
      ? placeOf(directory, input, specPath)
      : { checkout: site.sources.own.checkout, directory: specPath };
    const source = foundValue(await site.find(sourceIdOf(kustomization)))?.object;
    const members = new Set(membersOf(live).map(keyOf));
    const buildWith = (
      controller: Controller,
    ): ReturnType<typeof renderVariants<Pick<Package, 'manifests' | 'notices'>>> => {
      const artifact = artifactOf(place.checkout, textAt(source, 'spec', 'ignore'));
      const build = {
        kustomization: { object: kustomization, source: { file: '', line: 1 } },
        artifact,
        directory: place.directory,
        controller,
        resources: loaded?.manifests,
      };
      return renderVariants(
        async (variant) =>
          intent === 'destroy' ? { manifests: [], notices: [] } : buildKustomization(build, site, variant),
        { isPublic: (object) => members.has(keyOf(idOf(object))), reveals: overrides.showSecrets === true },
      );
    };

    const running = await findController('kustomize-controller', site);
    const first = await buildWith(running);
    // The Kustomization that installs Flux brings the controller that builds it from then on.
    const brought = first.manifests.find(
      ({ object }) => keyOf(idOf(object)) === keyOf(controllerId('kustomize-controller')),
    );
    const controller = brought ? controllerFrom('kustomize-controller', brought.object) : running;
    const built = brought ? await buildWith(controller) : first;

    const assumed = {
      code: 'assumed-spec',
      message: `There is no Kustomization ${qualifiedName(address)} to read, so it is taken to have "prune: true", and objects without a namespace to be in "${namespace}".`,
    };
    return {
      app,
      manifests: built.manifests,
      leftOut: loaded?.leftOut ?? [],
      notices: loaded?.notices ?? [],
      readInventory: async (cluster) =>
        kustomizationPackage(
          built,
          { kustomization, controller, members: membersOf(live), defaultNamespace: '' },
          app,
          cluster.mapper,
        ),
      assumeInventory: async (previous, { mapper }) =>
        kustomizationPackage(
          { ...built, notices: [assumed] },
          { kustomization, controller, members: idsOf(previous), defaultNamespace: namespace },
          app,
          mapper,
        ),
    };
  },
};
