// Turns the server's answer to one apply into a verdict.

import { type Failure, isTransient } from '../cluster/failure.ts';
import { movesOwnership } from '../diff/managed-fields.ts';
import { withUnknowns } from '../diff/unknown.ts';
import type { Verdict } from '../model/plan.ts';
import { attempt } from './arriving/attempt.ts';
import { classify, conflictVerdict } from './classify.ts';
import { immutableFields } from './immutable.ts';
import { conflictsOf, refusalVerdict } from './refusal.ts';
import { afterMigration } from './removed-fields.ts';
import { immutableVerdict } from './replace.ts';
import { ownershipFindings } from './staying-fields.ts';
import { type Accepted, type Subject, uncheckedTrial } from './trial.ts';

export interface Judgement {
  readonly verdict: Verdict;
  readonly refusal?: Failure;
  readonly needs?: readonly string[];
}

async function acceptedVerdict({ result, verified, findings }: Accepted, subject: Subject): Promise<Verdict> {
  const { desired, live, context } = subject;
  const { object, unknown } = withUnknowns(result, desired, live, subject.unknownIn?.(result));
  const ownership = live && verified !== 'none' ? await ownershipFindings(subject, result) : [];
  const verdict = classify(live, object, verified, [...findings, ...ownership]);
  if (verdict.type !== 'Unchanged') return unknown.length > 0 ? { ...verdict, unknown } : verdict;
  return live && movesOwnership(live, result, context.options.manager)
    ? { ...verdict, movesOwnership: true }
    : verdict;
}

export async function askServer(subject: Subject, force: boolean): Promise<Judgement> {
  const { desired, live } = subject;
  const first = await attempt(subject, desired, force);
  const trial = first.ok ? await afterMigration(first, subject) : first;
  if (trial.ok) return { verdict: await acceptedVerdict(trial, subject), needs: trial.needs };

  const { failure } = trial;
  const [conflicts, immutable] = [conflictsOf(failure), immutableFields(failure)];
  // A conflict hides both the rest of the difference and whether the object is valid.
  if (conflicts.length > 0 && !force)
    return { verdict: conflictVerdict(conflicts, (await askServer(subject, true)).verdict) };
  if (subject.doubt && !isTransient(failure) && ![401, 403].includes(failure.status))
    return {
      verdict: await acceptedVerdict(
        uncheckedTrial(subject, desired, 'The server refuses it as it stands.'),
        subject,
      ),
    };
  if (live && immutable.length > 0) return { verdict: await immutableVerdict(subject, live, immutable) };
  const verdict = refusalVerdict(failure, subject.sensitive);
  return {
    verdict: verdict.verified === 'none' ? verdict : { ...verdict, verified: trial.verified },
    refusal: failure,
  };
}
