// An ignored field gets its live value in the manifest itself. So the apply sends just what the plan showed.
import { type FieldPath, spotsOf } from '../objects/diff/field-path.ts';
import { normalise } from '../objects/diff/normalise.ts';
import { flatten, skipResult } from '../model/action.ts';
import { indexBy } from '../model/collections.ts';
import { keyOf } from '../model/identity.ts';
import { stringifyJson } from '../model/json-text.ts';
import { entriesOf, isEqual, type Json, listAt, recordAt, setAt, toPointer, valueAt } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import type { Plan } from '../model/plan.ts';
import { isCoreSecret, SECRET_FIELDS } from '../objects/secrets/secret-values.ts';
import { applyLocally } from '../objects/ssa/local-apply.ts';

export const IGNORED = skipResult('ignored', 'An ignore rule in the config leaves this object alone.');

/** A Secret's ignored key must not come back in through stringData. */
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

/** The manifest with the live values standing in, and how many differences that hides. */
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

/** Notes on each action what `unignored`, the same plan without ignore rules, says of its object, where that differs. */
export function withUnignored(plan: Plan, unignored: Plan): Plan {
  const real = indexBy(unignored.actions, ({ id }) => keyOf(id));
  return {
    ...plan,
    actions: plan.actions.map((action) => {
      const other = real.get(keyOf(action.id)) ?? action;
      return stringifyJson(flatten(other)) === stringifyJson(flatten(action))
        ? action
        : { ...action, unignored: other };
    }),
  };
}
