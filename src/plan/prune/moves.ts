// An object that leaves one app and joins another. What happens depends on which of the two is deployed first.
import {
  type Action,
  type Create,
  hasReason,
  sidesOf,
  withFindings,
  withResult,
} from '../../model/action.ts';
import { finding } from '../../model/finding.ts';
import { isKind } from '../../model/identity.ts';
import { CRD, NAMESPACE, PV, PVC } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { normalise } from '../../objects/diff/normalise.ts';
import { withUnknowns } from '../../objects/diff/unknown.ts';
import { isSensitive } from '../../objects/secrets/secrecy.ts';
import { type AppContext, withoutChange } from '../context.ts';
import { tryFresh } from '../dry-run/replace.ts';
import { rejectedResult } from '../rejected.ts';
import { firstObjection } from './guards.ts';

export type Sequence = 'old-first' | 'new-first' | 'either';

export interface Move {
  /** The old app's action, or undefined if it has nothing to do. */
  readonly leaving: Action | undefined;
  readonly arriving: Action;
}

/** `leaving` is the old app's Delete, before its prune guards have been asked. `arriving` is the new app's action. */
export function judgeMove(
  leaving: Action,
  arriving: Action,
  sequence: Sequence,
  old: AppContext,
  names: { old: string; new: string },
): Move {
  const deletes = (object: KubeObject | undefined): boolean =>
    object !== undefined && !firstObjection(object, old.rules.pruneGuards, old.options.ignore);
  if (sequence === 'old-first' && deletes(leaving.live)) return { leaving, arriving };
  if (arriving.type !== 'Update' && arriving.type !== 'Unchanged') return { leaving, arriving };
  if (deletes(sidesOf(arriving).updated ?? leaving.live)) {
    const message = `The app ${names.new} takes it over, but ${old.rules.name} deletes it all the same. Protect it from that first.`;
    return { leaving: withFindings(leaving, [finding('still-referenced', message)]), arriving };
  }
  if (sequence === 'new-first' || !deletes(leaving.live)) return { leaving: undefined, arriving };
  const holdsData = [PVC, PV, NAMESPACE, CRD].some((kind) => isKind(leaving.id, kind));
  const message = `It moves here from ${names.old}. If that app is deployed first, it deletes the object before this one creates it again. Turn off its pruning for the move.`;
  return {
    leaving: undefined,
    arriving: withFindings(arriving, [finding(holdsData ? 'data-loss' : 'other-manager', message)]),
  };
}

/** The new app's action, given that the old app has deleted the object by then. */
export async function recreated(action: Action, app: AppContext): Promise<Action> {
  const { id, resource, desired, live, hiddenValues } = action;
  const request = desired && app.rules.request(desired, undefined);
  if (!resource || !desired || !request || 'verified' in request || hasReason(action, 'collision'))
    return action;
  const sensitive = isSensitive(app.options, id, [desired, live]) || hiddenValues !== undefined;
  const context = withoutChange(app);
  const fresh = await tryFresh({ id, resource, desired, live, request, context, sensitive });
  if (!fresh.ok) return withResult(action, rejectedResult(fresh.failure, sensitive));
  const { object, unknown } = withUnknowns(fresh.result, desired, undefined);
  const created: Create = {
    type: 'Create',
    verified: fresh.verified,
    findings: fresh.findings,
    updated: normalise(object),
    unknown: unknown.length > 0 ? unknown : undefined,
  };
  return withResult({ ...action, live: undefined, request }, created);
}
