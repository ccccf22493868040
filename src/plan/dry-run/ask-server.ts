// Turns the server's answer to one apply into a verdict.

import { type Failure, isTransient } from '../../cluster/failure.ts';
import { withUnknowns } from '../../diff/unknown.ts';
import type { ActionResult } from '../../model/plan.ts';
import { movesOwnership } from '../../ssa/managed-fields.ts';
import { classify, conflictResult } from '../classify.ts';
import { conflictsOf, rejectedResult } from '../refusal.ts';
import { attempt } from './attempt.ts';
import { immutableFields } from './immutable.ts';
import { afterMigration } from './removed-fields.ts';
import { immutableResult } from './replace.ts';
import { type Accepted, type DryRunInput, localResult } from './result.ts';
import { ownershipFindings } from './staying-fields.ts';

export interface Answer {
  readonly result: ActionResult;
  readonly refusal?: Failure;
  readonly needs?: readonly string[];
}

async function acceptedResult(
  { result, verified, findings }: Accepted,
  input: DryRunInput,
): Promise<ActionResult> {
  const { desired, live, context } = input;
  const { object, unknown } = withUnknowns(result, desired, live, input.unknownIn?.(result));
  const ownership = live && verified !== 'none' ? await ownershipFindings(input, result) : [];
  const classified = classify(live, object, verified, [...findings, ...ownership]);
  if (classified.type !== 'Unchanged') return unknown.length > 0 ? { ...classified, unknown } : classified;
  return live && movesOwnership(live, result, context.options.manager)
    ? { ...classified, movesOwnership: true }
    : classified;
}

export async function askServer(input: DryRunInput, force: boolean): Promise<Answer> {
  const { desired, live } = input;
  const first = await attempt(input, desired, force);
  const dryRun = first.ok ? await afterMigration(first, input) : first;
  if (dryRun.ok) return { result: await acceptedResult(dryRun, input), needs: dryRun.needs };

  const { failure } = dryRun;
  const [conflicts, immutable] = [conflictsOf(failure), immutableFields(failure)];
  // A conflict hides both the rest of the difference and whether the object is valid.
  if (conflicts.length > 0 && !force)
    return { result: conflictResult(conflicts, (await askServer(input, true)).result) };
  if (input.unverifiedReason && !isTransient(failure) && ![401, 403].includes(failure.status))
    return {
      result: await acceptedResult(localResult(input, desired, 'The server refuses it as it stands.'), input),
    };
  if (live && immutable.length > 0) return { result: await immutableResult(input, live, immutable) };
  const result = rejectedResult(failure, input.sensitive);
  return {
    result: result.verified === 'none' ? result : { ...result, verified: dryRun.verified },
    refusal: failure,
  };
}
