// The commands and their help. A command's modules are evaluated only when it runs.
import { Argument, Command, Option } from 'commander';

import { VERSION } from '../model/version.ts';
import { WATCH_FORMATS } from '../report/formats/render.ts';
import type * as apply from './commands/apply.ts';
import type * as diff from './commands/diff.ts';
import type * as init from './commands/init.ts';
import type * as inspect from './commands/inspect.ts';
import type * as plan from './commands/plan.ts';
import type * as rbac from './commands/rbac.ts';
import type * as show from './commands/show.ts';
import type * as watch from './commands/watch.ts';
import { completionScript, SHELLS } from './completion.ts';
import { EXIT } from './exit-codes.ts';
import {
  appFlag,
  clusterFlags,
  collect,
  configFlag,
  executionFlags,
  exitCodeFlag,
  followFlags,
  gateFlags,
  inputFlags,
  kubectlInputFlags,
  managerFlags,
  nonEmpty,
  outputFlags,
  planningFlags,
  replicaFlags,
  onlyFlag,
} from './flags.ts';
import { print } from './terminal.ts';

const examples = (...lines: readonly string[]): string =>
  `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;

const EXIT_CODES = `
Exit codes:
  0  fine                 1  changes, with --exit-code    2  no plan could be made
  3  an Error, or a manifest skipped for ownership        4  a gate tripped`;

/** `finish` receives the exit code of the command that ran. */
export function buildProgram(finish: (code: number) => void): Command {
  const program = new Command('kubeplan')
    .description('Shows what applying Kubernetes manifests will do, before it does.')
    .version(VERSION)
    .exitOverride()
    .showHelpAfterError('Run with --help to see the commands and flags.')
    .addHelpText(
      'after',
      examples(
        'kubeplan -f deploy/',
        'kubeplan plan -R -f deploy/ --inventory shop/inventory -o json',
        'kubeplan plan --help',
      ) + `\n${EXIT_CODES}`,
    );
  const command = (
    name: string,
    summary: string,
    ...groups: readonly ((command: Command) => Command)[]
  ): Command =>
    groups.reduce(
      (built, group) => group(built),
      program.command(name, { isDefault: name === 'plan' }).description(summary),
    );

  command(
    'plan',
    'show what would change (the default command)',
    inputFlags,
    followFlags,
    planningFlags,
    outputFlags,
    onlyFlag,
    clusterFlags,
    replicaFlags,
    exitCodeFlag,
  )
    .option('--base <ref>', 'tell what differs from this git revision apart from drift', nonEmpty)
    .option('--untrusted', 'read no file outside the repository, as with --base')
    .optionsGroup('Where to plan:')
    .option('--sandbox', 'plan against a throwaway control plane, with no cluster')
    .option('--crds <path>', 'CRDs to load into the sandbox (repeatable)', collect)
    .option('--simulate', 'also roll the change out locally, with the real controllers and scheduler')
    .optionsGroup('Plan:')
    .option('--out <file>', 'also save the plan, for apply --plan', nonEmpty)
    .option('--destroy', 'show what destroy would do')
    .addHelpText(
      'after',
      examples(
        'kubeplan plan -f deploy/',
        'kubeplan plan -R -f deploy/ --inventory shop/inventory',
        'kubeplan plan -k overlays/prod --base origin/main --sandbox -o markdown',
        'kubeplan plan -f clusters/prod --follow --base origin/main --sandbox',
        'kubeplan plan -f deploy/ --read-only',
        'render-manifests | kubeplan plan -f - -o json',
      ) + `\n${EXIT_CODES}`,
    )
    .action(async (flags: plan.Flags) => finish(await (await import('./commands/plan.ts')).run(flags)));

  command(
    'apply',
    'plan, ask, and carry the plan out',
    inputFlags,
    appFlag,
    planningFlags,
    outputFlags,
    clusterFlags,
    gateFlags,
    executionFlags,
  )
    .option('--plan <file>', 'carry out a saved plan, without asking', nonEmpty)
    .addHelpText(
      'after',
      examples(
        'kubeplan apply -f deploy/ --inventory shop/inventory --wait',
        'kubeplan plan -f deploy/ --out shop.plan && kubeplan apply --plan shop.plan',
      ),
    )
    .action(async (flags: apply.Flags) => finish(await (await import('./commands/apply.ts')).run(flags)));

  command(
    'destroy',
    'delete everything in an inventory, and then the inventory',
    inputFlags,
    appFlag,
    planningFlags,
    outputFlags,
    clusterFlags,
    gateFlags,
    executionFlags,
  )
    .addHelpText('after', examples('kubeplan destroy --inventory shop/inventory'))
    .action(async (flags: apply.Flags) =>
      finish(await (await import('./commands/apply.ts')).run({ ...flags, destroy: true })),
    );

  command(
    'watch',
    'keep the plan current as the cluster and the files change',
    inputFlags,
    appFlag,
    planningFlags,
    (built) => outputFlags(built, WATCH_FORMATS),
    onlyFlag,
    clusterFlags,
    configFlag,
  )
    .optionsGroup('Hooks:')
    .option('--hooks <directory>', 'run the shell-operator hooks in this directory', nonEmpty)
    .option('--dump <file>', "where SIGUSR2 writes the hooks' snapshots", nonEmpty)
    .addHelpText(
      'after',
      examples(
        'kubeplan watch -f deploy/ --inventory shop/inventory',
        'kubeplan watch -k overlays/prod -o json --hooks hooks/',
      ),
    )
    .action(async (flags: watch.Flags) => finish(await (await import('./commands/watch.ts')).run(flags)));

  command('show', 'print a JSON report or a saved plan, with no cluster', outputFlags, onlyFlag, exitCodeFlag)
    .argument('<file>', 'the report or plan, or - for stdin')
    .addHelpText('after', examples('kubeplan show shop.plan -o diff'))
    .action(async (file: string, flags: show.Flags) =>
      finish(await (await import('./commands/show.ts')).run(file, flags)),
    );

  command('diff', 'stand in for kubectl diff', kubectlInputFlags, managerFlags, clusterFlags, replicaFlags)
    .optionsGroup('Diff:')

    .option('--show-managed-fields', 'include managedFields')
    .option('--show-secrets', "print Secrets' values")
    .addHelpText(
      'after',
      examples(
        'kubeplan diff -f deploy/',
        'KUBECTL_EXTERNAL_DIFF="colordiff -u" kubeplan diff -k overlays/prod',
      ),
    )
    .action(async (flags: diff.Flags) => finish(await (await import('./commands/diff.ts')).run(flags)));

  command(
    'rbac',
    'print an identity that can plan these manifests and cannot write',
    inputFlags,
    appFlag,
    planningFlags,
    clusterFlags,
    configFlag,
  )
    .optionsGroup('Identity:')
    .option('--read-only', 'grant only the reads that plan --read-only needs')
    .option('--impact', 'also grant what the findings about workloads need')
    .option('--simulate', 'with --read-only, also grant the reads of plan --simulate')
    .option('--user <name>', 'the user who will plan', nonEmpty)
    .option('--service-account <namespace/name>', 'the ServiceAccount that will plan', nonEmpty)
    .addHelpText(
      'after',
      examples('kubeplan rbac -f deploy/ --inventory shop/inventory --service-account ci/planner'),
    )
    .action(async (flags: rbac.Flags) => finish(await (await import('./commands/rbac.ts')).run(flags)));

  command('inspect', 'show what a pod or workload depends on, and where it runs', clusterFlags)
    .optionsGroup('Output:')
    .argument('<kind/name>', 'a pod, or a workload with pods')
    .addOption(new Option('-o, --output <format>', 'the format (default: tree)').choices(['tree', 'json']))
    .option('--cluster-domain <domain>', "the cluster's DNS domain", nonEmpty, 'cluster.local')
    .addHelpText('after', examples('kubeplan inspect statefulset/db -n shop'))
    .action(async (target: string, flags: inspect.Flags) =>
      finish(await (await import('./commands/inspect.ts')).run(target, flags)),
    );

  command('completion', 'print a completion script')
    .addArgument(new Argument('<shell>').choices(SHELLS))
    .addHelpText('after', examples('source <(kubeplan completion bash)'))
    .action(async (shell: string) =>
      finish(await print(completionScript(program, shell)).then(() => EXIT.fine)),
    );

  command('init', 'write inventory-template.yaml into a package')
    .argument('[directory]', "the package's directory", '.')
    .option(
      '-n, --namespace <name>',
      "the inventory's namespace (default: the manifests', else the kubeconfig's)",
      nonEmpty,
    )
    .option('--name <name>', "the inventory's name (default: a random one)", nonEmpty)
    .option('--inventory-id <id>', "the inventory's id (default: a random one)", nonEmpty)
    .option('--kubeconfig <file>', 'the kubeconfig to take the namespace from', nonEmpty)
    .option('--context <name>', 'the context to take the namespace from', nonEmpty)
    .addHelpText('after', examples('kubeplan init deploy/ -n shop'))
    .action(async (directory: string, flags: init.Flags) =>
      finish(await (await import('./commands/init.ts')).run(directory, flags)),
    );

  return program;
}
