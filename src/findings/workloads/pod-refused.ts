import type { Cluster } from '../../cluster/cluster.ts';
import type { Failure } from '../../cluster/failure.ts';
import { rejectionOf, withoutPodName } from '../../cluster/rejection.ts';
import { safeMessage, serverWords } from '../../cluster/server-words.ts';
import { type Action, isWrite, type WriteAction } from '../../model/action.ts';
import { indexBy, oncePer, remember } from '../../model/collections.ts';
import { finding, type Notice, noticeIf } from '../../model/finding.ts';
import { describeId, idOf, isKind, keyOf } from '../../model/identity.ts';
import { at, recordAt } from '../../model/json.ts';
import { LIMIT_RANGE, NAMESPACE, QUOTA } from '../../model/kinds.ts';
import { foundValue } from '../../model/lookup.ts';
import type { KubeObject } from '../../model/object.ts';
import { minorOf } from '../../model/version.ts';
import { count, enumerate } from '../../model/words.ts';
import { serviceAccountOf } from '../../model/workloads.ts';
import { isFinished, podsOf, WORKLOAD_KINDS } from '../../objects/references/workloads.ts';
import { hasHiddenValues, isSensitive, type Secrecy, WITHHELD } from '../../objects/secrets/secrecy.ts';
import type { FindingRule, World } from '../impact/world.ts';
import { admitPod, changesAny, changesLabels, lacksDefaultAccount, OUTDATED } from './admit-pod.ts';
import { hasController, isBatch, podOf, replicasOf, startsPods } from './controller-pod.ts';
import { limitRangeRefusal, unspecifiedRefusal, withDefaultResources } from './limit-ranges.ts';
import { type NamespaceRules, rulesIn, workloadsIn } from './namespace-rules.ts';
import { type Demand, overdrawn, type Pods } from './pod-quota.ts';
import { enforcedBy, podSecurityRefusal } from './pod-security.ts';

// The server accepts a workload whose pods it will refuse. This finds those, by the rules as they will be after the plan.

export interface PodChecks {
  readonly rule: FindingRule;
  /** What could not be asked, once the rule has run. */
  notices(): Notice[];
}

/** A workload's pod, and why it will be refused. */
interface PodDryRun {
  readonly pod: KubeObject;
  readonly reason?: string;
}

const localRefusal = (
  pod: KubeObject,
  { namespace, ranges, quotas }: NamespaceRules,
  minor: number,
): string | undefined =>
  limitRangeRefusal(pod, ranges) ??
  podSecurityRefusal(pod, enforcedBy(namespace, minor)) ??
  unspecifiedRefusal(pod, quotas);

const byTemplate = (workload: KubeObject | undefined, { ranges }: NamespaceRules): Pods[] => {
  const pod = workload && podOf(workload);
  return pod ? [{ pod: withDefaultResources(pod, ranges), replicas: replicasOf(workload) }] : [];
};

/** The workload's running pods. A sandbox has none, so there they are made up from its template. */
async function currentPods(workload: KubeObject | undefined, { now }: World): Promise<Pods[]> {
  if (!workload) return [];
  const pods = (foundValue(await podsOf(workload, now)) ?? []).filter((pod) => !isFinished(pod));
  return pods.length > 0 || isBatch(idOf(workload))
    ? pods.map((pod) => ({ pod, replicas: 1 }))
    : byTemplate(workload, await rulesIn(now)(idOf(workload).namespace));
}

class PodAdmission {
  readonly unasked: Failure[] = [];
  readonly #minor: number;
  readonly #lacksAccount = new Map<string, Promise<boolean>>();
  readonly #sums = new Map<string, Promise<Map<Action, string>>>();

  constructor(
    readonly world: World,
    readonly cluster: Cluster,
    readonly secrecy: Secrecy,
  ) {
    this.#minor = minorOf(cluster.info.version);
  }

  readonly dryRunOf = oncePer(async (action: WriteAction): Promise<PodDryRun | undefined> => {
    const [{ world }, { namespace }, bare] = [this, action.id, podOf(action.updated)];
    if (!bare) return undefined;
    const changesLimits = changesAny(world, namespace, LIMIT_RANGE);
    const asking = rulesIn(world.after)(namespace);
    const sent = changesLimits ? withDefaultResources(bare, (await asking).ranges) : bare;
    const lacksAccount =
      serviceAccountOf(sent) === 'default' &&
      (await remember(this.#lacksAccount, namespace, () => lacksDefaultAccount(sent, this.cluster)));
    const answer = lacksAccount ? OUTDATED : await admitPod(sent, world, this.cluster.dryRun);
    const rules = await asking;
    const pod =
      answer.is === 'admitted' && !changesLimits ? answer.pod : withDefaultResources(bare, rules.ranges);
    const sensitive = hasHiddenValues(this.secrecy, action);
    if (answer.is === 'refused') {
      const isDoubtful = action.verified === 'none' && rejectionOf(answer.failure).type === 'invalid';
      return {
        pod,
        reason: isDoubtful
          ? undefined
          : serverWords({ ...answer.failure, message: withoutPodName(answer.failure.message) }, sensitive),
      };
    }
    if (answer.is === 'unasked') return (this.unasked.push(answer.failure), { pod });
    // If the Pod Security level does not change, the server's answer stands: only the server knows which pods are exempt.
    const stays = answer.is === 'admitted' && !changesLabels(world, namespace);
    const reason = localRefusal(pod, { ...rules, ...(stays && { namespace: undefined }) }, this.#minor);
    return { pod, reason: reason && sensitive ? `Its namespace's rules forbid them. ${WITHHELD}` : reason };
  });

  /** The workloads that get no new pods from the plan. */
  async #bystanders(namespace: string): Promise<KubeObject[]> {
    const { after, actionFor } = this.world;
    return (await workloadsIn(after, namespace)).filter((workload) => {
      const action = actionFor(idOf(workload));
      return !action || !startsPods(action);
    });
  }

  /** For each workload that does not fit, and each quota that is lowered under what is in use. */
  quotaReasons(namespace: string): Promise<Map<Action, string>> {
    return remember(this.#sums, namespace, async () => {
      const { world } = this;
      const rules = await rulesIn(world.after)(namespace);
      if (rules.quotas.length === 0) return new Map<Action, string>();
      const changes = WORKLOAD_KINDS.flatMap((kind) => world.changesOf(kind, namespace));
      const demands = await Promise.all(
        changes.map(async (action): Promise<Demand> => {
          const before = await currentPods(action.live, world);
          const future = isWrite(action) ? { ...action.updated, status: action.live?.status } : undefined;
          const dryRun = isWrite(action) && startsPods(action) ? await this.dryRunOf(action) : undefined;
          const [after] =
            dryRun && future
              ? [{ pod: dryRun.pod, replicas: replicasOf(future) }]
              : isBatch(action.id)
                ? []
                : byTemplate(future, rules);
          return { action, before, after, starts: dryRun !== undefined };
        }),
      );
      const live = indexBy(
        (await rulesIn(world.now)(namespace)).quotas,
        ({ metadata }) => metadata.name ?? '',
      );
      const isCounted =
        !changesAny(world, namespace, QUOTA) &&
        [...live.values()].every((quota) =>
          Object.keys(recordAt(quota, 'spec', 'hard')).every(
            (resource) => at(quota, 'status', 'used', resource) !== undefined,
          ),
        );
      const changed = new Set(changes.map(({ id }) => keyOf(id)));
      const untouched = isCounted
        ? []
        : (await workloadsIn(world.now, namespace)).filter((each) => !changed.has(keyOf(idOf(each))));
      const others = (await Promise.all(untouched.map((workload) => currentPods(workload, world)))).flat();
      return new Map(
        rules.quotas.flatMap((quota) => {
          const { reasons, excess } = overdrawn(quota, live.get(quota.metadata.name ?? ''), demands, others);
          const action = world.actionFor(idOf(quota));
          return [...reasons, ...(action && excess ? [[action, excess] as const] : [])];
        }),
      );
    });
  }

  /** The workloads whose pods are admitted now, and no longer with this change to their namespace's rules. */
  async lockedOut(action: Action, namespace: string): Promise<{ workload: KubeObject; reason: string }[]> {
    const [now, after] = await Promise.all([
      rulesIn(this.world.now)(namespace),
      rulesIn(this.world.after)(namespace),
    ]);
    const part = isKind(action.id, NAMESPACE) ? 'namespace' : isKind(action.id, QUOTA) ? 'quotas' : 'ranges';
    const workloads = (await this.#bystanders(namespace)).filter((each) => hasController(idOf(each)));
    return workloads.flatMap((workload) => {
      const refusalBy = (rules: NamespaceRules): string | undefined =>
        byTemplate(workload, rules).flatMap(
          ({ pod, replicas }) => (replicas > 0 && localRefusal(pod, rules, this.#minor)) || [],
        )[0];
      const reason = refusalBy(after);
      const isCause =
        !refusalBy({ ...after, [part]: now[part] }) ||
        (!refusalBy(now) && refusalBy({ ...now, [part]: after[part] }));
      if (!reason || !isCause) return [];
      return [
        { workload, reason: isSensitive(this.secrecy, idOf(workload), [workload]) ? WITHHELD : reason },
      ];
    });
  }
}

async function onWorkload(action: WriteAction, admission: PodAdmission): Promise<string[]> {
  const { reason } = (await admission.dryRunOf(action)) ?? {};
  if (reason) return [`Its pods will be refused: ${reason}`];
  const sum = (await admission.quotaReasons(action.id.namespace)).get(action);
  return sum ? [`Not all of its pods will be admitted: ${sum}`] : [];
}

async function onRules(action: Action, admission: PodAdmission): Promise<string[]> {
  const namespace = isKind(action.id, NAMESPACE) ? action.id.name : action.id.namespace;
  const [first, ...others] = await admission.lockedOut(action, namespace);
  const excess = isKind(action.id, QUOTA) ? (await admission.quotaReasons(namespace)).get(action) : undefined;
  const names = enumerate(others.map(({ workload }) => describeId(idOf(workload))));
  return [
    ...(first
      ? [
          `The next pods of ${describeId(idOf(first.workload))} will be refused: ${first.reason}${names && ` So will those of ${names}.`}`,
        ]
      : []),
    ...(excess ? [`Running pods stay, but their replacements will be refused: ${excess}`] : []),
  ];
}

export function podChecks(cluster: Cluster, secrecy: Secrecy): PodChecks {
  let admission: PodAdmission | undefined;
  return {
    async rule(action, world) {
      admission ??= new PodAdmission(world, cluster, secrecy);
      const { id } = action;
      const changesRules = isKind(id, NAMESPACE)
        ? changesLabels(world, id.name)
        : isKind(id, LIMIT_RANGE) || isKind(id, QUOTA);
      const messages = changesRules
        ? await onRules(action, admission)
        : isWrite(action) && startsPods(action)
          ? await onWorkload(action, admission)
          : [];
      return messages.map((message) => finding('pod-refused', message));
    },
    notices() {
      const failures = admission?.unasked ?? [];
      const why = failures.some((failure) => rejectionOf(failure).type === 'rbac')
        ? 'This identity may not dry-run Pods; "kubeplan rbac --impact" grants that.'
        : failures.map(safeMessage).sort()[0];
      return noticeIf(
        why,
        'pods-unchecked',
        `Whether the pods of ${count(failures.length, 'workload')} will be admitted is not known. ${why?.replace(` ${WITHHELD}`, '')}`,
      );
    },
  };
}
