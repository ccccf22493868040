// Tells what a branch does from what was so before it: a live cluster's drift, and the base's own faults.
import { baseOf, type Environment, type Prepared } from '../environments/environment.ts';
import { withStandingFindings } from '../findings/findings.ts';
import { type Action, blocksApply, flatten, hasReason } from '../model/action.ts';
import { groupBy, indexBy, unique } from '../model/collections.ts';
import { UserError } from '../model/errors.ts';
import { type Finding, FINDING_SEVERITY } from '../model/finding.ts';
import { keyOf } from '../model/identity.ts';
import { isEqual, type Json } from '../model/json.ts';
import { describeSource, type Source } from '../model/object.ts';
import type { Plan } from '../model/plan.ts';
import { counterpartIn } from '../objects/diff/field-path.ts';
import { normalise } from '../objects/diff/normalise.ts';
import { isSecret, SECRET_FIELDS } from '../objects/secrets/secret-values.ts';
import { type AppsRequest, planApps, type PlannedApps, type PlanSettings } from './plan-cluster.ts';

export interface BaseRequest extends AppsRequest {
  /** Whether the run has a base revision. It may have one and no `bases`, if every app is new. */
  readonly hasBase: boolean;
}

const plansOf = ({ outcomes }: PlannedApps): Plan[] =>
  [...outcomes.values()].flatMap((outcome) => (outcome instanceof UserError ? [] : [outcome]));

const actionsOf = (planned: PlannedApps): Action[] => plansOf(planned).flatMap(({ actions }) => actions);

function mapPlans(planned: PlannedApps, revise: (plan: Plan, app: string) => Plan): PlannedApps {
  const outcomes = [...planned.outcomes].map(
    ([app, outcome]) => [app, outcome instanceof UserError ? outcome : revise(outcome, app)] as const,
  );
  return { ...planned, outcomes: new Map(outcomes) };
}

function resultOf(action: Action): Json {
  const { type, reason, updated } = flatten(action);
  // An Error has no `updated` that would show an edit.
  return [type, reason ?? null, updated ?? (type === 'Error' ? action.desired : undefined) ?? null];
}

/** `atBase` is from the plan of the base revision against the same live cluster. */
export function withLiveCause(action: Action, atBase: Action | undefined): Action {
  if (action.type === 'Unchanged') return action;
  if (!atBase || atBase.type === 'Unchanged') return { ...action, cause: 'change' };
  return { ...action, cause: isEqual(resultOf(action), resultOf(atBase)) ? 'drift' : 'both' };
}

/**
 * A message as it is compared. The server lists faults in no fixed order, an edit elsewhere moves the item at fault
 * within its list, and a file has another name and line at the base.
 */
const wordsOf = (message: string | undefined, sources: readonly Source[]): string[] =>
  sources
    .map(describeSource)
    .sort((a, b) => b.length - a.length)
    .reduce((text, source) => text.replaceAll(source, ''), message ?? '')
    .replace(/\[\d+\]/g, '')
    .split(/[\s,;[\]]+/)
    .map((word) => word.replace(/\.$/, ''))
    .filter(Boolean)
    .sort();

/** The Error, with the edit that the branch makes to the object. */
function withEdit(action: Action, { desired: before, hiddenValues: hiddenAtBase = [] }: Action): Action {
  const { desired: after, hiddenValues = [] } = action;
  if (action.type !== 'Error' || action.updated || !before || !after) return action;
  const [original, updated] = [normalise(before), normalise(after)];
  // A Secret that fails may have its values under a misspelt key, where no mask would find them.
  const strayKeys = isSecret(after)
    ? unique([before, after].flatMap(Object.keys)).filter(
        (key) => !['apiVersion', 'kind', 'metadata', 'type', 'immutable', ...SECRET_FIELDS].includes(key),
      )
    : [];
  return {
    ...action,
    original,
    updated,
    hiddenValues: [
      ...hiddenValues.map(({ after: place }) => ({
        before: counterpartIn(original, updated, place),
        after: place,
      })),
      ...hiddenAtBase.map(({ after: place }) => ({
        before: place,
        after: counterpartIn(updated, original, place),
      })),
      ...strayKeys.map((key) => ({ before: [key], after: [key] })),
    ],
  };
}

/** Only a finding that says what is amiss can be old. That something was not checked is as true of the branch. */
const mayBeOld = ({ code }: Finding): boolean => FINDING_SEVERITY[code] !== 'info';

/**
 * `atBase` is from the plan of the base revision in a sandbox that holds just that. `sources` are those of the object's
 * manifests, in every app and at both revisions.
 */
export function withSandboxCause(
  action: Action,
  atBase: Action | undefined,
  sources: readonly Source[],
): Action {
  const isSame = (a: string | undefined, b: string | undefined): boolean =>
    isEqual(wordsOf(a, sources), wordsOf(b, sources));
  const findings = action.findings.map((each): Finding =>
    mayBeOld(each) &&
    atBase?.findings.some((old) => old.code === each.code && isSame(old.message, each.message))
      ? { ...each, alsoAtBase: true }
      : each,
  );
  if (action.type === 'Unchanged') return { ...action, findings };
  // A server that does not answer has refused nothing, and checked nothing.
  const isRefusal = blocksApply(action) && !hasReason(action, 'unavailable');
  const [now, before] = [flatten(action), atBase && flatten(atBase)];
  if (!atBase || !isRefusal || now.reason !== before?.reason || !isSame(now.message, before?.message))
    return { ...action, findings, cause: 'change' };
  const old: Action = { ...action, findings, alsoAtBase: true };
  return isEqual(action.desired, atBase.desired)
    ? { ...old, cause: 'drift' }
    : { ...withEdit(old, atBase), cause: 'both' };
}

/** With nothing of the base's version in the sandbox, what the branch removes from the app is not known. */
function withUnknownDeletes(plan: Plan, app: string): Plan {
  const notice = plan.notices.find(({ code }) => code === 'base-not-applied');
  return notice
    ? {
        ...plan,
        incomplete: [...(plan.incomplete ?? []), { code: 'base-unrendered', app, message: notice.message }],
      }
    : plan;
}

/** Plans the apps of one cluster, and with a base says of each action whether the branch causes it. */
export async function planAgainstBase(
  request: BaseRequest,
  environment: Pick<Environment, 'prepare' | 'prepareBase'>,
  settings: PlanSettings,
): Promise<PlannedApps> {
  if (!request.hasBase) return planApps(request, environment, settings);
  const planIn = (prepared: Prepared, apps: AppsRequest, impact: boolean): Promise<PlannedApps> =>
    planApps(apps, { prepare: async () => prepared }, { ...settings, impact });
  const prepared = await environment.prepare(request);
  const planned = await planIn(prepared, request, settings.impact);
  const baseRequest = { ...baseOf(request), precedes: request.precedes, removals: [] };

  if (prepared.coverage.hasLiveObjects) {
    const base = await planIn(await environment.prepareBase(request), baseRequest, false);
    return mapPlans(planned, (plan, app) => {
      const before = base.outcomes.get(app);
      const atBase = indexBy(before instanceof UserError ? [] : (before?.actions ?? []), ({ id }) =>
        keyOf(id),
      );
      return {
        ...plan,
        actions: plan.actions.map((action) => withLiveCause(action, atBase.get(keyOf(action.id)))),
      };
    });
  }

  // A sandbox has no drift, so the base is planned only if there is a fault that it might share.
  const faulty = actionsOf(planned).filter(
    (action) => action.source && (blocksApply(action) || action.findings.some(mayBeOld)),
  );
  const baseActions = async (): Promise<readonly Action[]> => {
    const ready = await environment.prepareBase(request);
    const base = await planIn(ready, baseRequest, false);
    const secrecy = { showSecrets: settings.showSecrets, mask: base.config.mask };
    return withStandingFindings(plansOf(base), new Set(faulty.map(({ id }) => keyOf(id))), ready, secrecy);
  };
  const before = faulty.length > 0 && request.bases.length > 0 ? await baseActions() : [];
  const [atBase, inBranch] = [before, actionsOf(planned)].map((actions) =>
    groupBy(actions, ({ id }) => keyOf(id)),
  );
  return mapPlans(planned, (plan, app) => ({
    ...withUnknownDeletes(plan, app),
    actions: plan.actions.map((action) => {
      const [old = [], fresh = []] = [atBase, inBranch].map((side) => side?.get(keyOf(action.id)));
      const sources = [...old, ...fresh].flatMap(({ source }) => source ?? []);
      // Several apps may have the object, and it may have moved from one to another.
      const judged = old.map((each) => withSandboxCause(action, each, sources));
      return (
        judged.find(({ alsoAtBase }) => alsoAtBase) ?? judged[0] ?? withSandboxCause(action, undefined, [])
      );
    }),
  }));
}
