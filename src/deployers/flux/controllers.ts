// Where Flux's versions differ. The controllers' own Deployments tell which one runs; without them, it is Flux 2.8.
import { named, type ObjectId } from '../../model/identity.ts';
import { listAt, textAt, textsAt } from '../../model/json.ts';
import { DEPLOYMENT } from '../../model/kinds.ts';
import { foundValue } from '../../model/lookup.ts';
import type { KubeObject } from '../../model/object.ts';
import type { ObjectFinder } from '../deployer.ts';

export interface Controller {
  isAtLeast(major: number, minor: number, patch?: number): boolean;
  /** The value of a flag such as `default-service-account`; "true" for a switch. */
  flag(name: string): string | undefined;
  gate(name: string): boolean | undefined;
}

const IN_FLUX_2_8 = { 'kustomize-controller': '1.8.0', 'helm-controller': '1.5.0' };
export type ControllerName = keyof typeof IN_FLUX_2_8;

const controllerId = (name: ControllerName): ObjectId => named(DEPLOYMENT, 'flux-system', name);

export function controllerFrom(name: ControllerName, deployment: KubeObject | undefined): Controller {
  const container = listAt(deployment, 'spec', 'template', 'spec', 'containers').find((each) =>
    textAt(each, 'image')?.includes(name),
  );
  const version = (/:v?(\d+\.\d+\.\d+)/.exec(textAt(container, 'image') ?? '')?.[1] ?? IN_FLUX_2_8[name])
    .split('.')
    .map(Number);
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
    isAtLeast: (...[major, minor, patch = 0]) =>
      ([major, minor, patch].map((part, index) => (version[index] ?? 0) - part).find(Boolean) ?? 0) >= 0,
    flag: (flag) => values(flag).at(-1),
    gate: (gate) => gates.get(gate),
  };
}

export const findController = async (name: ControllerName, { find }: ObjectFinder): Promise<Controller> =>
  controllerFrom(name, foundValue(await find(controllerId(name)))?.object);
