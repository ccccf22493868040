// Objects that more than one app wants.
import { type Action, errorResult, hasReason, withResult } from '../../model/action.ts';
import { keyOf } from '../../model/identity.ts';
import { without } from '../../model/json.ts';
import { describeSource } from '../../model/object.ts';
import { changesBetween } from '../../objects/diff/changes.ts';
import { withoutStringData } from '../../objects/secrets/secret-values.ts';
import type { DesiredObject } from '../desired-objects.ts';

export interface Claim {
  readonly app: string;
  readonly manager: string;
  readonly desiredObject: DesiredObject;
}

/** Drops an implied object, such as a Namespace that is created on demand, if another app or an earlier one has it. */
export function withoutNeedlessImplied<T extends { readonly objects: readonly DesiredObject[] }>(
  apps: readonly T[],
): T[] {
  const provided = new Set(
    apps.flatMap(({ objects }) => objects.filter(({ implied }) => !implied).map(({ id }) => keyOf(id))),
  );
  return apps.map((app) => ({
    ...app,
    objects: app.objects.filter(
      ({ id, implied }) => !implied || (!provided.has(keyOf(id)) && provided.add(keyOf(id))),
    ),
  }));
}

/**
 * The first path at which the two manifests differ. If both apps use one field manager, a field that only one of them
 * sets counts too, because the other's apply removes it.
 */
function disagreement(a: Claim, b: Claim): string | undefined {
  const [ours, theirs] = [a, b].map(({ desiredObject }) =>
    without(withoutStringData(desiredObject.object), 'apiVersion'),
  );
  return changesBetween(ours ?? {}, theirs ?? {}).find(
    ({ before, after }) => a.manager === b.manager || (before !== undefined && after !== undefined),
  )?.path;
}

/** `rivals` are the other apps' claims on the same object. */
export function checkRivals(action: Action, own: Claim, rivals: readonly Claim[]): Action {
  for (const rival of rivals) {
    const path = disagreement(own, rival);
    const { source, hiddenFields } = rival.desiredObject;
    // A path can hold a list item's name.
    const place = hiddenFields || own.desiredObject.hiddenFields ? '' : ` in ${path}`;
    const message = `The app ${rival.app} deploys it too (${describeSource(source)}), and differs${place}, so each undoes the other. Keep it in one app.`;
    if (path !== undefined) return withResult(action, errorResult('collision', message));
  }
  return action;
}

/** Whether the deployer would write the object, if nothing were in its way. */
export const isClaimed = (action: Action): boolean => !hasReason(action, 'ignored');
