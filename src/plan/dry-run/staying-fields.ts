// Says when something that is not in the manifest stays anyway, and when someone else applies the same object.
import { groupBy } from '../../model/collections.ts';
import { finding, type Finding } from '../../model/finding.ts';
import { at, isEqual, recordAt, setAt, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import { pathTo } from '../../objects/diff/changes.ts';
import { isCoreSecret } from '../../objects/secrets/secret-values.ts';
import { overlap } from '../../objects/ssa/field-sets.ts';
import { type Leftover, leftoversOf } from '../../objects/ssa/leftovers.ts';
import { isApplyBy, managedEntries, type ManagedEntry } from '../../objects/ssa/managed-fields.ts';
import { probeContent } from './probe.ts';
import type { DryRunInput } from './result.ts';

/** The control plane's own writes are how a cluster works, not something left behind. */
const CONTROL_PLANE =
  /^(?:kube-(?:apiserver|controller-manager|scheduler)|kubelet|clusterrole-aggregation-controller|k3s|cloud-controller-manager|kubectl-last-applied|kubectl-rollout)$/;
const BY_HAND = /^(?:kubectl|before-first-apply)/;

/** A Secret's key that was written through stringData has no owner, so no apply removes it. */
function ownerlessKeys(
  { desired }: DryRunInput,
  result: KubeObject,
  entries: readonly ManagedEntry[],
): string[] {
  if (!isCoreSecret(result)) return [];
  const isOwned = (key: string): boolean =>
    at(desired, 'stringData', key) !== undefined ||
    entries.some(({ fieldsV1 }) => at(fieldsV1, 'f:data', `f:${key}`) !== undefined);
  return Object.keys(recordAt(result, 'data'))
    .filter((key) => !isOwned(key))
    .map((key) => pathTo('data', key));
}

/**
 * A manager that created an object also owns the fields that the server defaulted, and those are no leftovers. To
 * find them, a dry-run removes the candidates: a default comes back.
 */
async function withoutDefaults(
  leftovers: readonly Leftover[],
  input: DryRunInput,
  result: KubeObject,
): Promise<Leftover[]> {
  const fields = leftovers.filter(({ shape }) => shape === 'field');
  if (fields.length === 0 || !input.live) return [...leftovers];
  const answer = await probeContent(
    input,
    input.live,
    fields.reduce((object, { steps }) => setAt(object, steps, undefined), result),
  );
  return leftovers.filter(
    ({ shape, steps }) =>
      shape !== 'field' || (answer.ok && !isEqual(valueAt(answer.value, steps), valueAt(result, steps))),
  );
}

/** `result` has the field sets as they will be after the apply. */
export async function ownershipFindings(input: DryRunInput, result: KubeObject): Promise<Finding[]> {
  const { type, manager } = input.request;
  if (type !== 'apply') return [];
  const entries = managedEntries(result);
  const isAlone = [...entries, ...managedEntries(input.live)].every(
    (entry) => entry.subresource || isApplyBy(entry, manager),
  );
  if (isAlone && !isCoreSecret(result)) return [];
  const ours = entries.find((entry) => isApplyBy(entry, manager))?.fieldsV1 ?? {};
  const leaving = [
    ...input.context.rules.update.absorbedManagers(entries, result),
    ...entries.filter((entry) => isApplyBy(entry, manager)),
  ];
  const others = entries.filter(
    (entry) =>
      !leaving.includes(entry) &&
      !entry.subresource &&
      !CONTROL_PLANE.test(entry.manager ?? '') &&
      entry.apiVersion === result.apiVersion,
  );

  const leftovers = others.flatMap(({ manager: name = '', fieldsV1: theirs = {} }) => {
    // Of what a controller adds, only map keys and list items outside metadata are reported: users take those for
    // their own.
    const wroteManifest = BY_HAND.test(name) || overlap(ours, theirs);
    return leftoversOf(result, ours, theirs, name).filter(
      ({ shape, path }) => wroteManifest || (shape !== 'field' && !/(?:^|\.)metadata\b/.test(path)),
    );
  });
  const staying = [
    ...groupBy(await withoutDefaults(leftovers, input, result), (leftover) => leftover.manager),
  ].map(
    ([owner, held]) =>
      `Not in the manifest, and staying because "${owner}" owns ${held.length === 1 ? 'it' : 'them'}: ${enumerate(held.map(({ path }) => path))}.`,
  );
  const ownerless = ownerlessKeys(input, result, entries);
  const unowned = `Not in the manifest, and staying because no manager owns a key that was applied as stringData: ${enumerate(ownerless)}. Remove it with kubectl patch.`;

  const appliers = managedEntries(input.live).filter(
    ({ operation, subresource, manager: name = '', fieldsV1 }) =>
      operation === 'Apply' &&
      !subresource &&
      name !== manager &&
      !CONTROL_PLANE.test(name) &&
      !leaving.some((entry) => entry.manager === name) &&
      overlap(ours, fieldsV1 ?? {}),
  );
  return [
    ...[...staying, ...(ownerless.length > 0 ? [unowned] : [])].map((message) =>
      finding('field-stays', message),
    ),
    ...appliers.map(({ manager: name }) =>
      finding(
        'other-manager',
        `"${name}" applies this object too, and this plan is for "${manager}". If that is what deploys it, pass --field-manager ${name}.`,
      ),
    ),
  ];
}
