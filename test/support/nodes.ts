// A cluster of its own with nodes, and the real workload controllers and scheduler. They are the truth about what runs.
import { join } from 'node:path';

import { inject } from 'vitest';
import { onTestFinished } from './current-test.ts';

import { connect } from '../../src/cluster/connect.ts';
import { startControllers } from '../../src/findings/simulate/controllers.ts';
import { Kubelet } from '../../src/findings/simulate/kubelet.ts';
import { eventually, openLab, ownPlane } from './lab.ts';
import { object, podSpec } from './objects.ts';

export const node = (name, { labels = {}, spec = {} } = {}) =>
  object('v1', 'Node', name, {
    metadata: { labels: { 'kubernetes.io/hostname': name, ...labels } },
    spec,
    status: { allocatable: { cpu: '2', memory: '4Gi', pods: '110' } },
  });

export const requesting = (cpu, tag = 1, rest = {}) =>
  podSpec({ image: `app:${tag}`, resources: { requests: { cpu } } }, rest);

export const quota = (hard) => object('v1', 'ResourceQuota', 'budget', { spec: { hard } });

export async function openNodes(nodes = [node('a')]) {
  const started = await ownPlane({
    allowEgress: true,
    apiServerFlags: ['--disable-admission-plugins=TaintNodesByCondition'],
  });
  const plane = { ...started, ...(await connect({ kubeconfig: started.kubeconfig })) };
  const program = (name) => join(inject('binaries').directory, name);
  const kubelet = new Kubelet(plane, '');
  const controllers = await startControllers(plane, {
    manager: program('kube-controller-manager'),
    scheduler: program('kube-scheduler'),
  });
  onTestFinished(() => (kubelet.stop(), controllers.close(), plane.transport.close()));
  const lab = await openLab(plane.kubeconfig);
  await lab.kubectl(['create', '-f', '-'], nodes);

  const messages = async (reason) =>
    (await lab.get('events', '-A', `--field-selector=reason=${reason}`))?.items
      .map(({ involvedObject, message }) => `${involvedObject.name}: ${message}`)
      .join('\n') ?? '';
  const rollsOut = (what) => lab.kubectl(['rollout', 'status', what, '--timeout=60s']);
  return {
    lab,
    plane,
    program,
    rollsOut,
    /** Waits for the controllers to say this. */
    expectEvent: (reason, pattern) => eventually(() => messages(reason), 60_000).toMatch(pattern),
    async deploy(...objects) {
      await lab.seed(objects);
      for (const { kind, metadata } of objects) {
        if (kind === 'ResourceQuota')
          await eventually(async () => (await lab.get(`quota/${metadata.name}`)).status.used).toBeDefined();
        if (/^(?:Deployment|StatefulSet|DaemonSet)$/.test(kind)) await rollsOut(`${kind}/${metadata.name}`);
      }
    },
  };
}
