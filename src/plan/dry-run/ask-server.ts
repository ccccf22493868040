// Turns the server's answer to one write into an action's result.
import { isQuantityFault, isTransient, type Rejection } from '../../cluster/rejection.ts';
import type { ActionResult } from '../../model/action.ts';
import { placesOfBadQuantities } from '../../model/quantity.ts';
import { enumerate } from '../../model/words.ts';
import { withUnknowns } from '../../objects/diff/unknown.ts';
import { wasAppliedClientSide } from '../../objects/ssa/last-applied.ts';
import { movesOwnership, ownsStatus } from '../../objects/ssa/managed-fields.ts';
import { classify, conflictResult } from '../classify.ts';
import { rejectedResult } from '../rejected.ts';
import { attempt } from './attempt.ts';
import { recordedVersions } from './old-versions.ts';
import { afterMigration } from './removed-fields.ts';
import { immutableResult } from './replace.ts';
import { type Accepted, type DryRunInput, forced, localResult, mayConflict } from './result.ts';
import { returningFields } from './returning-fields.ts';
import { ownershipFindings } from './staying-fields.ts';

export interface Answer {
  readonly result: ActionResult;
  /** The rejection behind an Error. Another object of the change may turn out to remove its cause. */
  readonly rejection?: Rejection;
  readonly needs?: readonly string[];
}

const CLIENT_SIDE_HINT =
  'It was last applied client-side. If plain "kubectl apply" deploys it, pass --server-side=false.';

async function acceptedResult(
  { result, verified, findings }: Accepted,
  input: DryRunInput,
): Promise<ActionResult> {
  const { desired, live, request } = input;
  const { object, unknown } = withUnknowns(result, desired, live, input.unknownIn?.(result));
  const ownership = live && verified !== 'none' ? await ownershipFindings(input, result) : [];
  const returning = live && verified === 'server' ? await returningFields(input, live, result) : [];
  const hasStatus = [live, result].some((each) => ownsStatus(each, request.manager));
  const classified = classify(live, object, verified, [...findings, ...ownership, ...returning], hasStatus);
  if (classified.type !== 'Unchanged') return unknown.length > 0 ? { ...classified, unknown } : classified;
  return live && movesOwnership(live, result, request.manager)
    ? { ...classified, movesOwnership: true }
    : classified;
}

export async function askServer(input: DryRunInput): Promise<Answer> {
  const { desired, live, request, context } = input;
  if (live && request.type === 'replace' && request.recreates)
    return { result: await immutableResult(input, live, undefined, true) };
  const first = await attempt(input, desired);
  const dryRun = first.ok ? await afterMigration(first, input) : first;
  if (dryRun.ok) return { result: await acceptedResult(dryRun, input), needs: dryRun.needs };

  const { failure, rejection } = dryRun;
  // A conflict hides both the rest of the difference and whether the object is valid.
  if (rejection.type === 'field-conflict' && mayConflict(input))
    return {
      result: conflictResult(
        rejection.conflicts,
        (await askServer(forced(input))).result,
        request.manager === 'kubectl' && wasAppliedClientSide(live) ? CLIENT_SIDE_HINT : undefined,
      ),
    };
  if (input.unverifiedReason && !isTransient(failure) && ![401, 403].includes(failure.status))
    return {
      result: await acceptedResult(localResult(input, desired, 'The server refuses it as it stands.'), input),
    };
  const replaces = live !== undefined && context.rules.update.replaces(failure, desired, live);
  if (live && (replaces || rejection.type === 'immutable'))
    return {
      result: await immutableResult(input, live, 'fields' in rejection ? rejection.fields : [], replaces),
    };
  const versions = ['old-managed-fields', 'malformed'].includes(rejection.type)
    ? recordedVersions(live, desired)
    : [];
  const refused = rejectedResult(failure, input.sensitive);
  const quantities = isQuantityFault(failure)
    ? placesOfBadQuantities(desired).map((place) =>
        place
          .map((step) => (typeof step === 'number' ? `[${step}]` : `.${step}`))
          .join('')
          .slice(1),
      )
    : [];
  const message =
    quantities.length > 0
      ? `${enumerate(quantities)}: this is no quantity. Write a number with a suffix such as m, k, M, G, Mi, Gi or Ti, and no B.`
      : versions.length > 0
        ? `${refused.message} Its managedFields name ${enumerate(versions)}.`
        : refused.message;
  const result = { ...refused, message };
  return {
    result: result.verified === 'none' ? result : { ...result, verified: dryRun.verified },
    rejection,
  };
}
