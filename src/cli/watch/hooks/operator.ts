import { readdirSync, realpathSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';

import type { Access } from '../../../cluster/access.ts';
import { remember } from '../../../model/collections.ts';
import { fileError, orUserError, UserError } from '../../../model/errors.ts';
import { compareText } from '../../../model/identity.ts';
import { stringifyJson } from '../../../model/json-text.ts';
import type { JsonObject } from '../../../model/json.ts';
import type { Report } from '../../../report/document.ts';
import { scratchDirectory } from '../../../system/cleanup.ts';
import { fingerprintOf, pollFiles } from '../../../system/poll.ts';
import { writePrivateFile } from '../../../system/private-file.ts';
import type { BindingState } from './binding.ts';
import { type Delivery, MAIN_QUEUE } from './hook-config.ts';
import { Hook, type HookHost } from './hook.ts';
import type { MonitorHost } from './monitor.ts';
import type { Performer } from './perform.ts';
import { Processes } from './processes.ts';
import { Queue } from './queue.ts';

/** A kubeconfig with just the cluster, user and namespace being watched, whichever flags chose them. */
function kubeconfigFor({ context, server, namespace, cluster, user }: Access): JsonObject {
  const name = context || 'kubeplan';
  return {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    clusters: [{ name, cluster: { ...cluster, server: server.href.replace(/\/$/, '') } }],
    users: [{ name, user }],
  };
}

const NO_HOOK = /\.(?:yaml|json|md|txt)$/;

function* executablesIn(root: string, directory: string, visited: Set<string>): Generator<string> {
  const real = realpathSync(join(root, directory));
  if (visited.has(real)) return;
  visited.add(real);
  for (const entry of readdirSync(real).filter((name) => !name.startsWith('.'))) {
    const [name, stats] = [join(directory, entry), statSync(join(real, entry), { throwIfNoEntry: false })];
    if (stats?.isDirectory() && entry !== 'lib') yield* executablesIn(root, name, visited);
    else if (stats?.isFile() && stats.mode & 0o111 && !NO_HOOK.test(entry)) yield name;
  }
}

/** The hooks' names, which are their paths within the directory, in order. */
function findHooks(directory: string): string[] {
  try {
    return [...executablesIn(directory, '', new Set())].sort(compareText);
  } catch (error) {
    throw fileError('read the hooks in', directory, error);
  }
}

export interface OperatorHost extends Performer, MonitorHost {
  readonly access: Access;
}

const STARTUP: Delivery = { name: 'onStartup', queue: MAIN_QUEUE, allowFailure: false, snapshots: [] };

/** All the hooks of a directory, and their queues. */
export class Operator {
  readonly #host: HookHost;
  readonly #queues = new Map<string, Queue>();
  readonly #hooks = new Map<string, Hook>();
  /** Of each hook's file, when its config was last asked for. */
  readonly #fingerprints = new Map<string, string>();
  /** Hooks whose onStartup has run. */
  readonly #bound = new Set<Hook>();
  #report: Report | undefined;

  constructor(directory: string, { access, ...host }: OperatorHost) {
    const KUBECONFIG = join(scratchDirectory('kubeplan-hooks-').path, 'kubeconfig');
    writePrivateFile(KUBECONFIG, stringifyJson(kubeconfigFor(access)));
    this.#host = {
      ...host,
      directory,
      processes: new Processes(),
      env: { ...process.env, KUBECONFIG },
      submit: (task) => this.#queue(task.delivery.queue).push(task),
      withdraw: (isVoid) => this.#queues.forEach((queue) => queue.drop(isVoid)),
    };
  }

  /** Reads every hook's config. A fault is thrown. */
  async load(): Promise<void> {
    const { directory, log } = this.#host;
    const names = findHooks(directory);
    if (names.length === 0)
      log(`There are no hooks in ${directory} yet. A hook is a file that can be executed.`);
    for (const name of names) await this.#configure(name);
  }

  /** Starts the hooks, and follows their files for as long as the process runs. */
  async run(): Promise<never> {
    const { directory, log } = this.#host;
    let changed = Promise.resolve();
    let wake = (): void => undefined;
    pollFiles(
      () => findHooks(directory).map((name) => join(directory, name)),
      () => wake(),
    );
    void this.#start([...this.#hooks.values()]);
    for (;;) {
      await changed;
      changed = new Promise((resolve) => (wake = resolve));
      const fault = await orUserError(this.#reload());
      if (fault) log(fault.message);
    }
  }

  planChanged(report: Report): void {
    this.#report = report;
    for (const hook of this.#bound) this.#tellPlan(hook);
  }

  bindings(): BindingState[] {
    return [...this.#hooks.values()].flatMap((hook) => hook.bindings());
  }

  stop(): Promise<void> {
    return this.#host.processes.stop();
  }

  #queue(name: string): Queue {
    return remember(this.#queues, name, () => new Queue());
  }

  #tellPlan(hook: Hook): void {
    const report = this.#report;
    if (report) for (const delivery of hook.config.onPlan) hook.submit(delivery, { type: 'Plan', report });
  }

  async #configure(name: string): Promise<Hook> {
    const hook = this.#hooks.get(name) ?? new Hook(name, this.#host);
    this.#fingerprints.set(name, fingerprintOf([hook.file]));
    await hook.configure();
    this.#hooks.set(name, hook);
    return hook;
  }

  async #start(hooks: readonly Hook[]): Promise<void> {
    const first = hooks
      .filter(({ config }) => config.onStartup !== undefined)
      .sort((a, b) => (a.config.onStartup ?? 0) - (b.config.onStartup ?? 0));
    for (const hook of first) hook.submit(STARTUP, { type: 'Startup' });
    if (first.length > 0) await this.#queue(MAIN_QUEUE).without(({ delivery }) => delivery === STARTUP);
    for (const hook of hooks) {
      await hook.bind();
      this.#bound.add(hook);
      this.#tellPlan(hook);
    }
  }

  async #reload(): Promise<undefined> {
    const names = findHooks(this.#host.directory);
    for (const name of [...this.#fingerprints.keys()].filter((known) => !names.includes(known))) {
      const hook = this.#hooks.get(name);
      [this.#fingerprints, this.#hooks].forEach((known) => known.delete(name));
      if (!hook) continue;
      this.#bound.delete(hook);
      await hook.unload();
      this.#queues.forEach((queue) => queue.retryNow(hook));
      hook.log('removed');
    }
    for (const name of names) {
      if (this.#fingerprints.get(name) === fingerprintOf([resolve(this.#host.directory, name)])) continue;
      const earlier = this.#hooks.get(name)?.config;
      const hook = await orUserError(this.#configure(name));
      if (hook instanceof UserError) {
        this.#host.log(`${hook.message}${earlier ? ' Its earlier config stays in force.' : ''}`);
        continue;
      }
      if (!earlier) void this.#start([hook]);
      else if (this.#bound.has(hook)) {
        await hook.bind();
        if (earlier.onPlan.length === 0) this.#tellPlan(hook);
      }
      this.#queues.forEach((queue) => queue.retryNow(hook));
      hook.log(earlier ? 'reloaded' : 'loaded');
    }
    return undefined;
  }
}
