// A field that leaves the manifest can stay all the same, because the server copies it back from the live object:
// `serviceAccountName` from its deprecated twin, or a Service's node port.
import { counterpartIn } from '../../objects/diff/field-path.ts';
import { type Finding, finding } from '../../model/finding.ts';
import { isEqual, type JsonObject, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import { leftoversOf } from '../../objects/ssa/leftovers.ts';
import { isApplyBy, managedEntries } from '../../objects/ssa/managed-fields.ts';
import { tryFresh } from './replace.ts';
import type { DryRunInput } from './result.ts';

export async function returningFields(
  input: DryRunInput,
  live: KubeObject,
  result: KubeObject,
): Promise<Finding[]> {
  const { type, manager } = input.request;
  const setOf = (object: KubeObject): JsonObject =>
    managedEntries(object).find((entry) => isApplyBy(entry, manager))?.fieldsV1 ?? {};
  if (type !== 'apply' || isEqual(setOf(live), setOf(result))) return [];
  const others = managedEntries(result).filter((entry) => !isApplyBy(entry, manager));
  const isUnowned = (path: string): boolean =>
    others.every(({ fieldsV1 = {} }) =>
      leftoversOf(result, {}, fieldsV1, '').every((held) => held.path !== path),
    );
  const unchanged = leftoversOf(result, setOf(result), setOf(live), manager).filter(
    ({ shape, steps, path }) =>
      shape === 'field' &&
      isEqual(valueAt(result, steps), valueAt(live, counterpartIn(live, result, steps))) &&
      isUnowned(path),
  );
  // A field that merely returns to its default needs no warning. A dry-run create of the manifest shows the defaults.
  const fresh = unchanged.length > 0 ? await tryFresh(input) : undefined;
  if (!fresh?.ok) return [];
  const paths = unchanged
    .filter(
      ({ steps }) =>
        !isEqual(valueAt(result, steps), valueAt(fresh.result, counterpartIn(fresh.result, result, steps))),
    )
    .map(({ path }) => path);
  const message = `No longer in the manifest, and staying because the server keeps the live value: ${enumerate(paths)}. Set the value that you want instead.`;
  return paths.length > 0 ? [finding('field-stays', message)] : [];
}
