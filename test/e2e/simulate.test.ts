import { symlinkSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, inject, it } from 'vitest';

import { parseManifests } from '../../src/renderers/files/load.ts';
import { hasControllers, INVENTORY, openLab, uniqueName } from '../support/lab.ts';
import { node, openNodes, quota, requesting } from '../support/nodes.ts';
import { claim, deployment, job, object, podSpec, stream, workload } from '../support/objects.ts';
import { tempDir } from '../support/process.ts';
import { startProxy } from '../support/proxy.ts';
import { asViewer } from '../support/reader.ts';
import { repositoryIn, yamlOf } from '../support/repository.ts';

const stuck = ({ actions }) =>
  actions
    .filter(({ findings }) => findings.some(({ code }) => code === 'rollout-stuck'))
    .map(({ name }) => name)
    .sort();
const IN_PLACE = { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } };

describe.skipIf(!hasControllers())('--simulate', () => {
  it('tells the rollouts that the scheduler then stops from those that finish, and only reads', async () => {
    const { lab, deploy, expectEvent, rollsOut } = await openNodes([
      node('a', { labels: { pool: 'a' } }),
      node('b', { labels: { pool: 'b' } }),
      node('c', { labels: { pool: 'c' }, spec: { taints: [{ key: 'gpu', effect: 'NoSchedule' }] } }),
    ]);
    const on = (pool) => ({ nodeSelector: { pool } });
    const apart = {
      podAntiAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: [
          { topologyKey: 'pool', labelSelector: { matchLabels: { app: 'apart' } } },
        ],
      },
    };
    const running = (tag) => [
      deployment('surge', requesting('900m', tag, on('a')), { replicas: 2 }),
      deployment('inplace', requesting('900m', tag, on('b')), {
        replicas: 2,
        strategy: IN_PLACE,
        minReadySeconds: 500,
      }),
      deployment('apart', requesting('1m', tag, { affinity: apart }), { replicas: 2 }),
      workload('StatefulSet', 'db', requesting('1m', tag), {
        replicas: tag + 1,
        volumeClaimTemplates: [claim('data')],
      }),
      workload('DaemonSet', 'agent', requesting('1m', tag)),
    ];
    await deploy(...running(1));
    const after = [
      ...running(2),
      deployment('tainted', podSpec({}, on('c'))),
      job('huge', requesting('3')),
      job('small', requesting('1m')),
      deployment('gated', podSpec({}, { schedulerName: 'other' })),
    ];
    const proxy = await startProxy(lab);
    const plan = await lab.plan(after, '--simulate', ...proxy.flags);

    expect(stuck(plan)).toEqual(['apart', 'huge', 'surge', 'tainted']);
    expect(plan.finding('Deployment/surge', 'rollout-stuck')).toMatch(
      /0 of 2 pods updated and running, and 2 old.*Insufficient cpu/,
    );
    expect(plan.finding('Deployment/apart', 'rollout-stuck')).toContain('anti-affinity');
    expect(plan.finding('Deployment/tainted', 'rollout-stuck')).toContain('untolerated taint');
    expect(
      plan.actions
        .filter(({ findings }) => findings.some(({ code }) => code === 'unverified'))
        .map(({ name }) => name),
    ).toEqual(['gated']);
    expect(plan.notices).toContainEqual({
      code: 'simulated',
      message: expect.stringMatching(/3 nodes.*autoscaler/),
    });
    expect(proxy.requests.filter(({ method }) => method !== 'GET')).toEqual([]);

    await lab.seed(after);
    for (const name of stuck(plan)) await expectEvent('FailedScheduling', new RegExp(`^${name}-`, 'm'));
    for (const what of ['deployment/inplace', 'statefulset/db', 'daemonset/agent']) await rollsOut(what);

    const again = await lab.plan([running(3)[0]], '--simulate');
    expect(stuck(again)).toEqual([]);
    expect(again.finding('Deployment/surge', 'unverified')).toContain('stuck before this change');
  });

  it('runs the quota controller, which gives back what old pods free', async () => {
    const { lab, deploy, expectEvent } = await openNodes();
    const web = (tag, strategy = {}) => deployment('web', requesting('250m', tag), { replicas: 2, strategy });
    await deploy(quota({ 'requests.cpu': '500m' }));
    await deploy(web(1));
    expect((await lab.plan([web(2, IN_PLACE)], '--simulate')).codes('Deployment/web')).toEqual(['rollout']);
    expect(stuck(await lab.plan([quota({ 'requests.cpu': '1' }), web(2)], '--simulate'))).toEqual([]);
    expect((await lab.plan([web(2)], '--simulate')).finding('Deployment/web', 'rollout-stuck')).toContain(
      'exceeded quota: budget',
    );
    await lab.seed([web(2)]);
    await expectEvent('FailedCreate', /^web.*exceeded quota/m);
  });

  it('says whose pods are preempted, and counts the room that a prune frees', async () => {
    const { lab, rollsOut, expectEvent } = await openNodes();
    await lab.seedInventory([deployment('batch', requesting('1500m'))]);
    await rollsOut('deployment/batch');
    expect(stuck(await lab.plan([deployment('next', requesting('1'))], INVENTORY, '--simulate'))).toEqual([]);

    const urgent = [
      object('scheduling.k8s.io/v1', 'PriorityClass', 'high', { value: 10 }),
      deployment('urgent', requesting('1', 1, { priorityClassName: 'high' })),
    ];
    expect((await lab.plan(urgent, '--simulate')).finding('Deployment/urgent', 'rollout-stuck')).toBe(
      `To make room, the scheduler preempts 1 pod of Deployment ${lab.ns}/batch.`,
    );
    await lab.seed(urgent);
    await expectEvent('Preempted', /^batch-/m);
  });

  it("takes a sandbox's nodes from --assume", async () => {
    const lab = await openLab();
    const web = (tag) =>
      yamlOf(
        deployment(
          'web',
          requesting('900m', tag, {
            volumes: [{ name: 'v', persistentVolumeClaim: { claimName: 'elsewhere' } }],
          }),
          { replicas: 2 },
        ),
      );
    const { commit, review } = await repositoryIn(lab, {
      'app.yaml': web(1),
      'one.yaml': yamlOf(node('a')),
      'two.yaml': yamlOf(node('a'), node('b')),
    });
    await commit({ 'app.yaml': web(2) });
    const flags = ['-f', 'app.yaml', '--sandbox', '--simulate'];
    expect(stuck(await review(...flags, '--assume=one.yaml'))).toEqual(['web']);
    expect(stuck(await review(...flags, '--assume=two.yaml'))).toEqual([]);
    expect(await lab.kubeplan(['plan', ...flags])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('--assume'),
    });
  });

  it('is a clear error without the rights, which rbac --simulate grants, or without the programs', async () => {
    const [{ lab }, user] = [await openNodes(), uniqueName('reader')];
    const input = stream([deployment('web', requesting('3'))]);
    const run = (args, env = {}) => lab.kubeplan([...args, '-f', '-', '--simulate'], { input, env });
    expect(await run(['plan', ...(await asViewer(lab))])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('right to list nodes'),
    });

    await lab.seed(
      parseManifests((await run(['rbac', '--user', user])).stdout, 'rights').map(
        (manifest) => manifest.object,
      ),
    );
    expect(await run(['plan', '--as', user, '--fail-on=rollout-stuck'])).toMatchObject({ code: 4 });

    const assets = tempDir();
    symlinkSync(inject('binaries').etcd, join(assets, 'etcd'));
    symlinkSync(inject('binaries').apiServer, join(assets, 'kube-apiserver'));
    expect(
      await run(['plan'], { PATH: '', XDG_CACHE_HOME: tempDir(), KUBEBUILDER_ASSETS: assets }),
    ).toMatchObject({ code: 2, stderr: expect.stringContaining('needs kube-controller-manager') });
  });
});
