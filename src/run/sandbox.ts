// A throwaway control plane that holds the base revision, as the app's deployer would have left it.
import { connect, rediscover, type Session } from '../cluster/connect.ts';
import type { TransportOptions } from '../cluster/http/transport.ts';
import { serverSideRules, withoutInventory } from '../deployers/common-rules.ts';
import type { RenderedApp } from '../deployers/deployer.ts';
import { KPT_READING } from '../deployers/kpt/files.ts';
import { loadFiles } from '../manifests/load.ts';
import { flatten } from '../model/action.ts';
import { lazily } from '../model/collections.ts';
import { UserError } from '../model/errors.ts';
import { noticeIf } from '../model/finding.ts';
import { describeId, idOf, isKind, keyOf } from '../model/identity.ts';
import { CRD } from '../model/kinds.ts';
import type { Manifest } from '../model/object.ts';
import { enumerate } from '../model/words.ts';
import { resolveDesiredObjects } from '../plan/desired-objects.ts';
import { findBinaries } from '../sandbox/binaries.ts';
import { startControlPlane } from '../sandbox/control-plane.ts';
import { createAssumed, install, isDone } from '../sandbox/seed.ts';
import { cannotBeHeld, compareUnheld } from '../sandbox/unheld-objects.ts';
import type { Environment, PreparedApp, Progress } from './environment.ts';

export interface SandboxOptions extends TransportOptions {
  /** Files with the CRDs that the live cluster has from elsewhere. */
  readonly crds: readonly string[];
  readonly progress: Progress;
  note(message: string): void;
}

async function start({ progress, note, concurrency }: SandboxOptions): Promise<Session> {
  const binaries = await findBinaries(process.env, note);
  const apiServerFlags = ['--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook'];
  const { kubeconfig } = await progress('Starting the sandbox', () =>
    startControlPlane(binaries, { apiServerFlags }),
  );
  return connect({ kubeconfig, concurrency });
}

async function loadCrds(paths: readonly string[], own: readonly Manifest[], session: Session): Promise<void> {
  const ownKeys = new Set(own.map(({ object }) => keyOf(idOf(object))));
  const manifests = (await loadFiles(paths, true, undefined, KPT_READING)).manifests.filter(
    ({ object }) => isKind(idOf(object), CRD) && !ownKeys.has(keyOf(idOf(object))),
  );
  const crds = {
    manifests,
    namespace: 'default',
    rules: serverSideRules('kubectl', 'kubectl', false),
    ...withoutInventory(),
  };
  const refused = (await install(crds, session)).find((action) => !isDone(action));
  if (refused)
    throw new UserError(
      `--crds: ${describeId(refused.id)} cannot be loaded: ${refused.execution?.message ?? flatten(refused).message}`,
    );
}

export function sandboxEnvironment(options: SandboxOptions): Environment {
  const session = lazily(() => start(options));

  async function prepare(rendered: RenderedApp, base: RenderedApp | undefined): Promise<PreparedApp> {
    await loadCrds(options.crds, [...rendered.manifests, ...(base?.manifests ?? [])], await session());
    const empty = await rediscover(await session());
    const before = await base?.assumeInventory(undefined, empty);
    await createAssumed(
      before,
      await rendered.assumeInventory(undefined, empty),
      empty.mapper,
      await session(),
    );
    const installed = before ? await install(before, await session()) : [];
    const unapplied = installed.filter((action) => !isDone(action));

    const cluster = await rediscover(await session());
    const held = new Set(installed.filter(isDone).map(({ id }) => keyOf(id)));
    const previous =
      before && (await resolveDesiredObjects(before, cluster.mapper)).filter(({ id }) => held.has(keyOf(id)));
    const after = await rendered.assumeInventory(previous, cluster);
    const wanted = new Set((await resolveDesiredObjects(after, cluster.mapper)).map(({ id }) => keyOf(id)));
    const broken = unapplied.filter(
      (action) => action.type !== 'Skip' && !cannotBeHeld(action, cluster.mapper),
    );
    const notices = [
      {
        code: 'sandbox',
        message: `This is a plan against a sandbox that ${base ? 'holds the base revision' : 'is empty'}, not against the live cluster. Its drift, other objects, webhooks and controllers are not seen.`,
      },
      ...noticeIf(
        broken.length > 0,
        'base-not-applied',
        `The base's version could not be applied in the sandbox: ${enumerate(broken.map(({ id }) => describeId(id)))}.`,
      ),
    ];
    return {
      cluster,
      package: after,
      finish: (plan) => ({
        ...compareUnheld(plan, unapplied, wanted, cluster.mapper, after.rules),
        cluster: { ...plan.cluster, server: 'sandbox' },
        notices: [...notices, ...plan.notices],
      }),
    };
  }

  return {
    type: 'sandbox',
    cluster: async () => (await session()).cluster,
    namespace: async () => 'default',
    async prepare(rendered, base) {
      await session();
      return options.progress('Setting up the sandbox', () => prepare(rendered, base));
    },
  };
}
