import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { resolveAccess } from '../cluster/access.ts';
import { Transport } from '../cluster/http/transport.ts';
import { UserError } from '../model/errors.ts';
import { scratchDirectory } from '../system/cleanup.ts';
import { type Binaries, findProgram } from './binaries.ts';
import { Daemon } from './daemon.ts';
import { type PlaneSettings, type Ports, writeSettings } from './settings.ts';

export interface ControlPlaneOptions {
  /** Also run kube-controller-manager, which must be installed beside the API server. */
  readonly controllers?: boolean;
  /** Let the API server call webhooks. Only for manifests that are trusted. */
  readonly allowEgress?: boolean;
  readonly apiServerFlags?: readonly string[];
}

/** A throwaway etcd and kube-apiserver on loopback. */
export interface ControlPlane {
  /** The path of an administrator's kubeconfig. */
  readonly kubeconfig: string;
  /** Kills the API server, waits for `whileDown`, and starts it again on the same address and data. */
  restartApiServer(whileDown?: () => Promise<void>): Promise<void>;
  stop(): Promise<void>;
}

const START_TIMEOUT_MS = 90_000;

async function freePorts(): Promise<Ports> {
  const servers = [0, 1, 2].map(() => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const [client = 0, peer = 0, api = 0] = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return { client, peer, api };
}

/** Ready, and past the first things that it makes for itself. */
async function isServing({ kubeconfig, certificate }: PlaneSettings): Promise<boolean> {
  if (!existsSync(certificate) || !existsSync(join(certificate, '..', 'apiserver.key'))) return false;
  const transport = new Transport(resolveAccess({ kubeconfig }, {}));
  try {
    const health = await transport.stream('/readyz', AbortSignal.timeout(2000));
    if (!health.ok) return false;
    health.value.resume();
    const paths = ['/api/v1/namespaces/default/services/kubernetes', '/api/v1/namespaces/kube-public'];
    return (
      await Promise.all(paths.map((path) => transport.send({ method: 'GET', path, once: true })))
    ).every(({ ok }) => ok);
  } finally {
    transport.close();
  }
}

async function waitUntilServing(settings: PlaneSettings, etcd: Daemon, apiServer: Daemon): Promise<void> {
  for (const deadline = Date.now() + START_TIMEOUT_MS; !(await isServing(settings)); await sleep(100)) {
    const problem =
      etcd.problem ??
      apiServer.problem ??
      (Date.now() > deadline ? `it was not ready in time\n${apiServer.logTail()}` : undefined);
    if (problem) throw new UserError(`the control plane did not start: ${problem}`);
  }
}

async function startOnce(binaries: Binaries, options: ControlPlaneOptions): Promise<ControlPlane> {
  const scratch = scratchDirectory('kubeplan-sandbox-');
  const daemons: Daemon[] = [];
  const run = (program: string, args: readonly string[]): Daemon => {
    const daemon = new Daemon(program, args, scratch.path);
    daemons.push(daemon);
    return daemon;
  };
  const stop = async (): Promise<void> => {
    await Promise.all(daemons.map((daemon) => daemon.stop()));
    scratch.remove();
  };
  try {
    const settings = writeSettings(scratch.path, await freePorts(), options);
    const etcd = run(binaries.etcd, settings.etcd);
    let apiServer = run(binaries.apiServer, settings.apiServer);
    await waitUntilServing(settings, etcd, apiServer);
    if (options.controllers) {
      const manager = findProgram('kube-controller-manager', [binaries.directory]);
      if (!manager) throw new UserError(`kube-controller-manager is not in ${binaries.directory}.`);
      run(manager, settings.controllerManager);
    }
    const restartApiServer = async (whileDown?: () => Promise<void>): Promise<void> => {
      await apiServer.stop();
      await whileDown?.();
      apiServer = run(binaries.apiServer, settings.apiServer);
      await waitUntilServing(settings, etcd, apiServer);
    };
    return { kubeconfig: settings.kubeconfig, restartApiServer, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

export async function startControlPlane(
  binaries: Binaries,
  options: ControlPlaneOptions = {},
): Promise<ControlPlane> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await startOnce(binaries, options);
    } catch (error) {
      // Another program can take a port between our finding it free and the server's binding it.
      if (attempt === 3 || !(error instanceof UserError) || !error.message.includes('address already in use'))
        throw error;
    }
  }
}
