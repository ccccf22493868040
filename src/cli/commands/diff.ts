// Stands in for `kubectl diff --server-side`: two directories of YAML files, and a diff program run on them.
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Cluster } from '../../cluster/cluster.ts';
import { NO_CONFIG } from '../../config/config.ts';
import { lastAppliedPruneCandidates } from '../../deployers/kubectl/last-applied-prune.ts';
import { normalise } from '../../diff/normalise.ts';
import { UNOWNED } from '../../inventory/ownership.ts';
import { UserError } from '../../model/errors.ts';
import { describeId, idOf, splitApiVersion } from '../../model/identity.ts';
import type { Json } from '../../model/json.ts';
import { type KubeObject, withMetadata } from '../../model/object.ts';
import { type Action, blocksApply } from '../../model/plan.ts';
import type { PlanOptions } from '../../plan/context.ts';
import { diffFileName } from '../../render/unified.ts';
import { toYaml } from '../../render/yaml.ts';
import { maskSpots, type Pair, secretSpots } from '../../secrets/mask.ts';
import { scratchDirectory } from '../../system/cleanup.ts';
import { EXIT } from '../exit-codes.ts';
import { optionsOf, type PlanFlags, planWithProgress, readAndConnect } from '../planning.ts';
import { note } from '../terminal.ts';

export interface Flags extends Omit<PlanFlags, 'prune'> {
  readonly prune?: boolean;
  readonly pruneAllowlist?: readonly string[];
  readonly showManagedFields?: boolean;
  readonly showSecrets?: boolean;
}

/** kubectl prints whole objects, so what a plan leaves out is put back, the same on both sides. */
function whole(
  content: KubeObject | undefined,
  live: KubeObject | undefined,
  managedFields: Json | undefined,
): KubeObject | undefined {
  const { creationTimestamp, generation, resourceVersion, uid } = live?.metadata ?? {};
  return (
    content && {
      ...withMetadata(content, { creationTimestamp, generation, resourceVersion, uid, managedFields }),
      status: live?.status,
    }
  );
}

async function sidesOf(
  { type, live, updated, desired, resource }: Action,
  cluster: Cluster,
  options: PlanOptions,
  flags: Flags,
): Promise<Pair> {
  const pair = {
    original: live && normalise(live),
    updated: type === 'Unchanged' && live ? normalise(live) : updated,
  };
  const masked = maskSpots(pair, flags.showSecrets ? [] : secretSpots(pair));
  const answer =
    flags.showManagedFields && resource && desired
      ? await cluster.dryRun.apply(resource, desired, options)
      : undefined;
  const [before, after] = flags.showManagedFields
    ? [live?.metadata.managedFields, answer?.ok ? answer.value.metadata.managedFields : undefined]
    : [];
  return { original: whole(masked.original, live, before), updated: whole(masked.updated, live, after) };
}

function runDiff(directories: readonly string[]): number {
  // As in kubectl: no shell, and only plain words as arguments.
  const [external, ...words] = (process.env.KUBECTL_EXTERNAL_DIFF ?? '').split(' ').filter(Boolean);
  const args = external
    ? [...directories, ...words.filter((word) => /^[a-zA-Z0-9=-]+$/.test(word))]
    : ['-u', '-N', ...directories];
  const { status, signal, error } = spawnSync(external ?? 'diff', args, {
    stdio: ['ignore', 'inherit', 'inherit'],
  });
  if (error)
    throw new UserError(
      `cannot run ${external ?? 'diff'}: ${error.message}. Install it, or use "kubeplan plan -o diff".`,
    );
  return signal === 'SIGPIPE'
    ? EXIT.changes
    : status === EXIT.fine || status === EXIT.changes
      ? status
      : EXIT.noPlan;
}

export async function run(given: Flags): Promise<number> {
  const flags = { ...given, asKubectl: true, filename: given.filename?.flatMap((list) => list.split(',')) };
  const {
    loaded,
    session: { cluster },
  } = await readAndConnect(flags);
  const options = optionsOf({ flags, config: NO_CONFIG });
  const { actions } = await planWithProgress({
    manifests: loaded.manifests,
    cluster,
    inventory: UNOWNED,
    options,
  });
  const strays = flags.prune
    ? await lastAppliedPruneCandidates(
        cluster,
        actions.map(({ id }) => id),
        options.selector,
        flags.pruneAllowlist,
        flags.namespace !== undefined,
      )
    : [];
  const pruned = strays.map((live): Action => ({
    type: 'Delete',
    id: idOf(live),
    ...splitApiVersion(live.apiVersion),
    live,
    verified: 'local',
    findings: [],
    needs: [],
    stage: 0,
  }));

  const [live, merged] = ['LIVE-', 'MERGED-'].map((prefix) => scratchDirectory(prefix).path) as [
    string,
    string,
  ];
  await Promise.all(
    [...actions, ...pruned]
      .filter(({ type }) => type !== 'Error' && type !== 'Skip')
      .map(async (action) => {
        const { original, updated } = await sidesOf(action, cluster, options, flags);
        const name = diffFileName({ ...action.id, version: action.version });
        for (const [directory, object] of [
          [live, original],
          [merged, updated],
        ] as const)
          writeFileSync(join(directory, name), object ? toYaml(object) : '', { mode: 0o600 });
      }),
  );
  for (const { id, message, findings } of actions) {
    for (const warning of findings.filter(({ code }) => code === 'server-warning'))
      note(`Warning: ${warning.message}`);
    if (message) note(`Error: ${describeId(id)}: ${message}`);
  }
  const code = runDiff([live, merged]);
  return code !== EXIT.noPlan && actions.some(blocksApply) ? EXIT.failed : code;
}
