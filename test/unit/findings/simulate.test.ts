import { describe, expect, it } from 'vitest';
import { standIn, whyNotSimulated } from '../../../src/findings/simulate/changes.ts';
import { findingsOnRollout, victimsOf } from '../../../src/findings/simulate/rollout-findings.ts';
import { isCaughtUp, isDone, obstacleOf } from '../../../src/findings/simulate/rollout-state.ts';
import { readSnapshot, requireRights } from '../../../src/findings/simulate/snapshot.ts';
import { KNOWN_AFTER_APPLY } from '../../../src/model/action.ts';
import { asManifest } from '../../../src/model/identity.ts';
import { deployment, job, object, pod, podSpec, withMeta } from '../../support/objects.ts';
import { clusterOf, creates, deletes, placed, updates } from './stored-cluster.ts';

const ownedBy = (kind, name, uid = name) => ({ ownerReferences: [{ kind, name, uid, controller: true }] });
const running = (name, rest = {}, metadata = {}) =>
  placed(withMeta(pod(name, podSpec({}, { nodeName: 'n1', ...rest })), metadata));
const unplaced = (message) => ({
  ...pod('new'),
  status: { conditions: [{ type: 'PodScheduled', status: 'False', message }] },
});
const NO_CPU = '0/2 nodes are available: 2 Insufficient cpu.';

function rollout(updatedReplicas, readyReplicas, pods = [], observedGeneration = 2) {
  const status = {
    observedGeneration,
    replicas: 2,
    updatedReplicas,
    readyReplicas,
    availableReplicas: readyReplicas,
  };
  const conditions = [
    { type: 'Available', status: 'True' },
    { type: 'Progressing', status: 'True', reason: 'NewReplicaSetAvailable' },
  ];
  const workload = withMeta(deployment('web', podSpec(), { replicas: 2 }), { generation: 2, uid: 'web' });
  return { workload: { ...workload, status: { ...status, conditions } }, sets: [], pods };
}

describe('a rollout', () => {
  it.each([
    ['with all pods updated and ready', rollout(2, 2), true],
    ['with one to go', rollout(1, 2), false],
    ['that its controller has not seen', rollout(2, 2, [], 1), false],
    ['of a Job whose pod has a node', { workload: job('j'), sets: [], pods: [running('p')] }, true],
    ['of a Job whose pod has none', { workload: job('j'), sets: [], pods: [unplaced(NO_CPU)] }, false],
  ])('%s is done: %#', (_title, state, expected) => expect(isDone(state)).toBe(expected));

  it.each([
    ['every pod is counted or turned down', rollout(1, 1, [running('a'), unplaced(NO_CPU)]), true],
    ['a pod awaits the scheduler', rollout(1, 1, [running('a'), pod('b')]), false],
    ['a running pod is not counted yet', rollout(1, 1, [running('a'), running('b')]), false],
  ])('has caught up or not when %s', (_title, state, expected) => expect(isCaughtUp(state)).toBe(expected));

  const event = (uid, message) => ({ involvedObject: { uid }, message });
  it.each([
    [[unplaced(`${NO_CPU} preemption: not helpful.`)], [], { by: 'scheduler', reason: NO_CPU }],
    [
      [],
      [event('web', 'old'), event('web', 'Error creating: pods "web-1" is forbidden: exceeded quota')],
      { by: 'controller', reason: 'exceeded quota.' },
    ],
    [[], [event('other', 'exceeded quota')], undefined],
  ])('is held up by its own pods and events: %#', (pods, events, expected) =>
    expect(obstacleOf(rollout(1, 1, pods), events)).toEqual(expected),
  );
});

describe('the findings on a rollout', () => {
  const stuck = rollout(1, 2, [running('a'), running('b'), unplaced(NO_CPU)]);
  const scheduler = (reason) => ({ by: 'scheduler', reason });
  const victim = running(
    'v',
    {},
    { labels: { 'pod-template-hash': 'h' }, ...ownedBy('ReplicaSet', 'batch-h') },
  );
  it.each([
    ['none if it finishes', { rollout: rollout(2, 2) }, []],
    [
      'where it stops',
      { rollout: stuck, obstacle: scheduler(NO_CPU) },
      [
        `rollout-stuck The rollout stops with 0 of 2 pods updated and running, and 2 old. No node takes a pod: ${NO_CPU} A cluster autoscaler may add one.`,
      ],
    ],
    [
      'no danger if it was stuck alike',
      { rollout: stuck, obstacle: scheduler(NO_CPU), earlier: scheduler(NO_CPU.replaceAll('2', '3')) },
      [`unverified It was stuck before this change, and stays so: ${NO_CPU}`],
    ],
    [
      'danger if for another cause',
      { rollout: stuck, obstacle: scheduler(NO_CPU), earlier: scheduler(NO_CPU.replace('cpu', 'memory')) },
      [expect.stringMatching(/^rollout-stuck /)],
    ],
    [
      'doubt without a cause',
      { rollout: stuck },
      [expect.stringMatching(/^unverified .*no controller says why/)],
    ],
    [
      'what it preempts',
      { rollout: rollout(2, 2), victims: [victim] },
      ['rollout-stuck To make room, the scheduler preempts 1 pod of Deployment shop/batch.'],
    ],
  ])('%s', (_title, result, expected) =>
    expect(
      findingsOnRollout({ victims: [], ...result }, false).map(({ code, message }) => `${code} ${message}`),
    ).toEqual(expected),
  );

  it("withhold the server's words about a sensitive workload", () =>
    expect(
      findingsOnRollout({ rollout: stuck, obstacle: scheduler('hunter2'), victims: [] }, true)[0].message,
    ).not.toContain('hunter2'));

  it.each([
    [{ priority: 10 }, true, 1],
    [{ priority: 10 }, false, 0],
    [{ priority: 0 }, true, 0],
    [{ priority: 10, nodeName: 'n2' }, true, 0],
  ])('blame a pod with %j (new: %s) for %i victims', (spec, isNew, amount) =>
    expect(victimsOf(rollout(1, 1, [running('a', spec)]), [victim], () => isNew)).toHaveLength(amount),
  );
});

describe('what is simulated', () => {
  it.each([
    [deployment('web'), undefined],
    [deployment('web', podSpec(), { paused: true }), 'it is paused'],
    [
      deployment('web', podSpec({ image: KNOWN_AFTER_APPLY })),
      'a part of its pods is known only after the apply',
    ],
    [deployment('web', podSpec({}, { schedulerName: 'mine' })), 'its pods have a scheduler of their own'],
    [
      deployment('web', podSpec({}, { schedulingGates: [{ name: 'a' }] })),
      'its pods wait at a scheduling gate',
    ],
    [deployment('web', podSpec({}, { resourceClaims: [{ name: 'a' }] })), 'its pods claim devices'],
  ])('%#', (workload, why) => expect(whyNotSimulated(creates(workload))).toBe(why));

  it('is one run of a CronJob, under a free name', () => {
    const { object: made } = standIn(
      creates(object('batch/v1', 'CronJob', 'nightly', { spec: { jobTemplate: job('x') } })),
    );
    expect(made).toMatchObject({
      kind: 'Job',
      metadata: { name: expect.stringMatching(/^run-/) },
      spec: { template: { spec: podSpec() } },
    });
    expect(made.spec.template.metadata.labels).toEqual({});
  });
});

describe('a snapshot', () => {
  const node = (name, status = { allocatable: { pods: '10' } }) => object('v1', 'Node', name, { status });
  const [web, other, old] = ['web', 'other', 'old'].map((name) => withMeta(deployment(name), { uid: name }));
  const change = updates(web, deployment('web', podSpec({}, { priorityClassName: 'high' })));
  const objects = [
    web,
    other,
    old,
    running('kept', {}, ownedBy('Deployment', 'other')),
    running('gone', {}, { uid: 'gone', ...ownedBy('Deployment', 'old') }),
  ];
  async function copied({ around = [node('n1')], hasLiveObjects = true, assumed = [], forbidden = [] }) {
    const source = {
      cluster: clusterOf([...around, ...objects], { forbidden }),
      hasLiveObjects,
      assumed: assumed.map(asManifest),
    };
    const { copies } = await readSnapshot(source, [change, deletes(old)], [change]);
    return copies.map(({ object: { kind, metadata } }) => `${kind}/${metadata.name}`).sort();
  }

  it('has controllers only for what changes, and nothing of what is deleted', async () =>
    expect(await copied({})).toEqual(['Deployment/web', 'Node/n1', 'Pod/kept']));
  it('has every workload of a sandbox, and stand-ins for what that lacks', async () =>
    expect(await copied({ around: [], hasLiveObjects: false, assumed: [node('n2')] })).toEqual([
      'Deployment/other',
      'Deployment/web',
      'Namespace/shop',
      'Node/n2',
      'Pod/kept',
      'PriorityClass/high',
    ]));
  it.each([
    [{ around: [] }, 'has no nodes'],
    [{ assumed: [node('n2', {})] }, 'Node n2 has no size'],
    [{ forbidden: ['ReplicaSet'] }, 'the right to list each ReplicaSet in shop'],
  ])('is refused with %j', (options, words) => expect(copied(options)).rejects.toThrow(words));
  it('needs the right to list all pods', () =>
    expect(requireRights(clusterOf([], { forbidden: ['Pod'] }))).rejects.toThrow('the right to list pods'));
});
