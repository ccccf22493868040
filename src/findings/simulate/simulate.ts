import { Writer } from '../../cluster/changes.ts';
import { required } from '../../cluster/required.ts';
import { serverWords } from '../../cluster/server-words.ts';
import type { Binaries } from '../../environments/control-plane/binaries.ts';
import { startPlanningPlane } from '../../environments/control-plane/planning-plane.ts';
import { placeholder, storeCopies } from '../../environments/control-plane/storage.ts';
import { companionProgram } from '../../environments/control-plane/versions.ts';
import { waitUntil } from '../../environments/control-plane/wait.ts';
import { type Action, isChange, isReplace, isWrite, type WriteAction } from '../../model/action.ts';
import { indexBy, unique } from '../../model/collections.ts';
import type { Finding, Notice } from '../../model/finding.ts';
import { idOf, isKind, keyOf } from '../../model/identity.ts';
import { at, isEqual, textAt } from '../../model/json.ts';
import { DEPLOYMENT, NAMESPACE, NODE, POD, QUOTA } from '../../model/kinds.ts';
import { count, enumerate } from '../../model/words.ts';
import { controllerOf } from '../../objects/references/workloads.ts';
import { hasHiddenValues, type Secrecy } from '../../objects/secrets/secrecy.ts';
import { startsPods } from '../workloads/controller-pod.ts';
import { changeRules, put, standIn, whyNotSimulated } from './changes.ts';
import { type Controllers, startControllers } from './controllers.ts';
import { LASTING_KINDS } from './kinds.ts';
import { Kubelet } from './kubelet.ts';
import { findingsOnRollout, notSimulated, victimsOf } from './rollout-findings.ts';
import { isDone, obstacleOf } from './rollout-state.ts';
import { CANARY_NAMESPACE, failedCreates, settle, type Simulator } from './settle.ts';
import { readSnapshot, requireRights, type SimulationSource, type Snapshot } from './snapshot.ts';

// Rolls a plan out on a copy of the cluster's nodes and pods, with the real controllers and scheduler.

export interface SimulationOptions {
  readonly binaries: Binaries;
  readonly secrecy: Secrecy;
  note(message: string): void;
}

export interface Simulated {
  readonly findings: ReadonlyMap<Action, readonly Finding[]>;
  readonly notices: readonly Notice[];
}

/** Accounts are not copied, and no controller here would finish what the other two begin. */
const FLAGS = [
  '--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection',
];

const needsRoom = (action: WriteAction): boolean =>
  isKind(action.id, POD) ? action.type === 'Create' || isReplace(action) : startsPods(action);

async function rollOut(
  simulator: Simulator,
  { copies }: Snapshot,
  changes: readonly Action[],
  workloads: readonly WriteAction[],
  secrecy: Secrecy,
): Promise<Map<WriteAction, Finding[]>> {
  const { plane, kubelet } = simulator;
  const writer = new Writer(plane.transport);
  const existing = copies
    .filter(
      ({ resource, object }) =>
        LASTING_KINDS.includes(resource) && textAt(controllerOf(object), 'kind') !== DEPLOYMENT.kind,
    )
    .map(({ resource, object }) => ({ resource, id: idOf(object) }));
  const [before, earlierEvents] = [(await settle(simulator, existing)).rollouts, await failedCreates(plane)];
  const old = new Set(kubelet.pods.list().map(({ metadata }) => metadata.uid));
  kubelet.preempted.clear();

  if (await changeRules(writer, changes)) await untilQuotasCount(simulator);
  const written = await Promise.all(
    workloads.map(async (action) => {
      const workload = standIn(action);
      return { action, workload, failure: await put(writer, workload.resource, workload.object) };
    }),
  );
  const { rollouts, isCutShort } = await settle(
    simulator,
    written.flatMap(({ workload, failure }) => (failure ? [] : [workload])),
  );
  const events = await failedCreates(plane);

  return new Map(
    written.map(({ action, workload, failure }) => {
      const [rollout, previous] = [rollouts.get(keyOf(workload.id)), before.get(keyOf(workload.id))];
      const sensitive = hasHiddenValues(secrecy, action);
      if (!rollout || failure)
        return [
          action,
          [
            notSimulated(
              failure ? serverWords(failure, sensitive).replace(/\.$/, '') : 'its pod was preempted',
            ),
          ],
        ];
      if (isCutShort && !isDone(rollout))
        return [action, [notSimulated('it was still under way when the time was up')]];
      const result = {
        rollout,
        obstacle: obstacleOf(rollout, events),
        earlier: previous && !isDone(previous) ? obstacleOf(previous, earlierEvents) : undefined,
        victims: victimsOf(
          rollout,
          [...kubelet.preempted.values()],
          ({ metadata }) => !old.has(metadata.uid),
        ),
      };
      return [action, findingsOnRollout(result, sensitive)];
    }),
  );
}

/** A quota is enforced as its status has it, which its controller writes. */
const untilQuotasCount = ({ plane, controllers }: Simulator): Promise<void> =>
  waitUntil('count its quotas', async () => {
    controllers.check();
    const { items } = required(await plane.cluster.reader.list(QUOTA, ''), 'read the simulation');
    return items.every((quota) => isEqual(at(quota, 'spec', 'hard'), at(quota, 'status', 'hard')));
  });

export async function simulateRollouts(
  actions: readonly Action[],
  source: SimulationSource,
  { binaries, secrecy, note }: SimulationOptions,
): Promise<Simulated> {
  await requireRights(source.cluster);
  const programOf = (name: string): Promise<string> => companionProgram(name, binaries, process.env, note);
  const programs = {
    manager: await programOf('kube-controller-manager'),
    scheduler: await programOf('kube-scheduler'),
  };

  // An object that one app prunes and another has stays.
  const changes = [
    ...indexBy(
      actions.filter(isChange).toSorted((a, b) => Number(isWrite(a)) - Number(isWrite(b))),
      ({ id }) => keyOf(id),
    ).values(),
  ];
  const leftOut = new Map<Action, Finding[]>();
  for (const action of changes.filter(isWrite).filter(needsRoom)) {
    const why = whyNotSimulated(action);
    if (why) leftOut.set(action, [notSimulated(why)]);
  }
  // One that only shrinks gives room to the others.
  const workloads = changes
    .filter(isWrite)
    .filter((action) =>
      needsRoom(action)
        ? !leftOut.has(action)
        : LASTING_KINDS.some((kind) => isKind(action.id, kind)) && !whyNotSimulated(action),
    );
  if (!workloads.some(needsRoom))
    return {
      findings: leftOut,
      notices: [{ code: 'simulated', message: 'There is no rollout to simulate.' }],
    };

  const snapshot = await readSnapshot(source, changes, workloads);
  const canaries = placeholder(NAMESPACE, { namespace: '', name: CANARY_NAMESPACE });
  const plane = await startPlanningPlane(binaries, {
    holdsSecrets: true,
    apiServerFlags: FLAGS,
    fill: (etcd) => storeCopies(etcd, [canaries, ...snapshot.copies]),
  });
  const kubelet = new Kubelet(plane, CANARY_NAMESPACE);
  let controllers: Controllers | undefined;
  try {
    controllers = await startControllers(plane, programs);
    const findings = await rollOut({ plane, kubelet, controllers }, snapshot, changes, workloads, secrecy);
    const nodes = unique(
      snapshot.copies.filter(({ resource }) => resource === NODE).map(({ object }) => object.metadata.name),
    );
    const message = `${count(workloads.filter(needsRoom).length, 'rollout')} ran on a copy of ${count(nodes.length, 'node')}. Images, probes, volume provisioning, webhooks and a cluster autoscaler were not simulated.`;
    const unread =
      snapshot.hidden.length > 0
        ? ` These may not be read, and had no say: ${enumerate(snapshot.hidden, 8)}.`
        : '';
    return {
      findings: new Map([...leftOut, ...[...findings].filter(([action]) => needsRoom(action))]),
      notices: [{ code: 'simulated', message: message + unread }],
    };
  } finally {
    kubelet.stop();
    controllers?.close();
    await plane.stop();
  }
}
