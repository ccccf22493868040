// Stands in for `kubectl diff`: two directories of YAML files, and a diff program run on them.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import type { Cluster } from '../../cluster/cluster.ts';
import { type Action, blocksApply, hasReason, sidesOf } from '../../model/action.ts';
import { UserError } from '../../model/errors.ts';
import { describeId } from '../../model/identity.ts';
import type { Json } from '../../model/json.ts';
import { type KubeObject, withMetadata } from '../../model/object.ts';
import { normalise } from '../../objects/diff/normalise.ts';
import { maskSpots, type Pair, secretSpots } from '../../objects/secrets/mask.ts';
import { sendWrite } from '../../plan/write.ts';
import { NO_CONFIG } from '../../report/config/config.ts';
import { diffFileName } from '../../report/formats/unified.ts';
import { toYaml } from '../../report/formats/yaml.ts';
import { planApp } from '../../run/plan-cluster.ts';
import { scratchDirectory } from '../../system/cleanup.ts';
import { runProgram } from '../../system/program.ts';
import { connectOptionsOf, type PlanFlags } from '../app.ts';
import { openerFor, refuseIdleFlags } from '../environment.ts';
import { EXIT } from '../exit-codes.ts';
import type { FlagsOf, ReplicaFlags } from '../flags.ts';
import { renderOneApp } from '../run.ts';
import { planSettingsOf } from '../settings.ts';
import { note } from '../terminal.ts';

export type Flags = PlanFlags & ReplicaFlags & FlagsOf<'diff'>;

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
      status: content.status ?? live?.status,
    }
  );
}

async function filesOf(action: Action, cluster: Cluster, flags: Flags): Promise<Pair> {
  const { type, live, desired, resource, request } = action;
  const { original, updated } = sidesOf(action);
  const pair = {
    original: original ?? (live && normalise(live)),
    updated: type === 'Unchanged' && live ? normalise(live) : updated,
  };
  const masked = maskSpots(pair, flags.showSecrets ? [] : secretSpots(pair));
  const answer =
    flags.showManagedFields && resource && desired && request
      ? await sendWrite(cluster.dryRun, cluster.reader, { request, resource, body: desired, live })
      : undefined;
  const [before, after] = flags.showManagedFields
    ? [live?.metadata.managedFields, answer?.ok ? answer.value.metadata.managedFields : undefined]
    : [];
  return { original: whole(masked.original, live, before), updated: whole(masked.updated, live, after) };
}

async function runDiff(directories: readonly string[]): Promise<number> {
  // As in kubectl: no shell, and only plain words as arguments.
  const [external, ...words] = (process.env.KUBECTL_EXTERNAL_DIFF ?? '').split(' ').filter(Boolean);
  const args = external
    ? [...directories, ...words.filter((word) => /^[a-zA-Z0-9=-]+$/.test(word))]
    : ['-u', '-N', ...directories];
  const { code: status, signal } = await runProgram(external ?? 'diff', args, {
    inherit: ['stdout', 'stderr'],
  }).catch((cause: unknown) => {
    throw new UserError(`cannot run ${external ?? 'diff'}. Install it, or use "kubeplan plan -o diff".`, {
      cause,
    });
  });
  return signal === 'SIGPIPE'
    ? EXIT.changes
    : status === EXIT.fine || status === EXIT.changes
      ? status
      : EXIT.noPlan;
}

export async function run(flags: Flags): Promise<number> {
  refuseIdleFlags(flags, flags);
  const environment = (await openerFor(flags))(connectOptionsOf(flags));
  const settings = { ...planSettingsOf({ flags, config: NO_CONFIG }), impact: false };
  const { plan, cluster } = await planApp(
    await renderOneApp(flags, environment, { isDiff: true }),
    environment,
    settings,
  );
  const { actions } = plan;

  const [live, merged] = ['LIVE-', 'MERGED-'].map((prefix) => scratchDirectory(prefix).path) as [
    string,
    string,
  ];
  await Promise.all(
    actions
      .filter(({ type }) => type !== 'Error' && type !== 'Skip')
      .map(async (action) => {
        const { original, updated } = await filesOf(action, cluster, flags);
        const name = diffFileName({ ...action.id, version: action.version });
        for (const [directory, object] of [
          [live, original],
          [merged, updated],
        ] as const)
          writeFileSync(join(directory, name), object ? toYaml(object) : '', { mode: 0o600 });
      }),
  );
  for (const action of actions) {
    const { id, findings } = action;
    for (const { code, message } of findings) {
      if (code === 'server-warning') note(`Warning: ${message}`);
      if (code === 'unverified' && flags.readOnly) note(`Warning: ${describeId(id)}: ${message}`);
    }
    if (action.type === 'Error' || action.type === 'Skip')
      note(`Error: ${describeId(id)}: ${action.message}`);
  }
  for (const { code, message } of plan.notices) if (/^replica-|^try-read-only$/.test(code)) note(message);
  const code = await runDiff([live, merged]);
  return code !== EXIT.noPlan &&
    actions.some((action) => blocksApply(action) || hasReason(action, 'unreadable'))
    ? EXIT.failed
    : code;
}
