// Objects that a sandbox cannot hold, because it lacks their CRD or their API server, are compared as text.
import type { Mapper } from '../../cluster/mapper.ts';
import { counterpartIn } from '../../objects/diff/field-path.ts';
import { normalise } from '../../objects/diff/normalise.ts';
import {
  type Action,
  type ActionResult,
  hasReason,
  KNOWN_AFTER_APPLY,
  type Spot,
  withResult,
} from '../../model/action.ts';
import { finding } from '../../model/finding.ts';
import { keyOf, type ObjectId } from '../../model/identity.ts';
import { isEqual, setAt, toPointer, valueAt } from '../../model/json.ts';
import { isBuiltInGroup } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { classify } from '../../plan/classify.ts';
import type { DesiredObject } from '../../plan/desired-objects.ts';
import { firstObjection } from '../../plan/prune/guards.ts';
import type { DeployerRules } from '../../plan/rules.ts';
import type { Seeded } from './seed.ts';

/** A kind of a built-in group that the server does not know is a mistake, not a missing CRD. */
export function cannotBeHeld(id: ObjectId, result: ActionResult, mapper: Mapper): boolean {
  const isBuiltIn =
    !id.group.includes('.') ||
    (isBuiltInGroup(id.group) &&
      mapper.versions.some(({ group, unavailable }) => group === id.group && !unavailable));
  return (
    hasReason(result, 'unavailable') ||
    (hasReason(result, 'unknown-kind') && !isBuiltIn && !mapper.preferred(id))
  );
}

const WHY = finding(
  'unverified',
  'The sandbox cannot hold this object, so the two manifests were only compared. If its CRD is kept elsewhere, pass --crds.',
);

export interface Unheld {
  /** The objects of all apps' bases that the sandbox did not take, by key. */
  readonly all: ReadonlyMap<string, Seeded>;
  /** Those of this app. */
  readonly own: readonly Seeded[];
  /** The branch's objects, of all apps, by key. */
  readonly wanted: ReadonlyMap<string, DesiredObject>;
}

const hiddenIn = (seeded: Seeded | undefined, updated: KubeObject | undefined): Spot[] =>
  seeded?.desiredObject.hiddenFields?.map((before) => ({
    before,
    after: counterpartIn(updated, seeded.desired, before),
  })) ?? [];

export function compareUnheld(
  actions: readonly Action[],
  { all, own, wanted }: Unheld,
  mapper: Mapper,
  rules: DeployerRules,
): Action[] {
  const compared = actions.map((action) => {
    const { id, desired } = action;
    const [before, manifest] = [all.get(keyOf(id)), wanted.get(keyOf(id))];
    if (!desired || !(cannotBeHeld(id, action, mapper) || (action.type === 'Create' && before)))
      return action;
    const places = (manifest?.unknownFields ?? []).filter(
      (place) =>
        valueAt(desired, place) !== undefined &&
        !isEqual(valueAt(desired, place), valueAt(before?.desired, place)),
    );
    const shown = places.reduce((object, place) => setAt(object, place, KNOWN_AFTER_APPLY), desired);
    const result = classify(before?.desired, shown, 'none', [...(manifest?.findings ?? []), WHY]);
    const known =
      result.type === 'Unchanged' || places.length === 0
        ? result
        : { ...result, unknown: places.map(toPointer) };
    return withResult({ ...action, hiddenValues: hiddenIn(before, desired) }, known);
  });
  const planned = new Set(actions.map(({ id }) => keyOf(id)));
  const removed = own
    .filter(
      ({ desiredObject: { id, implied } }) => !implied && !wanted.has(keyOf(id)) && !planned.has(keyOf(id)),
    )
    .map((seeded): Action => {
      const {
        desiredObject: { id, version },
        desired,
      } = seeded;
      const result = firstObjection(desired, rules.pruneGuards, []) ?? {
        type: 'Delete',
        verified: 'none',
        original: normalise(desired),
        findings: [WHY],
      };
      return { id, version, needs: [], stage: 0, hiddenValues: hiddenIn(seeded, undefined), ...result };
    });
  return [...compared, ...removed];
}
