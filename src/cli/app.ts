// Turns flags into plain data. Nothing below cli/ sees a flag.
import type { ConnectOptions } from '../cluster/connect.ts';
import type { App } from '../deployers/deployer.ts';
import { INVENTORY_TYPES, keeperOf } from '../deployers/registry.ts';
import { parseInventoryName } from '../inventory/name.ts';
import { defaultRelease, type Input } from '../manifests/input.ts';
import { parseDurationMs } from '../model/duration.ts';
import { UserError } from '../model/errors.ts';
import { parseSelector } from '../model/selector.ts';
import type { ClusterFlags, InputFlags, PlanningFlags } from './flags.ts';

export type PlanFlags = InputFlags & ClusterFlags & PlanningFlags;

function inputOf({
  filename = [],
  recursive = false,
  kustomize,
  chart,
  values = [],
  set = [],
  release,
  destroy,
  untrusted,
}: InputFlags): Input {
  if (!chart && values.length + set.length > 0)
    throw new UserError('--values and --set belong to a chart. Pass --chart as well.');
  if (filename.length === 0 && !kustomize && !chart && !destroy)
    throw new UserError(
      'there is no input. Pass -f PATH, -k DIRECTORY or --chart DIRECTORY; see kubeplan --help.',
    );
  return {
    files: filename,
    recursive,
    untrusted,
    kustomization: kustomize,
    chart: chart ? { path: chart, values, set, release: release ?? defaultRelease(chart) } : undefined,
  };
}

export function appOf(flags: PlanFlags): App {
  const input = inputOf(flags);
  const inventory =
    flags.inventory === undefined ? undefined : parseInventoryName(flags.inventory, INVENTORY_TYPES);
  const deployer = keeperOf(inventory);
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
      prune: flags.prune === false ? false : undefined,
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
