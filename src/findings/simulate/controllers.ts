import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';

import { resolveAccess } from '../../cluster/access.ts';
import { Transport } from '../../cluster/http/transport.ts';
import { UserError } from '../../model/errors.ts';
import { freePorts } from '../../environments/control-plane/control-plane.ts';
import type { PlanningPlane } from '../../environments/control-plane/planning-plane.ts';

// The real kube-controller-manager and kube-scheduler, beside a local API server.

export interface Programs {
  readonly manager: string;
  readonly scheduler: string;
}

export interface Controllers {
  /** Whether both have emptied their queues. A pod that the scheduler has given up on does not count. */
  areIdle(): Promise<boolean>;
  /** Throws if one of them has ended. */
  check(): void;
  close(): void;
}

/** The node lifecycle controller would evict every pod, and the garbage collector delete those whose owner is not copied. */
const CONTROLLERS =
  'deployment,replicaset,replicationcontroller,statefulset,daemonset,job,resourcequota,ephemeral-volume';
const RATE = 1000;

const sumOf = (metrics: string, series: RegExp): number =>
  [...metrics.matchAll(series)].reduce((sum, [, value]) => sum + Number(value), 0);

export async function startControllers(plane: PlanningPlane, programs: Programs): Promise<Controllers> {
  const [{ kubeconfig }, directory] = [plane, dirname(plane.kubeconfig)];
  const { client: managerPort, peer: schedulerPort } = await freePorts();
  const serving = (port: number): string[] => [
    '--bind-address=127.0.0.1',
    `--secure-port=${port}`,
    '--profiling=false',
    '--authorization-always-allow-paths=/metrics',
    `--tls-cert-file=${join(directory, 'apiserver.crt')}`,
    `--tls-private-key-file=${join(directory, 'apiserver.key')}`,
  ];
  const configuration = {
    apiVersion: 'kubescheduler.config.k8s.io/v1',
    kind: 'KubeSchedulerConfiguration',
    clientConnection: { kubeconfig, qps: RATE, burst: RATE },
    leaderElection: { leaderElect: false },
    enableProfiling: false,
    podInitialBackoffSeconds: 1,
    podMaxBackoffSeconds: 1,
  };
  writeFileSync(join(directory, 'scheduler.json'), JSON.stringify(configuration));
  const daemons = [
    plane.run(programs.manager, [
      ...serving(managerPort),
      `--kubeconfig=${kubeconfig}`,
      '--leader-elect=false',
      `--controllers=${CONTROLLERS}`,
      `--kube-api-qps=${RATE}`,
      `--kube-api-burst=${RATE}`,
    ]),
    plane.run(programs.scheduler, [
      ...serving(schedulerPort),
      `--config=${join(directory, 'scheduler.json')}`,
    ]),
  ];

  const transports = [managerPort, schedulerPort].map(
    (port) => new Transport(resolveAccess({ kubeconfig, server: `https://127.0.0.1:${port}` }, {})),
  );
  const metricsOf = async (transport: Transport): Promise<string> => {
    const answer = await transport.stream('/metrics', AbortSignal.timeout(10_000));
    return answer.ok ? text(answer.value) : '';
  };
  return {
    async areIdle() {
      const [manager = '', scheduler = ''] = await Promise.all(transports.map(metricsOf));
      const [added, done] = [
        sumOf(manager, /^workqueue_adds_total\S* (\S+)/gm),
        sumOf(manager, /^workqueue_work_duration_seconds_count\S* (\S+)/gm),
      ];
      return (
        added > 0 &&
        added === done &&
        scheduler !== '' &&
        sumOf(scheduler, /^scheduler_pending_pods\{queue="(?:active|backoff)"\} (\S+)/gm) === 0
      );
    },
    check() {
      const problem = daemons.find((daemon) => daemon.problem)?.problem;
      if (problem) throw new UserError(`the simulation stopped: ${problem}`);
    },
    close: () => transports.forEach((transport) => transport.close()),
  };
}
