// Carries out a plan: list in the inventory, apply, prune, and shrink the inventory.
import { Writer } from '../cluster/changes.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { formatOf } from '../cluster/inventory/formats.ts';
import { NO_RESOURCE_GROUPS } from '../cluster/inventory/resourcegroup.ts';
import { type Action, isReplace, leavesInventory } from '../model/action.ts';
import { UserError } from '../model/errors.ts';
import type { Notice } from '../model/finding.ts';
import { describeId, keyOf, type ObjectId } from '../model/identity.ts';
import { annotationOf, OWNER_ANNOTATION } from '../model/object.ts';
import type { Plan } from '../model/plan.ts';
import { enumerate } from '../model/words.ts';
import { namespaceKey } from '../plan/dependencies.ts';
import type { Secrecy } from '../objects/secrets/secrecy.ts';
import { type DroppableEntry, InventoryWriter } from './inventory-writer.ts';
import { type ApplyEvent, Stages } from './stages.ts';
import type { StepResult, Worker } from './step.ts';

export interface ApplyRequest {
  readonly plan: Plan;
  readonly cluster: Cluster;
  readonly writer: Writer;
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

export async function execute({
  plan,
  cluster,
  writer,
  wait,
  secrecy,
  timeoutMs,
  onEvent,
}: ApplyRequest): Promise<Executed> {
  const worker: Worker = {
    reader: cluster.reader,
    writer,
    plan,
    secrecy,
    deadline: () => Date.now() + timeoutMs,
  };
  const stages = new Stages(worker, onEvent);
  const format = plan.inventory && formatOf(plan.inventory);
  if (format && (await cluster.mapper.find(format.resource)).state === 'unknown')
    throw new UserError(`nothing was changed. ${NO_RESOURCE_GROUPS}`);
  const inventoryWriter =
    plan.inventory && format
      ? new InventoryWriter(worker, cluster.mapper, plan.inventory, format)
      : undefined;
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

  // The one object that has to exist before it can be listed.
  const newNamespace = applies.filter((action) => action.type === 'Create' && isOwnNamespace(action));
  await stages.apply(newNamespace);
  if (newNamespace.some((action) => stages.resultOf(action).outcome !== 'done')) return finish();
  if (!destroy)
    await inventoryWriter?.open(
      applies.map(({ id }) => id),
      applies.filter((action) => action.type === 'Create' || isReplace(action)).map(({ id }) => id),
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

  // The inventory's own Namespace cannot go before the inventory, so it alone does not hold the inventory back.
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
