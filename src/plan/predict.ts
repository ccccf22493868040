// Predicts what applying one manifest does.
import type { Failure } from '../cluster/failure.ts';
import type { Observation } from '../cluster/read-many.ts';
import { coversWhole } from '../diff/field-rules.ts';
import { managedEntries } from '../diff/managed-fields.ts';
import { provesUnchanged } from '../diff/proof.ts';
import { ownershipSkip } from '../inventory/ownership.ts';
import { type Finding, finding } from '../model/finding.ts';
import { describeId, keyOf } from '../model/identity.ts';
import type { KubeObject } from '../model/object.ts';
import {
  type Action,
  doubted,
  errorVerdict,
  isWrite,
  skipVerdict,
  type Verdict,
  withFindings,
} from '../model/plan.ts';
import { isSensitive } from '../secrets/secrecy.ts';
import { isSchemaChanging, schemaVerdict } from './arriving/new-schema.ts';
import { askServer, type Judgement } from './ask-server.ts';
import { bodyFor } from './body.ts';
import { clientSideOf } from './client-side.ts';
import type { PlanContext } from './context.ts';
import { needsOf } from './dependencies.ts';
import { IGNORED } from './ignore.ts';
import { sourceKeysOf } from './mutations.ts';
import { Raced } from './races.ts';
import { unreadableVerdict } from './refusal.ts';
import { absorbedEntries } from './removed-fields.ts';
import { ownershipFindings } from './staying-fields.ts';
import { type Target, unknownKind } from './targets.ts';
import type { Subject } from './trial.ts';

export interface Prediction {
  readonly action: Action;
  /** The refusal behind an Error, which another object of the change may turn out to lift. */
  readonly refusal?: Failure;
}

const MOST_READS = 8;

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
  const { inventory, options } = context;
  const mark = inventory.deployer?.skips?.(desired, live);
  if (mark)
    return {
      verdict: skipVerdict('ignored', `${inventory.deployer?.name} leaves it alone because of "${mark}".`),
    };
  const obstacle =
    (live && ownershipSkip(inventory, live, options.policy, 'apply')) ?? (await terminating(subject));
  if (obstacle) return { verdict: obstacle };
  const isServed = target.servedAs?.version === target.version;
  const crd = target.crd && (await context.predictionOf(keyOf(target.crd)));
  if (isServed && !(crd && isSchemaChanging(crd, target.version))) {
    const isProven =
      live &&
      options.verify === 'changed' &&
      !subject.doubt &&
      provesUnchanged(desired, live, options.manager) &&
      absorbedEntries(managedEntries(live), live, subject).length === 0 &&
      (inventory.deployer?.tidy?.(live) ?? live) === live;
    if (!isProven) return askServer(subject, options.force);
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
  const verdict = await schemaVerdict(subject, crd, isServed, options.force);
  return {
    verdict:
      live && clientSideOf(subject)
        ? doubted(verdict, 'Its CRD changes too, so the client-side patch could not be tried.')
        : verdict,
  };
}

function takeoverFindings(
  live: KubeObject | undefined,
  { type }: Verdict,
  { inventory }: PlanContext,
): Finding[] {
  const owner = live && type === 'Update' && inventory.deployer ? inventory.ownerOf(live) : undefined;
  return owner?.is === 'other'
    ? [finding('other-manager', `It belongs to ${owner.name}, and is taken over.`)]
    : [];
}

export async function predict(target: Target, first: Observation, context: PlanContext): Promise<Prediction> {
  const { id, version, source, resource } = target;
  for (let observation = first, reads = 1; ; reads++) {
    const live = observation.ok ? observation.value : undefined;
    const { desired, hidden, problem, doubt, unknownIn } = await bodyFor(target, live, context);
    const { deployer, mutates } = context.inventory;
    const conclude = ({ verdict, refusal, needs = [] }: Judgement): Prediction => {
      const unlistable =
        isWrite(verdict) || verdict.type === 'Unchanged' ? context.inventory.cannotList?.(id) : undefined;
      const findings = [...target.findings, ...takeoverFindings(live, verdict, context)];
      const final = withFindings(
        unlistable ? errorVerdict('invalid', unlistable) : doubted(verdict, doubt),
        findings,
      );
      return {
        action: {
          id,
          version,
          source,
          resource,
          desired,
          live,
          hidden,
          needs: [
            ...needsOf(id, deployer ? undefined : desired, target.crd),
            ...(mutates ? sourceKeysOf(desired) : []),
            ...needs,
          ],
          stage: 0,
          ...final,
        },
        refusal,
      };
    };
    if (coversWhole(context.options.ignore, id)) return conclude({ verdict: IGNORED });
    if (problem || !resource) return conclude({ verdict: problem ?? unknownKind(desired, target.servedAs) });
    const { options } = context;
    if (!observation.ok)
      return conclude({ verdict: unreadableVerdict(observation.failure, isSensitive(options, id)) });
    const sensitive = isSensitive(options, id, [desired, live]);
    try {
      return conclude(
        await judge(target, { id, resource, desired, live, context, sensitive, doubt, unknownIn }),
      );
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
