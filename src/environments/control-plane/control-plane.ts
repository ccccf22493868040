import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { resolveAccess } from '../../cluster/access.ts';
import { UserError } from '../../model/errors.ts';
import { scratchDirectory } from '../../system/cleanup.ts';
import { refuseFullDisk } from '../../system/disk.ts';
import { findProgram } from '../../system/program.ts';
import type { Binaries } from './binaries.ts';
import { Daemon } from './daemon.ts';
import { Etcd } from './etcd.ts';
import { type PlaneOptions, type PlaneSettings, type Ports, writeSettings } from './settings.ts';

export interface ControlPlaneOptions extends PlaneOptions {
  /** Also run kube-controller-manager, which must be installed beside the API server. */
  readonly controllers?: boolean;

  /** Writes what the API server is to find at its start. */
  readonly fill?: (etcd: Etcd) => Promise<void>;
}

/** A throwaway etcd and kube-apiserver on loopback. */
export interface ControlPlane {
  /** The path of an administrator's kubeconfig. */
  readonly kubeconfig: string;
  readonly etcd: Etcd;
  /** Starts another program, which ends with the control plane. */
  run(program: string, args: readonly string[]): Daemon;
  /** Kills the API server, waits for `whileDown`, and starts it again on the same address and data. */
  restartApiServer(whileDown?: () => Promise<void>): Promise<void>;
  stop(): Promise<void>;
}

const START_TIMEOUT_MS = 90_000;

export async function freePorts(): Promise<Ports> {
  const servers = [0, 1, 2].map(() => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const [client = 0, peer = 0, api = 0] = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return { client, peer, api };
}

async function isServing({ kubeconfig, certificate, readyPaths }: PlaneSettings): Promise<boolean> {
  if (!existsSync(certificate) || !existsSync(join(certificate, '..', 'apiserver.key'))) return false;
  const { Transport } = await import('../../cluster/http/transport.ts');
  const transport = new Transport(resolveAccess({ kubeconfig }, {}));
  try {
    for (const path of readyPaths) {
      const answer = await transport.stream(path, AbortSignal.timeout(2000));
      if (!answer.ok) return false;
      answer.value.resume();
    }
    return true;
  } finally {
    transport.close();
  }
}

async function waitUntil(
  isReady: () => Promise<boolean>,
  ...daemons: readonly [...Daemon[], Daemon]
): Promise<void> {
  for (const deadline = Date.now() + START_TIMEOUT_MS; !(await isReady()); await sleep(30)) {
    const problem =
      daemons.find((daemon) => daemon.problem)?.problem ??
      (Date.now() > deadline ? `it was not ready in time\n${daemons.at(-1)?.logTail()}` : undefined);
    if (!problem) continue;
    for (const daemon of daemons) refuseFullDisk(daemon.name, daemon.log());
    throw new UserError(`the control plane did not start: ${problem}`);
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
    const storage = new Etcd(settings.etcdAddress);
    await waitUntil(() => storage.isUp(), etcd);
    await options.fill?.(storage);
    let apiServer = run(binaries.apiServer, settings.apiServer);
    await waitUntil(() => isServing(settings), etcd, apiServer);
    if (options.controllers) {
      const manager = findProgram('kube-controller-manager', [binaries.directory]);
      if (!manager) throw new UserError(`kube-controller-manager is not in ${binaries.directory}.`);
      run(manager, settings.controllerManager);
    }
    const restartApiServer = async (whileDown?: () => Promise<void>): Promise<void> => {
      await apiServer.stop();
      await whileDown?.();
      apiServer = run(binaries.apiServer, settings.apiServer);
      await waitUntil(() => isServing(settings), etcd, apiServer);
    };
    return { kubeconfig: settings.kubeconfig, etcd: storage, run, restartApiServer, stop };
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
