// The flags that commands share, in groups, with the types of their values.
import { type Command, InvalidArgumentError, Option } from 'commander';

import type { AccessOptions } from '../cluster/access.ts';
import { POLICIES, type Policy } from '../deployers/deployer.ts';
import { type Format, FORMATS } from '../report/formats/render.ts';

export const collect = (value: string, earlier: readonly string[] = []): string[] => [...earlier, value];

/** An unset shell variable gives an empty value, which must not quietly mean "the default". */
export function nonEmpty(value: string): string {
  if (value === '') throw new InvalidArgumentError('It is empty.');
  return value;
}

/** For an input that takes one value. If a second replaced the first, the first one's objects would be pruned. */
function single(value: string, earlier: string | undefined): string {
  if (earlier !== undefined && earlier !== value)
    throw new InvalidArgumentError(`The flag takes one value, and has "${earlier}" already.`);
  return value;
}

const singleName = (value: string, earlier: string | undefined): string => single(nonEmpty(value), earlier);

function positiveInteger(value: string): number {
  if (!/^[1-9]\d{0,5}$/.test(value)) throw new InvalidArgumentError('Give a whole number above 0.');
  return Number(value);
}

export interface InputFlags {
  readonly filename?: readonly string[];
  readonly recursive?: boolean;
  readonly kustomize?: string;
  readonly chart?: string;
  readonly values?: readonly string[];
  readonly chartVersion?: string;
  readonly repo?: string;
  readonly set?: readonly string[];
  readonly setString?: readonly string[];
  readonly setJson?: readonly string[];
  readonly setFile?: readonly string[];
  readonly reuseValues?: boolean;
  readonly release?: string;
  readonly selector?: string;
  readonly allowEmpty?: boolean;
  readonly untrusted?: boolean;
  /** The input is the config file's. */
  readonly fromConfig?: boolean;

  /** Nothing is wanted; the input only says which inventory is meant. */
  readonly destroy?: boolean;
}

export const kubectlInputFlags = (command: Command): Command =>
  command
    .optionsGroup('Input:')
    .option(
      '-f, --filename <path>',
      'a file, directory, pattern or URL, or - for stdin (repeatable)',
      collect,
    )
    .option('-R, --recursive', 'read directories recursively')
    .option('-k, --kustomize <directory>', 'a kustomization', singleName)
    .option('-l, --selector <labels>', 'only objects with these labels, such as tier=web', single);

export const inputFlags = (command: Command): Command =>
  kubectlInputFlags(command)
    .option('--chart <chart>', 'a Helm chart: a directory, an archive, REPO/NAME or oci://…', singleName)
    .option('--chart-version <version>', 'the version or range of a chart that is pulled', singleName)
    .option('--repo <url>', 'the repository to pull the chart from', singleName)
    .option('--values <file>', 'values for the chart (repeatable)', collect)
    .option('--set <key=value>', 'a value for the chart (repeatable)', collect)
    .option('--set-string <key=value>', 'the same, always as a string (repeatable)', collect)
    .option('--set-json <key=json>', 'the same, as JSON (repeatable)', collect)
    .option('--set-file <key=path>', "the same, with a file's content (repeatable)", collect)
    .option('--reuse-values', "merge the values into the release's, as helm upgrade does")
    .option('--release <name>', "the release's name (default: the chart directory's)", singleName)
    .option('--allow-empty', 'accept input that has no objects');

export interface AppFlags {
  readonly app?: readonly string[];
}

export const appFlag = (command: Command): Command =>
  command
    .optionsGroup('Apps:')
    .option(
      '--app <pattern>',
      "only these of the config's or the followed apps; * is any text (repeatable)",
      collect,
    );

export interface FollowFlags extends AppFlags {
  readonly follow?: boolean;
  readonly allApps?: boolean;
  readonly source?: readonly string[];
  readonly assume?: readonly string[];
  readonly offline?: boolean;
}

export const followFlags = (command: Command): Command =>
  appFlag(command)
    .option('--follow', "also plan what the input's Flux and Argo CD objects deploy, to any depth")
    .option('--all-apps', 'with --base, also plan the apps that the branch leaves untouched')
    .option(
      '--source <url=path>',
      'a local directory for a git repository, chart repository or chart (repeatable)',
      collect,
    )
    .option(
      '--assume <path>',
      'objects to take as existing where the cluster lacks them (repeatable)',
      collect,
    )
    .option('--offline', 'fetch no source: use only this repository, --source and the cache');

export interface ClusterFlags extends AccessOptions {
  readonly requestTimeout?: string;
  readonly concurrency?: number;
}

export const clusterFlags = (command: Command): Command =>
  command
    .optionsGroup('Cluster:')
    .option('--kubeconfig <file>', 'the kubeconfig (default: $KUBECONFIG, or ~/.kube/config)', nonEmpty)
    .option('--context <name>', 'the kubeconfig context', nonEmpty)
    .option('-n, --namespace <name>', 'the namespace of objects that name none', nonEmpty)
    .option('--as <user>', 'impersonate this user', nonEmpty)
    .option('--as-group <group>', 'impersonate this group (repeatable)', collect)
    .option('-s, --server <url>', "the API server's address", nonEmpty)
    .option('--token <token>', 'a bearer token', nonEmpty)
    .option('--certificate-authority <file>', 'the certificate that signed the server', nonEmpty)
    .option('--insecure-skip-tls-verify', "do not check the server's certificate")
    .option('--request-timeout <duration>', 'give up on a request after this, such as 30s; 0 is never')
    .option('--concurrency <n>', 'the most requests in flight (default: 64)', positiveInteger);

export interface PlanningFlags {
  readonly fieldManager?: string;
  readonly forceConflicts?: boolean;

  readonly verify?: 'all' | 'changed';
  readonly allowReplace?: boolean;
  readonly serverSide?: boolean;
  readonly prune?: boolean;
  readonly pruneAllowlist?: readonly string[];
  readonly inventory?: string;
  readonly applyset?: string;
  readonly inventoryPolicy?: Policy;
}

export const managerFlags = (command: Command): Command =>
  command
    .optionsGroup('Apply and prune:')
    .option(
      '--field-manager <name>',
      "who owns the applied fields (default: kubectl, or the inventory's own tool)",
      nonEmpty,
    )
    .option('--force-conflicts', 'take over fields that another manager owns')
    .option('--server-side', 'the default; --server-side=false predicts a client-side kubectl apply')
    .addOption(new Option('--no-server-side').hideHelp())
    .option('--prune', "as kubectl's: delete client-side applied objects that are not in the input")
    .option('--prune-allowlist <group/version/kind>', 'the kinds for --prune (repeatable)', collect)
    .addOption(new Option('--all').hideHelp());

export const planningFlags = (command: Command): Command =>
  managerFlags(command)
    .option('--allow-replace', 'delete and create again an object whose immutable fields change')
    .option(
      '--inventory <name>',
      '[TYPE:][NAMESPACE/]NAME of the record of what was applied; TYPE is configmap, resourcegroup, applyset, flux, argocd or helm',
      nonEmpty,
    )
    .addOption(
      new Option('--applyset <name>', 'the same as --inventory applyset:NAME')
        .argParser(nonEmpty)
        .conflicts('inventory'),
    )
    .addOption(
      new Option(
        '--inventory-policy <policy>',
        'which live objects may be taken over (default: strict)',
      ).choices(POLICIES),
    )
    .addOption(
      new Option(
        '--verify <which>',
        'changed skips the dry-run of provably unchanged objects (default: all)',
      ).choices(['all', 'changed']),
    )
    .option('--no-prune', 'do not delete objects that have left the package');

export interface OutputFlags {
  readonly output?: Format;
  readonly showUnchanged?: boolean;
  readonly showSecrets?: boolean;
  readonly color: boolean;
  readonly summary?: boolean;
  readonly full?: boolean;
  readonly only?: readonly string[];
}

export const outputFlags = (command: Command, formats: readonly Format[] = FORMATS): Command =>
  command
    .optionsGroup('Output:')
    .addOption(new Option('-o, --output <format>', 'the format (default: table)').choices(formats))
    .addOption(new Option('--summary', 'show the table alone').conflicts('full'))
    .option('--full', 'show everything, with nothing folded')
    .option('--show-unchanged', 'list unchanged objects too')
    .option('--show-secrets', "print Secrets' values")
    .option('--no-color', 'never use colour');

/** `apply` has no `--only`, which would read as "apply only these". */
export const onlyFlag = (command: Command): Command =>
  command.option('--only <kind/name>', 'list only these objects; * is any text (repeatable)', collect);

export interface CheckFlags {
  readonly exitCode?: boolean;
  readonly failOn?: readonly string[];
  readonly config?: string;
}

export interface ReviewFlags {
  readonly base?: string;
  readonly sandbox?: boolean;
  readonly simulate?: boolean;
  readonly crds?: readonly string[];
}

export interface ReplicaFlags {
  readonly readOnly?: boolean;
  readonly kubeVersion?: string;
}

export const replicaFlags = (command: Command): Command =>
  command
    .optionsGroup('Where to plan:')
    .option('--read-only', 'only read the cluster: copy what matters into a local replica, and ask that')
    .addOption(new Option('--no-read-only').hideHelp())
    .option(
      '--kube-version <x.y>',
      "the version of the sandbox or replica (default for a replica: the cluster's)",
      nonEmpty,
    );

export const configFlag = (command: Command): Command =>
  command
    .optionsGroup('Check:')
    .option('--config <file>', 'defaults, gates, ignore rules and masks (default: .kubeplan.yaml)', nonEmpty);

export const gateFlags = (command: Command): Command =>
  configFlag(command).option(
    '--fail-on <list>',
    'exit 4 on these actions, severities or findings, such as delete,danger',
    collect,
  );

/** `--field-manager` for `fieldManager`. */
export const flagName = (key: string): string => `--${key.replace(/[A-Z]/g, '-$&').toLowerCase()}`;

export const exitCodeFlag = (command: Command): Command =>
  gateFlags(command).option('--exit-code', 'exit 1 if there are changes');

export const executionFlags = (command: Command): Command =>
  command
    .optionsGroup('Carrying out:')
    .option('-y, --yes', 'do not ask')
    .option('--wait', 'wait until applied objects are ready and pruned ones are gone')
    .option('--timeout <duration>', 'how long a wait may last; 0 is for ever (default: 5m)');
