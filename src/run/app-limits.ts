// A repository can declare apps without end. These limits end such a run.
import type { Inputs } from '../deployers/deployer.ts';
import { DECLARING_KINDS } from '../deployers/registry.ts';
import { UserError } from '../model/errors.ts';
import { count } from '../model/words.ts';

const MOST_LEVELS = 20;
const MOST_APPS = 5000;

export function refuseTooDeep(name: string, depth: number): void {
  if (depth > MOST_LEVELS)
    throw new UserError(
      `${name} is more than ${MOST_LEVELS} levels of apps deep, which is the limit. Check for apps that keep declaring new ones.`,
    );
}

export function refuseTooMany(apps: number): void {
  if (apps > MOST_APPS)
    throw new UserError(
      `there are more than ${count(MOST_APPS, 'app')}, which is the limit. Plan a part of the repository.`,
    );
}

/** kustomize takes minutes for so many objects, so they are counted in the text before it runs. */
export function refuseTooManyIn(inputs: Inputs | UserError | undefined): void {
  if (!inputs || inputs instanceof UserError) return;
  const groups = inputs.texts.flatMap((text) => [...text.matchAll(/^\{?"?apiVersion"?: *["']?([\w.]+)\//gm)]);
  refuseTooMany(groups.filter(([, group]) => DECLARING_KINDS.some((kind) => kind.group === group)).length);
}
