import { expect, it } from 'vitest';
import { readinessOf } from '../../../src/objects/readiness.ts';
import { object } from '../../support/objects.ts';

const is = (type, status = 'True', reason = undefined) => ({ type, status, reason });
const rolledOut = {
  observedGeneration: 2,
  replicas: 1,
  updatedReplicas: 1,
  readyReplicas: 1,
  availableReplicas: 1,
  currentReplicas: 1,
  conditions: [is('Available')],
};

it.each([
  ['apps/v1', 'Deployment', rolledOut, 'ready'],
  ['apps/v1', 'Deployment', { ...rolledOut, observedGeneration: 1 }, 'waiting'],
  ['apps/v1', 'Deployment', { ...rolledOut, replicas: 2 }, 'waiting'],
  [
    'apps/v1',
    'Deployment',
    { ...rolledOut, conditions: [is('Progressing', 'False', 'ProgressDeadlineExceeded')] },
    'failed',
  ],
  ['apps/v1', 'StatefulSet', { ...rolledOut, currentRevision: 'a', updateRevision: 'a' }, 'ready'],
  ['apps/v1', 'StatefulSet', { ...rolledOut, currentRevision: 'a', updateRevision: 'b' }, 'waiting'],
  ['apps/v1', 'DaemonSet', { desiredNumberScheduled: 0 }, 'waiting'],
  ['apps/v1', 'DaemonSet', { observedGeneration: 2, desiredNumberScheduled: 0 }, 'ready'],
  ['batch/v1', 'Job', { active: 1, startTime: 'now' }, 'waiting'],
  ['batch/v1', 'Job', { conditions: [is('Complete')] }, 'ready'],
  ['batch/v1', 'Job', { conditions: [is('Failed')] }, 'failed'],
  ['v1', 'Pod', { phase: 'Succeeded' }, 'ready'],
  [
    'v1',
    'Pod',
    { phase: 'Running', containerStatuses: [{ state: { waiting: { reason: 'CrashLoopBackOff' } } }] },
    'failed',
  ],
  ['v1', 'Pod', { conditions: [is('PodScheduled', 'False', 'Unschedulable')] }, 'failed'],
  ['example.com/v1', 'Widget', {}, 'ready'],
  ['example.com/v1', 'Widget', { conditions: [is('Ready', 'Unknown')] }, 'waiting'],
  ['example.com/v1', 'Widget', { conditions: [is('Ready'), is('Stalled')] }, 'failed'],
])('%s %s with the status %j is %s', (apiVersion, kind, status, state) => {
  const metadata = { generation: 2, creationTimestamp: new Date(0).toISOString() };
  expect(readinessOf(object(apiVersion, kind, 'x', { metadata, status }), 60_000).state).toBe(state);
});
