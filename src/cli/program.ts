// The commands and their help. A command's modules are evaluated only when it runs.
import { Argument, Command } from 'commander';

import { VERSION } from '../model/version.ts';
import type * as apply from './commands/apply.ts';
import type * as apps from './commands/apps.ts';
import type * as cache from './commands/cache.ts';
import type * as check from './commands/check.ts';
import type * as diff from './commands/diff.ts';
import type * as init from './commands/init.ts';
import type * as inspect from './commands/inspect.ts';
import type * as plan from './commands/plan.ts';
import type * as rbac from './commands/rbac.ts';
import type * as render from './commands/render.ts';
import type * as show from './commands/show.ts';
import type * as watch from './commands/watch.ts';
import { completionScript, SHELLS } from './completion.ts';
import { EXIT } from './exit-codes.ts';
import { FLAGS, type GroupName } from './flags.ts';
import { addFlags } from './parse-flags.ts';
import { print } from './terminal.ts';

const ONE_APP = ['files', 'chart', 'command', 'app', 'manager', 'inventory'] as const;
const REVIEW = [
  ...(['files', 'chart', 'command', 'programs'] as const),
  ...(['app', 'follow', 'manager', 'inventory', 'format', 'output', 'only'] as const),
  ...(['cluster', 'replica', 'sandbox', 'config', 'gates', 'exitCode', 'base'] as const),
];
const DESTROY = [...ONE_APP, 'format', 'output', 'cluster', 'config', 'gates', 'execution'] as const;

/** The groups of flags that each command takes, in the order of its help. */
export const COMMAND_FLAGS = {
  check: ['check', ...REVIEW],
  apps: ['files', 'chart', 'command', 'programs', 'app', 'follow', 'appsFormat', 'config'],
  render: ['files', 'chart', 'command', 'programs', 'app', 'follow', 'render', 'config'],
  plan: [...REVIEW, 'plan'],
  apply: [...DESTROY, 'apply'],
  destroy: DESTROY,
  watch: [...ONE_APP, 'watchFormat', 'output', 'only', 'cluster', 'config', 'watch'],
  show: ['format', 'output', 'only', 'config', 'gates', 'exitCode'],
  diff: ['files', 'manager', 'cluster', 'replica', 'diff'],
  rbac: [...ONE_APP, 'cluster', 'config', 'rbac'],
  inspect: ['cluster', 'inspect'],
  cache: ['cache'],
  completion: [],
  init: ['init'],
} satisfies Record<string, readonly GroupName[]>;

const examples = (...lines: readonly string[]): string =>
  `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;

const EXIT_CODES = `
Exit codes:
  0  fine                 1  changes, with --exit-code    2  no plan could be made
  3  an Error, or a manifest skipped for ownership        4  a gate tripped
  5  something that should have been planned was not`;

/** All commands' flags take 6 ms to set up, so those that the arguments cannot lead to are left out. */
function mayNeedFlagsOf(name: string, args: readonly string[]): boolean {
  if (args.length === 0 || args.some((word) => /^(?:completion|help|--help|-h)$/.test(word))) return true;
  return args.includes(name) || (name === 'plan' && !Object.hasOwn(COMMAND_FLAGS, args[0] ?? ''));
}

/** `finish` receives the exit code of the command that ran. */
export function buildProgram(args: readonly string[], finish: (code: number) => void): Command {
  const program = new Command('kubeplan')
    .description('Shows what applying Kubernetes manifests will do, before it does.')
    .version(VERSION)
    .exitOverride()
    .showHelpAfterError('Run with --help to see the commands and flags.')
    .addHelpText(
      'after',
      examples(
        'kubeplan check',
        'kubeplan -f deploy/',
        'kubeplan plan -R -f deploy/ --inventory shop/inventory -o json',
        'kubeplan plan --help',
      ) + `\n${EXIT_CODES}`,
    );
  const command = (name: keyof typeof COMMAND_FLAGS, summary: string): Command =>
    addFlags(
      program.command(name, { isDefault: name === 'plan' }).description(summary),
      mayNeedFlagsOf(name, args) ? COMMAND_FLAGS[name].map((group) => FLAGS[group]) : [],
    );

  command('check', 'review this branch: find the apps, plan what it touches, and give the verdict')
    .addHelpText(
      'after',
      `
Unless flags say otherwise, check finds and follows the apps, compares with the pull request's
base or the default branch, plans in a sandbox, and fails on a danger. In the CI of GitHub,
GitLab, Forgejo or Gitea it keeps a comment up to date, with the token in KUBEPLAN_TOKEN.
${examples(
  'kubeplan check',
  'kubeplan check --base origin/production -o markdown',
  'kubeplan check --accept PersistentVolumeClaim/uploads',
)}\n${EXIT_CODES}`,
    )
    .action(async (flags: check.Flags) => finish(await (await import('./commands/check.ts')).run(flags)));

  command('apps', "draw the tree of this repository's apps")
    .addHelpText('after', examples('kubeplan apps', 'kubeplan apps -o config > .kubeplan.yaml'))
    .action(async (flags: apps.Flags) => finish(await (await import('./commands/apps.ts')).run(flags)));

  command('render', "print the apps' manifests, with Secrets masked")
    .addHelpText('after', examples('kubeplan render | kubeconform', "kubeplan render --app 'prod:*'"))
    .action(async (flags: render.Flags) => finish(await (await import('./commands/render.ts')).run(flags)));

  command('plan', 'show what would change (the default command)')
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

  command('apply', 'plan, ask, and carry the plan out')
    .addHelpText(
      'after',
      examples(
        'kubeplan apply -f deploy/ --inventory shop/inventory --wait',
        'kubeplan plan -f deploy/ --out shop.plan && kubeplan apply --plan shop.plan',
      ),
    )
    .action(async (flags: apply.Flags) => finish(await (await import('./commands/apply.ts')).run(flags)));

  command('destroy', 'delete everything in an inventory, and then the inventory')
    .addHelpText('after', examples('kubeplan destroy --inventory shop/inventory'))
    .action(async (flags: apply.Flags) =>
      finish(await (await import('./commands/apply.ts')).run({ ...flags, destroy: true })),
    );

  command('watch', 'keep the plan current as the cluster and the files change')
    .addHelpText(
      'after',
      examples(
        'kubeplan watch -f deploy/ --inventory shop/inventory',
        'kubeplan watch -k overlays/prod -o json --hooks hooks/',
      ),
    )
    .action(async (flags: watch.Flags) => finish(await (await import('./commands/watch.ts')).run(flags)));

  command('show', 'print a JSON report or a saved plan, with no cluster')
    .argument('<file>', 'the report or plan, or - for stdin')
    .addHelpText('after', examples('kubeplan show shop.plan -o diff'))
    .action(async (file: string, flags: show.Flags) =>
      finish(await (await import('./commands/show.ts')).run(file, flags)),
    );

  command('diff', 'stand in for kubectl diff')
    .addHelpText(
      'after',
      examples(
        'kubeplan diff -f deploy/',
        'KUBECTL_EXTERNAL_DIFF="colordiff -u" kubeplan diff -k overlays/prod',
      ),
    )
    .action(async (flags: diff.Flags) => finish(await (await import('./commands/diff.ts')).run(flags)));

  command('rbac', 'print an identity that can plan these manifests and cannot write')
    .addHelpText(
      'after',
      examples('kubeplan rbac -f deploy/ --inventory shop/inventory --service-account ci/planner'),
    )
    .action(async (flags: rbac.Flags) => finish(await (await import('./commands/rbac.ts')).run(flags)));

  command('inspect', 'show what a pod or workload depends on, and where it runs')
    .argument('<kind/name>', 'a pod, or a workload with pods')
    .addHelpText('after', examples('kubeplan inspect statefulset/db -n shop'))
    .action(async (target: string, flags: inspect.Flags) =>
      finish(await (await import('./commands/inspect.ts')).run(target, flags)),
    );

  command('cache', 'show or clear what is kept between runs')
    .addArgument(new Argument('[action]').choices(['show', 'clear']).default('show'))
    .addHelpText('after', examples('kubeplan cache', 'kubeplan cache clear'))
    .action(async (action: 'show' | 'clear', flags: cache.Flags) =>
      finish(await (await import('./commands/cache.ts')).run(action, flags)),
    );

  command('completion', 'print a completion script')
    .addArgument(new Argument('<shell>').choices(SHELLS))
    .addHelpText('after', examples('source <(kubeplan completion bash)'))
    .action(async (shell: string) =>
      finish(await print(completionScript(program, shell)).then(() => EXIT.fine)),
    );

  command('init', 'write inventory-template.yaml into a package')
    .argument('[directory]', "the package's directory", '.')
    .addHelpText('after', examples('kubeplan init deploy/ -n shop'))
    .action(async (directory: string, flags: init.Flags) =>
      finish(await (await import('./commands/init.ts')).run(directory, flags)),
    );

  return program;
}
