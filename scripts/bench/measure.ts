import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';

import type { Transport } from '../../src/cluster/http/transport.ts';
import { required } from '../../src/cluster/required.ts';

export type CommandLine = readonly [string, ...string[]];

export interface Measurement {
  readonly seconds: number;
  readonly requests: number;
  /** 0 where /proc does not tell. */
  readonly megabytes: number;
  /** The most that it and its child processes held at one time. */
  readonly familyMegabytes: number;
}

/** NODE_EXTRA_CA_CERTS makes Node read a certificate bundle at every start. */
const ENV = { NODE_EXTRA_CA_CERTS: undefined };

/** Empty once the process has ended, and where there is no /proc. */
function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'utf8');
  } catch {
    return '';
  }
}

const megabytesOf = (pid: string, field: 'VmHWM' | 'VmRSS'): number =>
  Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readProc(`${pid}/status`))?.[1] ?? 0) / 1024;

const familyOf = (pid: string): string[] => [
  pid,
  ...(readProc(`${pid}/task/${pid}/children`).match(/\d+/g) ?? []),
];

async function runOnce(
  [program, ...args]: CommandLine,
  env: NodeJS.ProcessEnv,
  sampleMemory: boolean,
): Promise<Omit<Measurement, 'requests'>> {
  const startedAt = performance.now();
  const child = spawn(program, args, {
    cwd: env.PWD,
    env: { ...process.env, ...ENV, ...env },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  let [megabytes, familyMegabytes] = [0, 0];
  const sample = (pid = String(child.pid)): void => {
    megabytes = Math.max(megabytes, megabytesOf(pid, 'VmHWM'));
    familyMegabytes = Math.max(
      familyMegabytes,
      familyOf(pid).reduce((sum, each) => sum + megabytesOf(each, 'VmRSS'), 0),
    );
  };
  const sampler = sampleMemory ? setInterval(sample, 2) : undefined;
  const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'exit') as Promise<[number]>]);
  clearInterval(sampler);
  if (code > 1) throw new Error(`${program} ${args.join(' ')} exited ${code}: ${stderr}`);
  return { seconds: (performance.now() - startedAt) / 1000, megabytes, familyMegabytes };
}

/** The server's own count of requests for objects, less the lease that it renews itself. */
async function requestCount(transport: Transport): Promise<number> {
  const metrics = await text(
    required(await transport.stream('/metrics', AbortSignal.timeout(60_000)), 'read the metrics'),
  );
  const lines = metrics
    .split('\n')
    .filter(
      (line) =>
        line.startsWith('apiserver_request_total{') &&
        !/resource="(?:leases|)"|verb="WATCH"/.test(line.replace(/subresource="[^"]*"/, '')),
    );
  return lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

/**
 * A first run of each command warms the caches, and gives the requests and the memory. The timed runs take turns, so
 * that a noisy moment does not fall on one command alone. With no timed runs, the first one's time counts.
 */
export async function measure<Name extends string>(
  commands: Record<Name, CommandLine>,
  runs: number,
  transport: Transport,
  env: NodeJS.ProcessEnv,
): Promise<Record<Name, Measurement>> {
  const entries = [];
  for (const [name, command] of Object.entries<CommandLine>(commands)) {
    const before = await requestCount(transport);
    const { seconds, ...memory } = await runOnce(command, env, true);
    entries.push({
      name,
      command,
      memory,
      requests: (await requestCount(transport)) - before,
      times: runs === 0 ? [seconds] : [],
    });
  }
  for (let run = 0; run < runs; run++)
    for (const { command, times } of entries) times.push((await runOnce(command, env, false)).seconds);
  const results = entries.map(({ name, memory, requests, times }) => [
    name,
    { ...memory, requests, seconds: times.sort((a, b) => a - b)[Math.floor(runs / 2)] ?? 0 },
  ]);
  return Object.fromEntries(results) as Record<Name, Measurement>;
}
