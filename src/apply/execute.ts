// Carries out a plan: lock the inventory and list in it, apply, prune, and shrink and unlock the inventory.
import { Writer } from '../cluster/changes.ts';
import { rediscover, type Session } from '../cluster/connect.ts';
import { formatOf } from '../cluster/inventory/formats.ts';
import { NO_RESOURCE_GROUPS } from '../cluster/inventory/resourcegroup.ts';
import { type Action, deletesObject, isReplace, leavesInventory, needsWrite } from '../model/action.ts';
import { UserError } from '../model/errors.ts';
import type { Notice } from '../model/finding.ts';
import { describeId, keyOf, type ObjectId } from '../model/identity.ts';
import { annotationOf, OWNER_ANNOTATION } from '../model/object.ts';
import type { Plan } from '../model/plan.ts';
import { enumerate } from '../model/words.ts';
import type { Secrecy } from '../objects/secrets/secrecy.ts';
import { namespaceKey } from '../plan/dependencies.ts';
import { refreshPlan, refuseExcessDeletes } from './freshness.ts';
import { type DroppableEntry, InventoryChanged, InventoryWriter } from './inventory-writer.ts';
import { type ApplyEvent, Stages } from './stages.ts';
import type { StepResult, Worker } from './step.ts';

export interface ApplyRequest {
  readonly plan: Plan;
  readonly session: Pick<Session, 'cluster' | 'transport'>;
  /** Wait until applied objects are ready, and pruned ones gone. */
  readonly wait: boolean;
  readonly secrecy: Secrecy;
  readonly timeoutMs: number;
  readonly onEvent: (event: ApplyEvent) => void;
}

export interface Executed {
  /** The plan, with each action's outcome. */
  readonly plan: Plan;
  readonly succeeded: boolean;
}

/** Without --wait, how long `destroy` gives the members to go before it leaves the inventory in place. */
const LINGER_MS = 15_000;
/** Pruned objects get a moment even if the wait for readiness has used up the time. */
const LAST_LOOK_MS = 1000;
const MOST_ATTEMPTS = 20;

/** Entries that may go at the end: what left the package, and what this run listed and then did not create. */
function droppableEntries(plan: Plan, stages: Stages): DroppableEntry[] {
  const applied = new Set(plan.actions.filter(({ source }) => source).map(({ live }) => live?.metadata.uid));
  const released = new Set(plan.actions.filter(leavesInventory).map(({ id }) => keyOf(id)));
  // A create that got no answer may still land.
  const uncreated = plan.actions.filter((action) => {
    const result = stages.resultOf(action);
    return action.type === 'Create' && result.outcome !== 'done' && result.reason !== 'unavailable';
  });
  const isGone = (result: StepResult): boolean => result.outcome === 'done' && !result.object;
  const deleted = new Set(
    plan.actions
      .filter((action) => action.type === 'Delete' && isGone(stages.resultOf(action)))
      .map(({ id }) => keyOf(id)),
  );
  return [...(plan.members?.pruneCandidates ?? []), ...uncreated.map(({ id }) => id)].map((id) => ({
    id,
    wasDeleted: deleted.has(keyOf(id)),
    hasLeft: (live) =>
      applied.has(live.metadata.uid) ||
      (released.has(keyOf(id)) && annotationOf(live, OWNER_ANNOTATION) !== plan.inventory?.id),
  }));
}

/** Whether any object is to be created or deleted, or any entry listed or dropped. */
function changesMembers({ actions, members, settings }: Plan): boolean {
  const listed = new Set(members?.listed.map(keyOf));
  return (
    settings.destroy ||
    members?.resourceVersion === undefined ||
    members.pruneCandidates.length > 0 ||
    actions.some(
      (action) =>
        action.type === 'Create' ||
        isReplace(action) ||
        (action.type !== 'Skip' && !listed.has(keyOf(action.id))),
    )
  );
}

/** Throws `InventoryChanged`, with no object changed, if another apply has had the inventory since the plan. */
export async function execute(request: ApplyRequest): Promise<Executed> {
  const { plan, session } = request;
  const { inventory, members } = plan;
  const format = inventory && formatOf(inventory);
  if (format && (await session.cluster.mapper.find(format.resource)).state === 'unknown')
    throw new UserError(`nothing was changed. ${NO_RESOURCE_GROUPS}`);
  const isIdle = plan.settings.destroy
    ? members?.resourceVersion === undefined
    : !changesMembers(plan) && !plan.actions.some(needsWrite);
  const inventoryWriter =
    inventory && format && !isIdle ? new InventoryWriter(session, inventory, format, members) : undefined;
  try {
    return await carryOut(request, inventoryWriter);
  } finally {
    await inventoryWriter?.abandon();
  }
}

/** Calls `attempt` again for as long as another apply gets in first. */
export async function untilUndisturbed<T>(attempt: (isRepeat: boolean) => Promise<T>): Promise<T> {
  for (let attempts = 1; ; attempts++) {
    try {
      return await attempt(attempts > 1);
    } catch (error) {
      if (!(error instanceof InventoryChanged) || attempts === MOST_ATTEMPTS) throw error;
    }
  }
}

/** For a plan that someone has read, which no other may replace. It is refused whole if it no longer holds. */
export const executeReviewed = (request: ApplyRequest & { readonly session: Session }): Promise<Executed> =>
  untilUndisturbed(async (isRepeat) => {
    // A kind may have come since the plan, with objects that a delete would take along.
    const cluster = request.plan.actions.some(deletesObject)
      ? await rediscover(request.session)
      : request.session.cluster;
    const plan = isRepeat ? await refreshPlan(request.plan, cluster) : request.plan;
    await refuseExcessDeletes(plan, cluster);
    return execute({ ...request, plan, session: { ...request.session, cluster } });
  });

async function carryOut(
  { plan, session: { cluster, transport }, wait, secrecy, timeoutMs, onEvent }: ApplyRequest,
  inventoryWriter: InventoryWriter | undefined,
): Promise<Executed> {
  const worker: Worker = {
    reader: cluster.reader,
    mapper: cluster.mapper,
    writer: new Writer(transport.with({ objection: async () => inventoryWriter?.objection() })),
    plan,
    secrecy,
    deadline: () => Date.now() + timeoutMs,
  };
  const stages = new Stages(worker, onEvent);
  const isOwnNamespace = ({ id }: Action): boolean =>
    inventoryWriter !== undefined && keyOf(id) === namespaceKey(plan.inventory?.namespace ?? '');
  const applies = plan.actions.filter(({ source, type }) => source && type !== 'Skip');
  const prunes = plan.actions.filter(({ source }) => !source);
  const { destroy } = plan.settings;
  const notices: Notice[] = [];
  const finish = (): Executed => {
    const actions = plan.actions.map((action) => stages.withOutcome(action));
    const isWhole = actions.every(
      ({ type, execution }) =>
        execution?.outcome === 'done' || (type === 'Skip' && execution?.outcome === 'skipped'),
    );
    return {
      plan: { ...plan, actions, notices: [...plan.notices, ...notices] },
      succeeded: isWhole && !notices.some(({ code }) => code === 'inventory-not-updated'),
    };
  };

  // The inventory cannot be written before its own Namespace exists, so that is created first, unlisted.
  const newNamespace = applies.filter((action) => action.type === 'Create' && isOwnNamespace(action));
  await stages.apply(newNamespace);
  if (newNamespace.some((action) => stages.resultOf(action).outcome !== 'done')) return finish();
  await inventoryWriter?.open(
    applies.map(({ id }) => id),
    { until: worker.deadline(), onWait: () => onEvent({ type: 'locked' }) },
    !changesMembers(plan),
  );

  await stages.apply(applies);
  const deadline = worker.deadline();
  if (wait) await stages.awaitReady(applies, deadline);
  const [ownNamespace, others] = [
    prunes.filter(isOwnNamespace),
    prunes.filter((action) => !isOwnNamespace(action)),
  ];
  // What failed, or is not ready, may still run on the objects that have left the package.
  const unfinished = applies.find((action) => stages.resultOf(action).outcome !== 'done');
  if (unfinished) stages.holdBack(prunes, unfinished);
  else await stages.prune(others);
  if (wait) await stages.awaitGone(others, Math.max(deadline, Date.now() + LAST_LOOK_MS));
  else if (destroy) await stages.linger(others, Date.now() + Math.min(timeoutMs, LINGER_MS));

  // A destroy deletes the inventory once it lists nothing but its own Namespace, which has to go after it.
  const namespaceGoes = ownNamespace.some(({ type }) => type === 'Delete');
  const members = applies.filter((action) => stages.resultOf(action).outcome === 'done').map(({ id }) => id);
  try {
    const isSpent = destroy
      ? (left: readonly ObjectId[]) =>
          left.every((id) => namespaceGoes && ownNamespace.some((action) => keyOf(action.id) === keyOf(id)))
      : undefined;
    if (destroy) await stages.prune(ownNamespace.filter(leavesInventory));
    const left = await inventoryWriter?.close(members, droppableEntries(plan, stages), isSpent);
    if (left && destroy)
      notices.push({
        code: 'inventory-stays',
        message: `The inventory stays, because it still lists ${enumerate(left.map(describeId))}. Run destroy again once that is settled.`,
      });
    else if (destroy) await stages.prune(ownNamespace.filter((action) => !leavesInventory(action)));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    notices.push({
      code: 'inventory-not-updated',
      message: `The inventory may list more than exists: ${error.message} Apply again to bring it up to date.`,
    });
  }
  if (wait) await stages.awaitGone(ownNamespace, Math.max(deadline, Date.now() + LAST_LOOK_MS));
  return finish();
}
