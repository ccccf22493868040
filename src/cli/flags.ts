// The table of flags. A row gives a flag its parser, its help and its type. `npm run generate` writes the config's
// schema, the Action's inputs and the manual's tables from it.
import { POLICIES } from '../deployers/deployer.ts';
import { FORMATS, WATCH_FORMATS } from '../report/formats/registry.ts';
import { type ConfigKey, type Flag, type FlagGroup, group, type ValuesOf } from './flag.ts';

export { flagName } from './flag.ts';

const BOTH = ['defaults', 'apps'] as const;
const INPUT_PATH: ConfigKey = { in: BOTH, onBranch: 'input', form: 'path' };
const OF_THE_BASE: ConfigKey = { in: BOTH, onBranch: 'base' };
const OF_THE_BRANCH: ConfigKey = { in: ['defaults'], onBranch: 'branch' };

// prettier-ignore
export const FLAGS = {
  files: group('Input', {
    filename: { type: 'list', short: 'f', value: 'path', help: 'a file, directory, pattern or URL, or - for stdin', config: INPUT_PATH, action: { name: 'path', description: 'Files or directories of manifests, one a line.' } },
    recursive: { type: 'switch', short: 'R', help: 'read directories recursively', config: { in: BOTH, onBranch: 'input' }, action: { default: 'true' } },
    kustomize: { type: 'single', short: 'k', value: 'directory', help: 'a kustomization', config: INPUT_PATH, action: {} },
    selector: { type: 'single', short: 'l', value: 'labels', mayBeEmpty: true, help: 'only objects with these labels, such as tier=web' },
  }),
  chart: group('Input', {
    chart: { type: 'single', value: 'chart', help: 'a Helm chart: a directory, an archive, REPO/NAME or oci://…', config: INPUT_PATH, action: {} },
    chartVersion: { type: 'single', value: 'version', help: 'the version or range of a chart that is pulled' },
    repo: { type: 'single', value: 'url', help: 'the repository to pull the chart from' },
    values: { type: 'list', value: 'file', help: 'values for the chart', config: INPUT_PATH, action: {} },
    set: { type: 'list', value: 'key=value', help: 'a value for the chart', action: {} },
    setString: { type: 'list', value: 'key=value', help: 'a value for the chart, always as a string' },
    setJson: { type: 'list', value: 'key=json', help: 'a value for the chart, as JSON' },
    setFile: { type: 'list', value: 'key=path', help: "a value for the chart, from a file's content" },
    reuseValues: { type: 'switch', help: "merge the values into the release's, as helm upgrade does" },
    release: { type: 'single', value: 'name', help: "the release's name (default: the chart directory's)", config: OF_THE_BASE, action: {} },
    allowEmpty: { type: 'switch', help: 'accept input that has no objects' },
  }),

  command: group('Programs', {
    exec: { type: 'single', value: 'command', help: "an input: what this command prints, run without a shell in a copy of each revision", action: {} },
    passEnv: { type: 'list', value: 'name', help: 'a variable that --exec, --plugin and --helmfile may see', action: {} },
    renderTimeout: { type: 'text', value: 'duration', help: 'how long one run of these, or of jsonnet, may last (default: 90s)' },
  }),
  programs: group('Programs', {
    plugin: { type: 'list', value: 'name=command', help: 'what stands for an Argo CD plugin: kustomize, helm, or on the command line any command', config: { in: BOTH, onBranch: 'base-only', key: 'plugins', form: 'name-to-renderer' }, action: {} },
    helmfile: { type: 'single', value: 'path', help: 'an input: a helmfile, each of whose releases is an app', action: {} },
    environment: { type: 'single', value: 'name', help: "the helmfile's environment", action: {} },
  }),

  app: group('Apps', {
    app: { type: 'list', value: 'pattern', help: "only these of the config's or the followed apps; * is any text", action: {} },
  }),
  follow: group('Apps', {
    follow: { type: 'switch', help: "also plan what the input's Flux and Argo CD objects deploy, to any depth", config: { in: ['apps'], onBranch: 'either' }, action: {} },
    allApps: { type: 'switch', help: 'with --base, also plan the apps that the branch leaves untouched' },
    source: { type: 'list', value: 'url=path', help: 'a local directory for a git repository, chart repository or chart', config: { in: BOTH, onBranch: 'base-only', key: 'sources', form: 'url-to-path' }, action: {} },
    assume: { type: 'list', value: 'path', help: 'objects to take as existing where the cluster lacks them', config: { ...OF_THE_BASE, form: 'path' }, action: {} },
    offline: { type: 'switch', help: 'fetch no source: use only this repository, --source and the cache', action: { default: 'false' } },
  }),

  manager: group('Apply and prune', {
    fieldManager: { type: 'text', value: 'name', help: "who owns the applied fields (default: kubectl, or the inventory's own tool)", config: OF_THE_BASE, action: {} },
    forceConflicts: { type: 'switch', help: 'take over fields that another manager owns' },
    serverSide: { type: 'switch', help: 'the default; --server-side=false predicts a client-side kubectl apply', config: OF_THE_BASE },
    prune: { type: 'switch', help: "as kubectl's: delete client-side applied objects that are not in the input", helpWhenOff: 'do not delete objects that have left the package' },
    pruneAllowlist: { type: 'list', value: 'group/version/kind', help: 'the kinds for --prune' },
    // kubectl asks for --all beside --prune. It changes nothing here.
    all: { type: 'switch' },
  }),
  inventory: group('Apply and prune', {
    allowReplace: { type: 'switch', help: 'delete and create again an object whose immutable fields change' },
    inventory: { type: 'text', value: 'name', help: '[TYPE:][NAMESPACE/]NAME of the record of what was applied; TYPE is configmap, resourcegroup, applyset, flux, argocd or helm', config: OF_THE_BASE, action: {} },
    applyset: { type: 'text', value: 'name', help: 'the same as --inventory applyset:NAME', conflicts: 'inventory' },
    inventoryPolicy: { type: POLICIES, value: 'policy', help: 'which live objects may be taken over (default: strict)' },
    verify: { type: ['all', 'changed'], value: 'which', help: 'changed skips the dry-run of provably unchanged objects (default: all)', config: { in: ['defaults'], onBranch: 'base' } },
  }),

  format: group('Output', {
    output: { type: FORMATS, short: 'o', value: 'format', help: 'the format (default: table)', config: OF_THE_BRANCH },
  }),
  appsFormat: group('Output', {
    output: { type: ['tree', 'json', 'config'], short: 'o', value: 'format', help: 'the format; config is a .kubeplan.yaml for the roots (default: tree)' },
  }),
  render: group('Output', {
    showSecrets: { type: 'switch', help: "print Secrets' values" },
    allowIncomplete: { type: 'switch', help: 'do not exit 5 when an app cannot be rendered' },
    namespace: { type: 'text', short: 'n', value: 'name', help: "the namespace of a chart's release" },
  }),
  watchFormat: group('Output', {
    output: { type: WATCH_FORMATS, short: 'o', value: 'format', help: 'the format (default: table)' },
  }),
  output: group('Output', {
    summary: { type: 'switch', help: 'show the table alone', conflicts: 'full' },
    full: { type: 'switch', help: 'show everything, with nothing folded' },
    showUnchanged: { type: 'switch', help: 'list unchanged objects too', config: OF_THE_BRANCH },
    showSecrets: { type: 'switch', help: "print Secrets' values" },
    color: { type: 'switch', helpWhenOff: 'never use colour' },
  }),
  // `apply` has no --only, which would read as "apply only these".
  only: group('Output', {
    only: { type: 'list', value: 'kind/name', help: 'list only these objects; * is any text' },
  }),

  cluster: group('Cluster', {
    kubeconfig: { type: 'text', value: 'file', help: 'the kubeconfig (default: $KUBECONFIG, or ~/.kube/config)' },
    context: { type: 'text', value: 'name', help: 'the kubeconfig context', config: { in: ['apps'], onBranch: 'base' }, action: {} },
    namespace: { type: 'text', short: 'n', value: 'name', help: 'the namespace of objects that name none', config: OF_THE_BASE, action: {} },
    as: { type: 'text', value: 'user', help: 'impersonate this user' },
    asGroup: { type: 'list', value: 'group', help: 'impersonate this group' },
    server: { type: 'text', short: 's', value: 'url', help: "the API server's address" },
    token: { type: 'text', value: 'token', help: 'a bearer token' },
    certificateAuthority: { type: 'text', value: 'file', help: 'the certificate that signed the server' },
    insecureSkipTlsVerify: { type: 'switch', help: "do not check the server's certificate" },
    requestTimeout: { type: 'text', value: 'duration', help: 'give up on a request after this, such as 30s; 0 is never' },
    concurrency: { type: 'count', value: 'n', help: 'the most requests in flight (default: 64)', config: OF_THE_BRANCH },
  }),

  replica: group('Where to plan', {
    readOnly: { type: 'switch', help: 'only read the cluster: copy what matters into a local replica, and ask that', config: { in: ['defaults'], onBranch: 'either' }, action: {} },
    kubeVersion: { type: 'text', value: 'x.y', help: "the version of the sandbox or replica (default for a replica: the cluster's)", config: { ...OF_THE_BASE, form: 'version' }, action: {} },
  }),
  sandbox: group('Where to plan', {
    sandbox: { type: 'switch', help: 'plan against a throwaway control plane, with no cluster', action: {} },
    crds: { type: 'list', value: 'path', help: 'CRDs to load into the sandbox', config: { ...OF_THE_BASE, form: 'path' }, action: {} },
    schemas: { type: 'list', value: 'url|directory', help: 'a catalogue of schemas for kinds whose CRD the sandbox lacks, or none', config: { in: BOTH, onBranch: 'base-only', form: 'path-or-url' }, action: {} },
    featureGates: { type: 'list', value: 'name=bool', help: "the cluster's feature gates, as kube-apiserver takes them", config: OF_THE_BASE, action: {} },
    runtimeConfig: { type: 'list', value: 'group/version=bool', help: 'the APIs that the cluster turns on or off, as kube-apiserver takes them', config: OF_THE_BASE, action: {} },
    apiVersions: { type: 'list', value: 'group/version', help: "more APIs for a chart's .Capabilities, as helm takes them", config: OF_THE_BASE, action: {} },
    simulate: { type: 'switch', help: 'also roll the change out locally, with the real controllers and scheduler', action: { default: 'false' } },
  }),

  config: group('Check', {
    config: { type: 'text', value: 'file', help: 'defaults, gates, ignore rules and masks (default: .kubeplan.yaml)', action: {} },
  }),
  gates: group('Check', {
    failOn: { type: 'list', value: 'list', help: 'exit 4 on these actions, severities or findings, such as delete,danger; or none', action: {} },
    accept: { type: 'list', value: 'pattern', help: 'let this object (KIND/NAME) or app pass --fail-on, or stay unplanned; * is any text', action: {} },
  }),
  exitCode: group('Check', {
    exitCode: { type: 'switch', help: 'exit 1 if there are changes' },
    allowIncomplete: { type: 'switch', help: 'do not exit 5 when something could not be planned', action: { default: 'false' } },
  }),
  base: group('Check', {
    base: { type: 'text', value: 'ref', help: 'tell what differs from this git revision apart from drift', action: { default: ':auto', description: 'The revision to compare with; empty for none. By default, what the pull request is merged into.' } },
    targetBranch: { type: 'list', value: 'name', help: 'a branch that the change is merged into or promoted to (default: the one that --base names)', config: { in: BOTH, onBranch: 'base-only' }, action: {} },
    untrusted: { type: 'switch', help: 'read no file outside the repository, as with --base' },
  }),

  check: group('Pull request', {
    comment: { type: 'switch', helpWhenOff: 'write no comment on the pull request' },
    commentId: { type: 'text', value: 'id', help: "tells this check's comment from others (default: the job's name)" },
    withoutBase: { type: 'switch', help: 'plan every app, and compare with no revision', conflicts: 'base' },
    planDefaults: { type: 'switch', help: 'discover nothing, and use no --follow, --sandbox or --fail-on that is not given' },
  }),
  plan: group('Plan', {
    out: { type: 'text', value: 'file', help: 'also save the plan, for apply --plan' },
    destroy: { type: 'switch', help: 'show what destroy would do' },
  }),
  execution: group('Carrying out', {
    yes: { type: 'switch', short: 'y', help: 'do not ask' },
    wait: { type: 'switch', help: 'wait until applied objects are ready and pruned ones are gone' },
    timeout: { type: 'text', value: 'duration', help: 'how long a wait may last; 0 is for ever (default: 5m)' },
  }),
  apply: group('Carrying out', {
    plan: { type: 'text', value: 'file', help: 'carry out a saved plan, without asking' },
  }),
  watch: group('Hooks', {
    hooks: { type: 'text', value: 'directory', help: 'run the shell-operator hooks in this directory' },
    dump: { type: 'text', value: 'file', help: "where SIGUSR2 writes the hooks' snapshots" },
  }),
  diff: group('Diff', {
    showManagedFields: { type: 'switch', help: 'include managedFields' },
    showSecrets: { type: 'switch', help: "print Secrets' values" },
  }),
  rbac: group('Identity', {
    readOnly: { type: 'switch', help: 'grant only the reads that plan --read-only needs' },
    impact: { type: 'switch', help: 'also grant what the findings about workloads need' },
    simulate: { type: 'switch', help: 'with --read-only, also grant the reads of plan --simulate' },
    user: { type: 'text', value: 'name', help: 'the user who will plan' },
    serviceAccount: { type: 'text', value: 'namespace/name', help: 'the ServiceAccount that will plan' },
  }),
  inspect: group('Output', {
    output: { type: ['tree', 'json'], short: 'o', value: 'format', help: 'the format (default: tree)' },
    clusterDomain: { type: 'text', value: 'domain', help: "the cluster's DNS domain (default: cluster.local)" },
  }),
  cache: group('Cache', {
    programs: { type: 'switch', help: 'with clear, also remove the programs that kubeplan has installed' },
    output: { type: ['table', 'json'], short: 'o', value: 'format', help: 'the format (default: table)' },
  }),
  init: group('Inventory', {
    namespace: { type: 'text', short: 'n', value: 'name', help: "the inventory's namespace (default: the manifests', else the kubeconfig's)" },
    name: { type: 'text', value: 'name', help: "the inventory's name (default: a random one)" },
    inventoryId: { type: 'text', value: 'id', help: "the inventory's id (default: a random one)" },
    kubeconfig: { type: 'text', value: 'file', help: 'the kubeconfig to take the namespace from' },
    context: { type: 'text', value: 'name', help: 'the context to take the namespace from' },
  }),
};

export type GroupName = keyof typeof FLAGS;
export type FlagsOf<Name extends GroupName> = ValuesOf<(typeof FLAGS)[Name]>;

export interface InputFlags
  extends FlagsOf<'files'>, FlagsOf<'chart'>, FlagsOf<'command'>, FlagsOf<'programs'> {
  /** From `check`: the pull request is a fork's, so no program may be run for it. */
  readonly fromFork?: boolean;
  readonly untrusted?: boolean;
  /** The input is the config file's. */
  readonly fromConfig?: boolean;
  /** Nothing is wanted; the input only says which inventory is meant. */
  readonly destroy?: boolean;
}
export type AppFlags = FlagsOf<'app'>;
export type FollowFlags = AppFlags & FlagsOf<'follow'>;
export type ClusterFlags = FlagsOf<'cluster'>;
export type PlanningFlags = FlagsOf<'manager'> & FlagsOf<'inventory'>;
export type OutputFlags = FlagsOf<'format'> & FlagsOf<'output'> & FlagsOf<'only'>;
export type CheckFlags = FlagsOf<'config'> & FlagsOf<'gates'> & FlagsOf<'exitCode'>;
export interface ReviewFlags extends FlagsOf<'base'>, FlagsOf<'sandbox'> {
  /** From `check`: look for the apps if neither the flags nor the config name any. */
  readonly discover?: boolean;
  /** From `check`: the forge's target branch, or the default branch whose merge base is the base. */
  readonly forgeTargetBranch?: string;
}
export type ReplicaFlags = FlagsOf<'replica'>;

/** Every row, with its key. */
export const ROWS: readonly (readonly [string, Flag])[] = Object.values<FlagGroup>(FLAGS).flatMap(
  ({ flags }) => Object.entries(flags),
);

/** The keys that the config's `defaults` and `apps` take, each with the flag that it stands for. */
export const CONFIG_KEYS: ReadonlyMap<string, ConfigKey & { readonly flag: string; readonly row: Flag }> =
  new Map(
    ROWS.flatMap(([flag, row]) =>
      row.config ? [[row.config.key ?? flag, { ...row.config, flag, row }]] : [],
    ),
  );
