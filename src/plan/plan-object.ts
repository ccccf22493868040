// Predicts what applying one manifest does.
import type { Failure } from '../cluster/failure.ts';
import type { LiveRead } from '../cluster/read-many.ts';
import { coversWhole } from '../diff/field-rules.ts';
import { ownershipSkip } from '../inventory/ownership.ts';
import { type Finding, finding } from '../model/finding.ts';
import { describeId, keyOf } from '../model/identity.ts';
import type { KubeObject } from '../model/object.ts';
import {
  type Action,
  type ActionResult,
  asUnverified,
  errorResult,
  isWrite,
  skipResult,
  withFindings,
} from '../model/plan.ts';
import { isSensitive } from '../secrets/secrecy.ts';
import { managedEntries } from '../ssa/managed-fields.ts';
import { provesUnchanged } from '../ssa/proof.ts';
import type { PlanContext } from './context.ts';
import { needsOf } from './dependencies.ts';
import { type DesiredObject, unknownKind } from './desired-objects.ts';
import { type Answer, askServer } from './dry-run/ask-server.ts';
import { clientSideOf } from './dry-run/client-side.ts';
import { isSchemaChanging, resultBySchema } from './dry-run/new-schema.ts';
import { Raced } from './dry-run/races.ts';
import { absorbedEntries } from './dry-run/removed-fields.ts';
import type { DryRunInput } from './dry-run/result.ts';
import { ownershipFindings } from './dry-run/staying-fields.ts';
import { IGNORED } from './ignore.ts';
import { manifestToSend } from './manifest-to-send.ts';
import { sourceKeysOf } from './mutations/annotation.ts';
import { unreadableResult } from './refusal.ts';

export interface PlannedAction {
  readonly action: Action;
  /** The refusal behind an Error, which another object of the change may turn out to lift. */
  readonly refusal?: Failure;
}

const MOST_READS = 8;

async function terminating({ id, live, context }: DryRunInput): Promise<ActionResult | undefined> {
  const namespaceObject = id.namespace ? await context.facts.namespace(id.namespace) : undefined;
  const what = live?.metadata.deletionTimestamp
    ? 'It'
    : typeof namespaceObject === 'object' && namespaceObject.metadata.deletionTimestamp
      ? 'Its namespace'
      : undefined;
  return (
    what &&
    errorResult(
      'terminating',
      `${what} is being deleted, so whatever is applied now would vanish. Wait until it is gone, then plan again.`,
    )
  );
}

async function judge(desiredObject: DesiredObject, input: DryRunInput): Promise<Answer> {
  const { live, desired, context } = input;
  const { inventory, options } = context;
  const mark = inventory.deployer?.skips?.(desired, live);
  if (mark)
    return {
      result: skipResult('ignored', `${inventory.deployer?.name} leaves it alone because of "${mark}".`),
    };
  const obstacle =
    (live && ownershipSkip(inventory, live, options.policy, 'apply')) ?? (await terminating(input));
  if (obstacle) return { result: obstacle };
  const isServed = desiredObject.servedAs?.version === desiredObject.version;
  const crd = desiredObject.crd && (await context.plannedAction(keyOf(desiredObject.crd)));
  if (isServed && !(crd && isSchemaChanging(crd, desiredObject.version))) {
    const isProven =
      live &&
      options.verify === 'changed' &&
      !input.unverifiedReason &&
      provesUnchanged(desired, live, options.manager) &&
      absorbedEntries(managedEntries(live), live, input).length === 0 &&
      (inventory.deployer?.tidy?.(live) ?? live) === live;
    if (!isProven) return askServer(input, options.force);
    return {
      result: { type: 'Unchanged', verified: 'local', findings: await ownershipFindings(input, live) },
    };
  }
  if (!crd) return { result: unknownKind(desired, desiredObject.servedAs) };
  if (crd.type === 'Error' || crd.type === 'Skip')
    return {
      result: skipResult(
        'dependency',
        `It needs ${describeId(crd.id)}, which cannot be applied. Fix that first.`,
      ),
    };
  const result = await resultBySchema(input, crd, isServed, options.force);
  return {
    result:
      live && clientSideOf(input)
        ? asUnverified(result, 'Its CRD changes too, so the client-side patch could not be tried.')
        : result,
  };
}

function takeoverFindings(
  live: KubeObject | undefined,
  { type }: ActionResult,
  { inventory }: PlanContext,
): Finding[] {
  const owner = live && type === 'Update' && inventory.deployer ? inventory.ownerOf(live) : undefined;
  return owner?.is === 'other'
    ? [finding('other-manager', `It belongs to ${owner.name}, and is taken over.`)]
    : [];
}

export async function planObject(
  desiredObject: DesiredObject,
  first: LiveRead,
  context: PlanContext,
): Promise<PlannedAction> {
  const { id, version, source, resource } = desiredObject;
  for (let read = first, reads = 1; ; reads++) {
    const live = read.ok ? read.value : undefined;
    const { desired, hidden, problem, unverifiedReason, unknownIn } = await manifestToSend(
      desiredObject,
      live,
      context,
    );
    const { deployer, mutates } = context.inventory;
    const conclude = ({ result, refusal, needs = [] }: Answer): PlannedAction => {
      const unlistable =
        isWrite(result) || result.type === 'Unchanged' ? context.inventory.cannotList?.(id) : undefined;
      const findings = [...desiredObject.findings, ...takeoverFindings(live, result, context)];
      const final = withFindings(
        unlistable ? errorResult('invalid', unlistable) : asUnverified(result, unverifiedReason),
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
            ...needsOf(id, deployer ? undefined : desired, desiredObject.crd),
            ...(mutates ? sourceKeysOf(desired) : []),
            ...needs,
          ],
          stage: 0,
          ...final,
        },
        refusal,
      };
    };
    if (coversWhole(context.options.ignore, id)) return conclude({ result: IGNORED });
    if (problem || !resource)
      return conclude({ result: problem ?? unknownKind(desired, desiredObject.servedAs) });
    const { options } = context;
    if (!read.ok) return conclude({ result: unreadableResult(read.failure, isSensitive(options, id)) });
    const sensitive = isSensitive(options, id, [desired, live]);
    try {
      return conclude(
        await judge(desiredObject, {
          id,
          resource,
          desired,
          live,
          context,
          sensitive,
          unverifiedReason,
          unknownIn,
        }),
      );
    } catch (error) {
      if (!(error instanceof Raced)) throw error;
      if (reads === MOST_READS)
        return conclude({
          result: errorResult(
            'unavailable',
            'Something else keeps changing it, faster than it can be planned. Try again.',
            'none',
          ),
        });
      read = error.read;
    }
  }
}
