// What is sent for a manifest, and how sure that is.

import { pathsFor } from '../diff/field-rules.ts';
import { normalise } from '../diff/normalise.ts';
import { placesOf } from '../diff/unknown.ts';
import type { Inventory } from '../inventory/inventory.ts';
import type { Step } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import type { PlanContext } from './context.ts';
import type { DesiredObject } from './desired-objects.ts';
import type { DryRunInput } from './dry-run/result.ts';
import { withLiveValues } from './ignore.ts';
import { mutate, type Mutated } from './mutations/resolve.ts';

export interface ManifestToSend extends Mutated {
  /** How many differences an ignore rule hides. */
  readonly hidden?: number;
}

function placeholdersOf(
  { unverifiedReason }: DesiredObject,
  { deployer }: Inventory,
): DryRunInput['unknownIn'] {
  const pattern = unverifiedReason ? deployer?.placeholder : undefined;
  const isIdentity = (place: readonly Step[]): boolean => place.length === 2 && place[0] === 'metadata';
  return (
    pattern &&
    ((result) =>
      placesOf(normalise(result), (text) => pattern.test(text)).filter((place) => !isIdentity(place)))
  );
}

/** The manifest, with the live values of ignored fields, the owner's marks, and its apply-time mutations. */
export async function manifestToSend(
  desiredObject: DesiredObject,
  live: KubeObject | undefined,
  context: PlanContext,
): Promise<ManifestToSend> {
  const { inventory, options } = context;
  const { id, object, problem, unverifiedReason } = desiredObject;
  const paths = pathsFor(options.ignore, id);
  const marked = inventory.mark(object);
  const ignoring =
    live && paths.length > 0 ? withLiveValues(marked, live, paths, options.manager) : undefined;
  const desired = ignoring ? inventory.mark(ignoring.manifest) : marked;
  return {
    hidden: ignoring?.hidden,
    ...(inventory.mutates && !problem
      ? await mutate(desired, context)
      : { desired, problem, unverifiedReason, unknownIn: placeholdersOf(desiredObject, inventory) }),
  };
}
