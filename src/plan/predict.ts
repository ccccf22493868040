// Predicts what applying one manifest does.
import type { Failure } from '../cluster/failure.ts';
import type { Observation } from '../cluster/read-many.ts';
import { coversWhole, pathsFor } from '../diff/field-rules.ts';
import { movesOwnership } from '../diff/managed-fields.ts';
import { provesUnchanged } from '../diff/proof.ts';
import { withUnknowns } from '../diff/unknown.ts';
import { ownershipSkip } from '../inventory/ownership.ts';
import { describeId, keyOf } from '../model/identity.ts';
import type { KubeObject } from '../model/object.ts';
import {
  type Action,
  errorVerdict,
  isWrite,
  skipVerdict,
  type Verdict,
  withFindings,
} from '../model/plan.ts';
import { attempt } from './arriving/attempt.ts';
import { isSchemaChanging, schemaVerdict } from './arriving/new-schema.ts';
import { classify, conflictVerdict } from './classify.ts';
import type { PlanContext } from './context.ts';
import { needsOf } from './dependencies.ts';
import { IGNORED, withLiveValues } from './ignore.ts';
import { immutableFields } from './immutable.ts';
import { Raced } from './races.ts';
import { conflictsOf, refusalVerdict, unreadableVerdict } from './refusal.ts';
import { afterMigration } from './removed-fields.ts';
import { immutableVerdict } from './replace.ts';
import { ownershipFindings } from './staying-fields.ts';
import { type Target, unknownKind } from './targets.ts';
import type { Accepted, Subject } from './trial.ts';

export interface Prediction {
  readonly action: Action;
  /** The refusal behind an Error, which another object of the change may turn out to lift. */
  readonly refusal?: Failure;
}

interface Judgement {
  readonly verdict: Verdict;
  readonly refusal?: Failure;
  readonly needs?: readonly string[];
}

const MOST_READS = 8;

async function acceptedVerdict({ result, verified, findings }: Accepted, subject: Subject): Promise<Verdict> {
  const { desired, live, context } = subject;
  const { object, unknown } = withUnknowns(result, desired, live);
  const ownership = live && verified !== 'none' ? await ownershipFindings(subject, result) : [];
  const verdict = classify(live, object, verified, [...findings, ...ownership]);
  if (verdict.type !== 'Unchanged') return unknown.length > 0 ? { ...verdict, unknown } : verdict;
  return live && movesOwnership(live, result, context.options.manager)
    ? { ...verdict, movesOwnership: true }
    : verdict;
}

async function askServer(subject: Subject, force: boolean): Promise<Judgement> {
  const { desired, live } = subject;
  const first = await attempt(subject, desired, force);
  const trial = first.ok ? await afterMigration(first, subject) : first;
  if (trial.ok) return { verdict: await acceptedVerdict(trial, subject), needs: trial.needs };

  const { failure } = trial;
  const [conflicts, immutable] = [conflictsOf(failure), immutableFields(failure)];
  // A conflict hides both the rest of the difference and whether the object is valid.
  if (conflicts.length > 0 && !force)
    return { verdict: conflictVerdict(conflicts, (await askServer(subject, true)).verdict) };
  if (live && immutable.length > 0) return { verdict: await immutableVerdict(subject, live, immutable) };
  const verdict = refusalVerdict(failure, [desired, live]);
  return {
    verdict: verdict.verified === 'none' ? verdict : { ...verdict, verified: trial.verified },
    refusal: failure,
  };
}

async function terminating({ id, live, context }: Subject): Promise<Verdict | undefined> {
  const home = id.namespace ? await context.facts.namespace(id.namespace) : undefined;
  const what = live?.metadata.deletionTimestamp
    ? 'It'
    : typeof home === 'object' && home.metadata.deletionTimestamp
      ? 'Its namespace'
      : undefined;
  return (
    what &&
    errorVerdict(
      'terminating',
      `${what} is being deleted, so whatever is applied now would vanish. Wait until it is gone, then plan again.`,
    )
  );
}

async function judge(target: Target, subject: Subject): Promise<Judgement> {
  const { live, desired, context } = subject;
  const obstacle =
    (live && ownershipSkip(context.inventory, live, context.options.policy, 'apply')) ??
    (await terminating(subject));
  if (obstacle) return { verdict: obstacle };
  const isServed = target.servedAs?.version === target.version;
  const crd = target.crd && (await context.predictionOf(keyOf(target.crd)));
  if (isServed && !(crd && isSchemaChanging(crd, target.version))) {
    const { verify, manager, force } = context.options;
    if (verify === 'all' || !live || !provesUnchanged(desired, live, manager))
      return askServer(subject, force);
    return {
      verdict: { type: 'Unchanged', verified: 'local', findings: await ownershipFindings(subject, live) },
    };
  }
  if (!crd) return { verdict: unknownKind(desired, target.servedAs) };
  if (crd.type === 'Error' || crd.type === 'Skip')
    return {
      verdict: skipVerdict(
        'dependency',
        `It needs ${describeId(crd.id)}, which cannot be applied. Mend that first.`,
      ),
    };
  return { verdict: await schemaVerdict(subject, crd, isServed, context.options.force) };
}

/** The body to send: the manifest, with the live values of ignored fields, and the owner's marks. */
function bodyFor(
  { id, object }: Target,
  live: KubeObject | undefined,
  { inventory, options }: PlanContext,
): { desired: KubeObject; hidden?: number } {
  const paths = pathsFor(options.ignore, id);
  if (!live || paths.length === 0) return { desired: inventory.mark(object) };
  const { manifest, hidden } = withLiveValues(inventory.mark(object), live, paths, options.manager);
  return { desired: inventory.mark(manifest), hidden };
}

export async function predict(target: Target, first: Observation, context: PlanContext): Promise<Prediction> {
  const { id, version, source, resource } = target;
  for (let observation = first, reads = 1; ; reads++) {
    const live = observation.ok ? observation.value : undefined;
    const { desired, hidden } = bodyFor(target, live, context);
    const conclude = ({ verdict, refusal, needs = [] }: Judgement): Prediction => {
      const unlistable =
        isWrite(verdict) || verdict.type === 'Unchanged' ? context.inventory.cannotList?.(id) : undefined;
      const final = withFindings(unlistable ? errorVerdict('invalid', unlistable) : verdict, target.findings);
      return {
        action: {
          id,
          version,
          source,
          resource,
          desired,
          live,
          hidden,
          needs: [...needsOf(id, desired, target.crd), ...needs],
          stage: 0,
          ...final,
        },
        refusal,
      };
    };
    if (coversWhole(context.options.ignore, id)) return conclude({ verdict: IGNORED });
    if (target.problem || !resource)
      return conclude({ verdict: target.problem ?? unknownKind(desired, target.servedAs) });
    if (!observation.ok) return conclude({ verdict: unreadableVerdict(observation.failure) });
    try {
      return conclude(await judge(target, { id, resource, desired, live, context }));
    } catch (error) {
      if (!(error instanceof Raced)) throw error;
      if (reads === MOST_READS)
        return conclude({
          verdict: errorVerdict(
            'unavailable',
            'Something else keeps changing it, faster than it can be planned. Try again.',
            'none',
          ),
        });
      observation = error.observation;
    }
  }
}
