// Turns flags into plain data. Nothing below cli/ sees a flag.
import type { ConnectOptions } from '../cluster/connect.ts';
import { type InventoryName, parseInventoryName } from '../cluster/inventory/name.ts';
import type { App } from '../deployers/deployer.ts';
import { INVENTORY_TYPES, keeperOf } from '../deployers/registry.ts';
import { parseDurationMs } from '../model/duration.ts';
import { UserError } from '../model/errors.ts';
import { parseSelector } from '../model/selector.ts';
import type { Revision } from '../sources/revision.ts';
import type { ClusterFlags, InputFlags, PlanningFlags } from './flags.ts';
import { inputOf } from './input.ts';
import { programSettingsOf } from './programs.ts';

export type PlanFlags = InputFlags & ClusterFlags & PlanningFlags;

/** `isDiff` is for the command that always stands in for kubectl. */
function deployerFor(
  { serverSide, prune, pruneAllowlist, forceConflicts }: PlanFlags,
  inventory: InventoryName | undefined,
  isDiff: boolean,
): string {
  const keeper = isDiff ? 'kubectl' : keeperOf(inventory);
  if (serverSide === false && forceConflicts)
    throw new UserError('--force-conflicts is for a server-side apply: a client-side one has no conflicts.');
  if (serverSide === false && inventory && keeper !== 'kubectl')
    throw new UserError(
      '--server-side=false predicts kubectl, which keeps no such inventory. Use --prune or --applyset.',
    );
  if ((prune || pruneAllowlist) && serverSide !== false && !inventory && !isDiff)
    throw new UserError(
      "--prune is kubectl's, and finds only what was applied client-side. Pass --server-side=false, or use --inventory.",
    );
  if (pruneAllowlist && inventory)
    throw new UserError('--prune-allowlist cannot be used with an inventory, which lists what is pruned.');
  return serverSide === false ? 'kubectl' : keeper;
}

export const inventoryOf = ({ inventory }: PlanningFlags): InventoryName | undefined =>
  inventory === undefined ? undefined : parseInventoryName(inventory, INVENTORY_TYPES);

export function appOf(
  flags: PlanFlags & { readonly showSecrets?: boolean },
  revisions: readonly Revision[],
  isDiff = false,
): App {
  const [input, inventory] = [inputOf(flags, revisions), inventoryOf(flags)];
  const deployer = input.helmfile ? 'helmfile' : deployerFor(flags, inventory, isDiff);
  if (input.helmfile && (inventory || flags.destroy || 'out' in flags))
    throw new UserError(
      '--helmfile gives several Helm releases, so it cannot be used with --inventory, --destroy or --out.',
    );
  if (flags.reuseValues && deployer !== 'helm')
    throw new UserError('--reuse-values needs a release to take them from. Pass --inventory helm:NAME.');
  if (deployer === 'helm' && flags.chart && flags.release && flags.release !== inventory?.name)
    throw new UserError('--release and --inventory name different releases. Leave out --release.');
  return {
    name: 'main',
    input,
    deployer,
    inventory,
    destination: { context: flags.context, namespace: flags.namespace },
    intent: flags.destroy ? 'destroy' : 'apply',
    overrides: {
      manager: flags.fieldManager,
      force: flags.forceConflicts,
      allowReplace: flags.allowReplace,
      allowEmpty: flags.allowEmpty,
      prune: flags.prune,
      pruneAllowlist: flags.pruneAllowlist,
      serverSide: flags.serverSide,
      showSecrets: flags.showSecrets,
      programs: programSettingsOf(flags),
      policy: flags.inventoryPolicy,
      selector: parseSelector(flags.selector ?? ''),
    },
  };
}

export function connectOptionsOf(flags: ClusterFlags): ConnectOptions {
  const {
    kubeconfig,
    context,
    namespace,
    as,
    asGroup,
    server,
    token,
    certificateAuthority,
    insecureSkipTlsVerify,
    concurrency,
  } = flags;
  const requestTimeoutMs =
    flags.requestTimeout === undefined ? undefined : parseDurationMs(flags.requestTimeout);
  return {
    kubeconfig,
    context,
    namespace,
    as,
    asGroup,
    server,
    token,
    certificateAuthority,
    insecureSkipTlsVerify,
    concurrency,
    requestTimeoutMs,
  };
}
