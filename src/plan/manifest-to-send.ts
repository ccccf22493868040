// What is sent for a manifest, and how sure that is.
import { isEqual, type Step, valueAt } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { counterpartIn } from '../objects/diff/field-path.ts';
import { pathsFor } from '../objects/diff/field-rules.ts';
import type { PlanContext } from './context.ts';
import type { DesiredObject } from './desired-objects.ts';
import { withLiveValues } from './ignore.ts';
import { mutate, type Mutated } from './mutations/resolve.ts';

export interface ManifestToSend extends Mutated {
  /** How many differences an ignore rule hides. */
  readonly ignoredFields?: number;
}

/** The manifest, with the live values of ignored fields, the owner's marks, and its apply-time mutations. */
export async function manifestToSend(
  { id, object, problem, unverifiedReason, unknownFields = [] }: DesiredObject,
  live: KubeObject | undefined,
  context: PlanContext,
): Promise<ManifestToSend> {
  const { rules, options } = context;
  const paths = pathsFor(options.ignore, id);
  const marked = live ? rules.update.keepLive(rules.mark(object), live) : rules.mark(object);
  const ignoring = live && paths.length > 0 ? withLiveValues(marked, live, paths, rules.manager) : undefined;
  const desired = ignoring ? rules.mark(ignoring.manifest) : marked;
  const unknownIn = (result: KubeObject): Step[][] =>
    unknownFields
      .map((place) => [counterpartIn(result, object, place), counterpartIn(live, object, place)] as const)
      // A sandbox holds the same stand-in, if what it stands for has not changed.
      .filter(
        ([after, before]) =>
          valueAt(result, after) !== undefined && !isEqual(valueAt(result, after), valueAt(live, before)),
      )
      .map(([after]) => after);
  return {
    ignoredFields: ignoring?.hidden,
    ...(rules.traits.mutates && !problem
      ? await mutate(desired, context)
      : { desired, problem, unverifiedReason, unknownIn }),
  };
}
