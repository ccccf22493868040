// Fills a throwaway control plane with what a real cluster would hold.
import { execute } from '../apply/execute.ts';
import { untilReady, waitFor } from '../apply/wait.ts';
import { Writer } from '../cluster/changes.ts';
import { rediscover, type Session } from '../cluster/connect.ts';
import type { Mapper } from '../cluster/mapper.ts';
import { required } from '../cluster/required.ts';
import type { Action } from '../model/action.ts';
import { unique } from '../model/collections.ts';
import { DNS_LABEL, idOf, isKind, type Resource } from '../model/identity.ts';
import { CRD, NAMESPACE, SERVICE_ACCOUNT } from '../model/kinds.ts';
import type { Metadata } from '../model/object.ts';
import type { PlanOptions } from '../plan/context.ts';
import { order } from '../plan/order.ts';
import { makePlan } from '../plan/planner.ts';
import type { DeployerRules, Package } from '../plan/rules.ts';

const SET_UP = { manager: 'kubeplan-sandbox', force: true };
const WAIT_MS = 30_000;

/**
 * Creates the namespaces that the packages take for granted, each with its `default` ServiceAccount. A namespace that
 * only the branch brings is left for the plan to create.
 */
export async function createAssumed(
  base: Package | undefined,
  branch: Package,
  mapper: Mapper,
  { transport }: Session,
): Promise<void> {
  const declared = ({ manifests }: Package): string[] =>
    manifests
      .map(({ object }) => idOf(object))
      .filter((id) => isKind(id, NAMESPACE))
      .map(({ name }) => name);
  const used = ({ manifests, namespace, inventory }: Package): string[] => [
    ...manifests
      .map(({ object }) => idOf(object))
      .filter((id) => mapper.preferred(id)?.namespaced !== false)
      .map((id) => id.namespace || namespace),
    inventory.info?.namespace ?? '',
  ];
  const brought = new Set(declared(branch));
  const names = unique([
    'default',
    ...(base?.manifests.length ? [...used(base), ...declared(base)] : []),
    ...used(branch).filter((name) => !brought.has(name)),
  ]);
  const writer = new Writer(transport);
  const create = async (resource: Resource, metadata: Metadata): Promise<unknown> =>
    required(
      await writer.apply(resource, { apiVersion: 'v1', kind: resource.kind, metadata }, SET_UP),
      `create the ${resource.kind} ${metadata.name} in the sandbox`,
    );
  await Promise.all(
    names
      .filter((name) => DNS_LABEL.test(name))
      .map(async (name) => {
        await create(NAMESPACE, { name });
        await create(SERVICE_ACCOUNT, { name: 'default', namespace: name });
      }),
  );
}

export const isDone = ({ execution }: Action): boolean => execution?.outcome === 'done';

const INSTALL: PlanOptions = {
  destroy: false,
  applying: true,
  ignore: [],
  mask: [],
  showSecrets: false,
  verify: 'all',
  selector: [],
  enforceNamespace: false,
};

/** Applies what can be applied, as the package's deployer does, and gives each action with its outcome. */
export async function install(given: Package, session: Session): Promise<readonly Action[]> {
  if (given.manifests.length === 0) return [];
  const cluster = await rediscover(session);
  // What exists already was only assumed, so it has no owner to respect.
  const rules: DeployerRules = {
    ...given.rules,
    request: (desired) => given.rules.request(desired, undefined),
    // The base is deployed, however many runs that took.
    order,
    awaitsCrd: () => true,
  };
  const plan = await makePlan({
    package: {
      ...given,
      rules,
      refusal: undefined,
      serviceAccount: undefined,
      inventory: { info: null, members: [], sources: [] },
    },
    cluster,
    options: INSTALL,
  });
  // No controller runs here, so nothing that depends-on names would ever become ready.
  const actions = plan.actions
    .filter(({ type }) => type !== 'Error')
    .map((action) => ({ ...action, needs: action.needs.filter((key) => key.includes(`/${CRD.kind}/`)) }));
  const executed = await execute({
    plan: { ...plan, actions },
    cluster,
    writer: new Writer(session.transport),
    wait: false,
    secrecy: INSTALL,
    timeoutMs: WAIT_MS,
    onEvent: () => undefined,
  });
  const crds = executed.plan.actions.filter((action) => isKind(action.id, CRD) && isDone(action));
  await waitFor(
    cluster.reader,
    crds.map(({ id }) => untilReady(id, CRD, undefined)),
    Date.now() + WAIT_MS,
  );
  return [...plan.actions.filter(({ type }) => type === 'Error'), ...executed.plan.actions];
}
