// An ignored field gets its live value in the manifest itself. So the apply sends just what the plan showed.
import {
  type Action,
  type ActionResult,
  flatten,
  isChange,
  skipResult,
  withFindings,
  withResult,
} from '../model/action.ts';
import { stringifyJson } from '../model/json-text.ts';
import { entriesOf, isEqual, type Json, listAt, recordAt, setAt, toPointer, valueAt } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import type { Plan } from '../model/plan.ts';
import { type FieldPath, spotsOf } from '../objects/diff/field-path.ts';
import { coversWhole, type FieldRule } from '../objects/diff/field-rules.ts';
import { normalise } from '../objects/diff/normalise.ts';
import { isCoreSecret, SECRET_FIELDS } from '../objects/secrets/secret-values.ts';
import { applyLocally } from '../objects/ssa/local-apply.ts';
import type { PlannedAction } from './cache.ts';

export const IGNORED = skipResult('ignored', 'An ignore rule in the config leaves this object alone.');

/**
 * Moves a Secret's ignored keys from stringData to data. The server would otherwise write stringData over the live
 * value.
 */
function movedToData(manifest: KubeObject, path: FieldPath): { manifest: KubeObject; path: FieldPath } {
  const [first, ...rest] = path;
  if (!isCoreSecret(manifest) || !first || !('key' in first) || !SECRET_FIELDS.includes(first.key))
    return { manifest, path };
  const [next] = rest;
  const moving = entriesOf(recordAt(manifest, 'stringData')).filter(
    ([key]) => !next || !('key' in next) || next.key === key,
  );
  const move = (secret: KubeObject, [key, value]: [string, Json]): KubeObject =>
    setAt(
      setAt(secret, ['stringData', key], undefined),
      ['data', key],
      Buffer.from(String(value)).toString('base64'),
    );
  return { manifest: moving.reduce(move, manifest), path: [{ key: 'data' }, ...rest] };
}

/** The manifest with each ignored field set to its live value, and the number of differences that this hides. */
export function withLiveValues(
  written: KubeObject,
  live: KubeObject,
  paths: readonly FieldPath[],
  manager: string,
): { manifest: KubeObject; hidden: number } {
  const present = normalise(live);
  let [result, hidden] = [written, 0];
  for (const given of paths) {
    const { manifest, path } = movedToData(result, given);
    const applied = normalise(applyLocally(live, manifest, manager).object);
    const changing = new Set(
      spotsOf(path, present, applied)
        .filter(({ before, after }) => !isEqual(valueAt(present, before), valueAt(applied, after)))
        .map(({ before }) => toPointer(before)),
    );
    result = manifest;
    // From the end, so that removing a list item does not move those still to come.
    for (const { before, after } of spotsOf(path, present, manifest).toReversed()) {
      const itemDepth = after.slice(0, -1).findLastIndex((step) => typeof step === 'number') + 1;
      // A field of a list item that is itself added or removed goes with its item.
      const isInBoth =
        valueAt(present, before.slice(0, itemDepth)) !== undefined &&
        valueAt(manifest, after.slice(0, itemDepth)) !== undefined;
      if (!isInBoth || !changing.has(toPointer(before))) continue;
      const [value, last] = [valueAt(present, before), before.at(-1)];
      const parent = valueAt(result, after.slice(0, -1));
      const isMissingItem = typeof last === 'number' && valueAt(manifest, after) === undefined;
      result = isMissingItem
        ? setAt(result, after.slice(0, -1), listAt(parent).toSpliced(last, 0, value ?? null))
        : setAt(result, after, value);
      hidden++;
    }
  }
  return { manifest: result, hidden };
}

/** `checked` is the real action after the checks across objects. What those have found holds whatever is ignored. */
export function withFieldsIgnored(checked: Action, tried: PlannedAction | undefined): Action {
  if (!tried?.ignoring || checked.type !== tried.action.type) return checked;
  const added = checked.findings.filter((each) => !tried.action.findings.includes(each));
  return withFindings({ ...tried.ignoring, stage: checked.stage }, isChange(tried.ignoring) ? added : []);
}

const isSameResult = (a: ActionResult, b: ActionResult): boolean =>
  a === b || stringifyJson(flatten(a)) === stringifyJson(flatten(b));

/**
 * The actions as the ignore rules show them, each with what the deployer really does where that differs. `ignoring` are
 * the `real` actions, in the same order, with the live values of ignored fields.
 */
export function asDisplayed(
  real: readonly Action[],
  ignoring: readonly Action[],
  rules: readonly FieldRule[],
): Action[] {
  return real.map((action, index) => {
    const other = ignoring[index] ?? action;
    const shown = coversWhole(rules, action.id) ? withResult(action, IGNORED) : other;
    if (shown === other && !other.ignoredFields) return action;
    return isSameResult(shown, action) ? shown : { ...shown, unignored: action };
  });
}

/** Gates judge what the deployer really does, so `addFindings` sees that, and then what is shown where that is another change. */
export async function withFindingsBothWays<T extends { readonly plans: readonly Plan[] }>(
  plans: readonly Plan[],
  addFindings: (plans: readonly Plan[]) => Promise<T>,
): Promise<T> {
  const differing = plans.flatMap(({ actions }) => actions.filter(({ unignored }) => unignored));
  if (differing.length === 0) return addFindings(plans);
  const asDeployed = (action: Action): Action =>
    action.unignored ? { ...withResult(action, IGNORED), ...action.unignored } : action;
  const real = await addFindings(plans.map((plan) => ({ ...plan, actions: plan.actions.map(asDeployed) })));
  const shown = differing.some(isChange) ? (await addFindings(plans)).plans : plans;
  return {
    ...real,
    plans: real.plans.map((plan, index) => ({
      ...plan,
      actions: plan.actions.map((unignored, place) => {
        const action = shown[index]?.actions[place];
        return action?.unignored ? { ...action, unignored } : unignored;
      }),
    })),
  };
}
