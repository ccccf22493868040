// Where the sandbox could not take the base's version of an object, the manifests still show what the branch does to it.
// The base's manifest then stands for the live object, so that the findings see it.
import { type Action, KNOWN_AFTER_APPLY, type Spot, withResult } from '../../model/action.ts';
import { finding } from '../../model/finding.ts';
import { isEqual, setAt, toPointer, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { counterpartIn } from '../../objects/diff/field-path.ts';
import { normalise } from '../../objects/diff/normalise.ts';
import { classify } from '../../plan/classify.ts';
import type { DesiredObject } from '../../plan/desired-objects.ts';
import { firstObjection } from '../../plan/prune/guards.ts';
import type { PruneGuard } from '../../plan/rules.ts';
import type { Seeded } from './seed.ts';

const hiddenIn = ({ desiredObject, desired }: Seeded, updated: KubeObject | undefined): Spot[] =>
  desiredObject.hiddenFields?.map((before) => ({ before, after: counterpartIn(updated, desired, before) })) ??
  [];

/** The action as the difference between two manifests. `why` is a sentence. */
export function asManifestChange(
  action: Action,
  before: Seeded,
  after: DesiredObject | undefined,
  why: string,
): Action {
  const { desired } = action;
  if (!desired) return action;
  const places = (after?.unknownFields ?? []).filter(
    (place) =>
      valueAt(desired, place) !== undefined &&
      !isEqual(valueAt(desired, place), valueAt(before.desired, place)),
  );
  const shown = places.reduce((object, place) => setAt(object, place, KNOWN_AFTER_APPLY), desired);
  const findings = action.findings.filter(({ code }) => code !== 'exported-metadata');
  const result = classify(before.desired, shown, 'none', [...findings, finding('unverified', why)]);
  const known =
    result.type === 'Unchanged' || places.length === 0
      ? result
      : { ...result, unknown: places.map(toPointer) };
  return withResult({ ...action, live: before.desired, hiddenValues: hiddenIn(before, desired) }, known);
}

/** For an object that the branch removes. */
export function manifestRemoval(before: Seeded, guards: readonly PruneGuard[]): Action {
  const { id, version } = before.desiredObject;
  const result = firstObjection(before.desired, guards, []) ?? {
    type: 'Delete',
    verified: 'none',
    original: normalise(before.desired),
    findings: [
      finding('unverified', 'The sandbox could not take this object, so its deletion was not tried.'),
    ],
  };
  return {
    id,
    version,
    live: before.desired,
    needs: [],
    stage: 0,
    hiddenValues: hiddenIn(before, undefined),
    ...result,
  };
}
