// Plans a branch against a throwaway cluster that holds its base.
import { execute } from '../apply/execute.ts';
import { untilReady, waitFor } from '../apply/wait.ts';
import { Writer } from '../cluster/changes.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { required } from '../cluster/failure.ts';
import { openInventory } from '../inventory/open.ts';
import { formerMembers, NO_INVENTORY, UNOWNED } from '../inventory/ownership.ts';
import type { Reference } from '../inventory/reference.ts';
import { unique } from '../model/collections.ts';
import { UserError } from '../model/errors.ts';
import { describeId, DNS_LABEL, idOf, isKind, keyOf, type ObjectId } from '../model/identity.ts';
import { CRD, NAMESPACE, SERVICE_ACCOUNT } from '../model/kinds.ts';
import type { Manifest } from '../model/object.ts';
import type { Action, Plan } from '../model/plan.ts';
import { enumerate } from '../model/words.ts';
import type { PlanOptions } from '../plan/context.ts';
import { resolveDesiredObjects } from '../plan/desired-objects.ts';
import { makePlan } from '../plan/planner.ts';
import { withCauses } from '../run/causes.ts';
import { compareOffline, isForeign } from './unheld-objects.ts';

export interface Rehearsal {
  /** The sandbox, with its kinds as they are now. */
  reopen(): Promise<Cluster>;
  readonly writer: Writer;
  readonly crds: readonly Manifest[];
  readonly base: readonly Manifest[] | undefined;
  readonly branch: readonly Manifest[];
  readonly reference: Reference | undefined;
  readonly options: PlanOptions;
}

const SET_UP = { manager: 'kubeplan-sandbox', force: true };

/** A real cluster would have these already. A namespace that only the branch brings is left for the plan to create. */
async function createAssumed(
  { writer, base = [], branch, reference }: Rehearsal,
  cluster: Cluster,
): Promise<void> {
  const objects = (manifests: readonly Manifest[]): ObjectId[] => manifests.map(({ object }) => idOf(object));
  const declared = (manifests: readonly Manifest[]): string[] =>
    objects(manifests)
      .filter((id) => isKind(id, NAMESPACE))
      .map(({ name }) => name);
  const used = (manifests: readonly Manifest[]): string[] =>
    objects(manifests)
      .filter((id) => cluster.mapper.preferred(id)?.namespaced !== false)
      .map(({ namespace }) => namespace || cluster.namespace);
  const brought = declared(branch);
  const forBase = base.length > 0 ? [...used(base), ...declared(base), reference?.namespace ?? ''] : [];
  const names = unique([
    'default',
    ...forBase,
    ...[...used(branch), reference?.namespace ?? ''].filter((name) => !brought.includes(name)),
  ]);
  await Promise.all(
    names
      .filter((name) => DNS_LABEL.test(name))
      .map(async (name) => {
        required(
          await writer.apply(NAMESPACE, { apiVersion: 'v1', kind: 'Namespace', metadata: { name } }, SET_UP),
          `create the namespace ${name} in the sandbox`,
        );
        required(
          await writer.apply(
            SERVICE_ACCOUNT,
            { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'default', namespace: name } },
            SET_UP,
          ),
          'set up the sandbox',
        );
      }),
  );
}

/** Applies what can be applied, and gives each action with its outcome. */
async function install(
  manifests: readonly Manifest[],
  reference: Reference | undefined,
  options: PlanOptions,
  rehearsal: Rehearsal,
): Promise<readonly Action[]> {
  const cluster = await rehearsal.reopen();
  const inventory = reference ? await openInventory({ reference, manifests }, cluster) : UNOWNED;
  const plan = await makePlan({
    manifests,
    cluster,
    inventory,
    options: { ...options, selector: [], ignore: [] },
  });
  // No controller runs here, so nothing that depends-on names would ever become ready.
  const actions = plan.actions
    .filter(({ type }) => type !== 'Error')
    .map((action) => ({ ...action, needs: action.needs.filter((key) => key.includes(`/${CRD.kind}/`)) }));
  const executed = await execute({
    plan: { ...plan, actions },
    cluster,
    writer: rehearsal.writer,
    wait: false,
    secrecy: options,
    timeoutMs: 30_000,
    onEvent: () => undefined,
  });
  const crds = executed.plan.actions.filter(({ id, outcome }) => isKind(id, CRD) && outcome === 'done');
  await waitFor(
    cluster.reader,
    crds.map(({ id }) => untilReady(id, CRD, undefined)),
    Date.now() + 30_000,
  );
  return [...plan.actions.filter(({ type }) => type === 'Error'), ...executed.plan.actions];
}

export async function rehearse(rehearsal: Rehearsal): Promise<Plan> {
  const { base, branch, crds } = rehearsal;
  // Only our own kind of inventory can be set up here. For any other, the base's objects stand for its members.
  const reference = rehearsal.reference?.type === 'configmap' ? rehearsal.reference : undefined;
  const options: PlanOptions = { ...rehearsal.options, policy: 'adopt' };
  const ownCrds = new Set([...(base ?? []), ...branch].map(({ object }) => keyOf(idOf(object))));
  const borrowed = crds.filter(
    ({ object }) => isKind(idOf(object), CRD) && !ownCrds.has(keyOf(idOf(object))),
  );
  const refused =
    borrowed.length > 0
      ? (await install(borrowed, undefined, options, rehearsal)).find(({ outcome }) => outcome !== 'done')
      : undefined;
  if (refused) throw new UserError(`--crds: ${describeId(refused.id)} cannot be loaded: ${refused.message}`);
  await createAssumed({ ...rehearsal, reference }, await rehearsal.reopen());
  const installed = base?.length ? await install(base, reference, options, rehearsal) : [];
  const unapplied = installed.filter(({ outcome }) => outcome !== 'done');

  const cluster = await rehearsal.reopen();
  const members = installed.filter(({ outcome }) => outcome === 'done').map(({ id }) => id);
  const inventory = reference
    ? await openInventory({ reference, manifests: branch }, cluster)
    : base
      ? formerMembers(members)
      : NO_INVENTORY;
  const wanted = new Set((await resolveDesiredObjects(branch, cluster, false)).map(({ id }) => keyOf(id)));
  const plan = compareOffline(
    await makePlan({ manifests: branch, cluster, inventory, options }),
    unapplied,
    wanted,
    cluster.mapper,
  );
  const broken = unapplied
    .filter((action) => !isForeign(action, cluster.mapper))
    .map(({ id }) => describeId(id));
  const notices = [
    {
      code: 'sandbox',
      message: `This is a plan against a sandbox that ${base ? 'holds the base revision' : 'is empty'}, not against the live cluster. Its drift, other objects, webhooks and controllers are not seen.`,
    },
    ...(broken.length > 0
      ? [
          {
            code: 'base-not-applied',
            message: `The base's version could not be applied in the sandbox: ${enumerate(broken)}.`,
          },
        ]
      : []),
  ];
  const told = {
    ...plan,
    cluster: { ...plan.cluster, server: 'sandbox' },
    notices: [...notices, ...plan.notices],
  };
  return base ? withCauses(told, undefined) : told;
}
