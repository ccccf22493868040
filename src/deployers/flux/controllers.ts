// Where Flux's versions differ. A FluxInstance or the controllers' own Deployments tell which one runs; without them, it is Flux 2.8.
import { oncePer, remember } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { describeId, idOf, named, type ObjectId } from '../../model/identity.ts';
import { type Json, listAt, textAt, textsAt } from '../../model/json.ts';
import { DEPLOYMENT } from '../../model/kinds.ts';
import { foundValue } from '../../model/lookup.ts';
import type { KubeObject } from '../../model/object.ts';
import type { ObjectFinder } from '../deployer.ts';
import { type ControllerName, FLUX_INSTANCE } from '../flux-operator/kinds.ts';

export interface Controller {
  readonly version: readonly number[];
  isAtLeast(major: number, minor: number, patch?: number): boolean;
  /** The value of a flag such as `default-service-account`; "true" for a switch. */
  flag(name: string): string | undefined;
  /** The values of a flag that can be repeated. */
  flags(name: string): string[];
  gate(name: string): boolean | undefined;
}

const IN_FLUX_2_8: Readonly<Record<ControllerName, string>> = {
  'kustomize-controller': '1.8.5',
  'helm-controller': '1.5.5',
};

const containerOf = (name: ControllerName, deployment: KubeObject | undefined): Json | undefined =>
  listAt(deployment, 'spec', 'template', 'spec', 'containers').find((each) =>
    textAt(each, 'image')?.includes(name),
  );

const versionOf = (container: Json | undefined): string | undefined =>
  /:v?(\d+\.\d+\.\d+)/.exec(textAt(container, 'image') ?? '')?.[1];

export function controllerFrom(name: ControllerName, deployment: KubeObject | undefined): Controller {
  const container = containerOf(name, deployment);
  const version = (versionOf(container) ?? IN_FLUX_2_8[name]).split('.').map(Number);
  const values = (flag: string): string[] =>
    textsAt(container, 'args').flatMap((arg) =>
      arg === `--${flag}` ? 'true' : arg.startsWith(`--${flag}=`) ? arg.slice(flag.length + 3) : [],
    );
  const gates = new Map(
    values('feature-gates')
      .flatMap((list) => list.split(','))
      .map((gate) => [gate.split('=')[0]?.trim(), gate.endsWith('=true')]),
  );
  return {
    version,
    isAtLeast: (...[major, minor, patch = 0]) =>
      ([major, minor, patch].map((part, index) => (version[index] ?? 0) - part).find(Boolean) ?? 0) >= 0,
    flag: (flag) => values(flag).at(-1),
    flags: values,
    gate: (gate) => gates.get(gate),
  };
}

/** Every app asks, and an instance's patches take a while to apply. */
const installedBy = oncePer<KubeObject, Map<string, Promise<Controller>>>(() => new Map());

export async function findController(
  name: ControllerName,
  { find, list }: ObjectFinder,
): Promise<Controller> {
  // A cluster has one instance at most. The change's own version of it tells what the controller is about to become.
  const instance = foundValue(await list(FLUX_INSTANCE, ''))?.at(-1)?.object;
  const namespace = instance?.metadata.namespace ?? 'flux-system';
  const deployment = foundValue(await find(named(DEPLOYMENT, namespace, name)))?.object;
  if (!instance || (instance.metadata.uid && deployment)) return controllerFrom(name, deployment);
  const running = versionOf(containerOf(name, deployment));
  return remember(installedBy(instance), `${name} ${running}`, async () => {
    const { deploymentFor } = await import('../flux-operator/distribution.ts');
    return controllerFrom(name, deploymentFor(name, instance, running));
  });
}

/** With --no-cross-namespace-refs, a controller deploys nothing from a source in another namespace. */
export function refuseForeignSource(owner: KubeObject, source: ObjectId, controller: Controller): void {
  if (controller.flag('no-cross-namespace-refs') === 'true' && source.namespace !== idOf(owner).namespace)
    throw new UserError(
      `${describeId(idOf(owner))} names ${describeId(source)}, and Flux runs with --no-cross-namespace-refs. Use a source in its own namespace.`,
    );
}
