// Runs the user's helmfile on a copy of a revision: `build` for the releases, and `template` for one release's manifests.
import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { delimiter, join, posix } from 'node:path';

import type { Capabilities } from '../../model/capabilities.ts';
import { oncePer, remember, unique } from '../../model/collections.ts';
import { decodeText } from '../../model/encoding.ts';
import { orUserError, Unrendered, UserError } from '../../model/errors.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { inCopyOf, programFailure, programFor, runConfined } from '../../renderers/command.ts';
import { safeParts } from '../../renderers/program-errors.ts';
import type { ProgramSettings } from '../../renderers/program-settings.ts';
import type { Location, Revision } from '../../sources/revision.ts';
import { scratchDirectory } from '../../system/cleanup.ts';
import { findProgram, pathOf } from '../../system/program.ts';
import { type StandIns, withoutSecretStores } from './secret-stores.ts';
import { shimDirectory } from './shims.ts';
import { type HelmfileRelease, releasesIn } from './state.ts';

/** A helmfile at one revision. */
export interface Helmfile {
  /** The state file or the directory of them, in its repository. */
  readonly location: Location;
  readonly environment: string;
  /** The context that the command line names. */
  readonly context?: string;
  readonly revision: Revision;
  readonly programs: ProgramSettings;
}

interface HelmfileRun {
  readonly args: readonly string[];
  readonly standIns: StandIns;
  readonly env?: NodeJS.ProcessEnv;
}

interface HelmfileOutput {
  readonly text: string;
  /** Where the copy was. */
  readonly top: string;
  /** Some file of the copy had a value from a secret store. */
  readonly hasStandIns: boolean;
}

const MAY_BE_READ = /\.(?:ya?ml|json|gotmpl|tpl|hcl|dec)$/;

function replaceSecretStores(top: string, files: readonly string[], standIns: StandIns): boolean {
  const changed = files.filter((file) => {
    const place = join(top, file);
    if (!MAY_BE_READ.test(file) || statSync(place).size > 2 ** 24) return false;
    // Each byte is a character in Latin-1, so the rest of the file stays as it is.
    const text = readFileSync(place, 'latin1');
    const replaced = withoutSecretStores(text, standIns);
    if (replaced === text) return false;
    rmSync(place);
    writeFileSync(place, replaced, 'latin1');
    return true;
  });
  return changed.length > 0;
}

/** helmfile's own words for a kind of fault. None has a part that comes from a value. */
const FAULT =
  /required env var `\w+` is not set|map has no entry for key "[\w.-]+"|failed to render values files|values file matching|duplicate release|depend\(s\) on an undefined release|hook\[[\w -]*\]|executable file not found|unknown field "?\w+"?|field \w+ not found|failed to read|stringTemplate:\d+/g;
const OUT_OF_REACH =
  /dial tcp|no such host|Could not resolve host|i\/o timeout|401 Unauthorized|403 Forbidden|failed to fetch/;

function failure(
  { location: { tree, path } }: Helmfile,
  stderr: string,
  files: readonly string[],
): UserError {
  const [known, directory] = [new Set(files), posix.dirname(path)];
  const file = (name: string): string | undefined =>
    [posix.join(directory, name), name].filter((each) => known.has(each)).map(tree.show)[0];
  const parts = unique([...safeParts(stderr, { file, isCode: () => false }), ...(stderr.match(FAULT) ?? [])]);
  const headline = `helmfile could not render ${tree.show(path)}`;
  if (!OUT_OF_REACH.test(stderr)) return programFailure(headline, stderr, parts);
  const { message, withSecrets } = programFailure(headline, stderr, [
    'something that it fetches is out of reach',
  ]);
  return new Unrendered(message, { code: 'source-unavailable', withSecrets });
}

async function runHelmfile(
  helmfile: Helmfile,
  { args, standIns, env }: HelmfileRun,
): Promise<HelmfileOutput> {
  const { location, environment, context, programs } = helmfile;
  const what = location.tree.show(location.path);
  if (process.platform === 'win32')
    throw new Unrendered(`${what}: kubeplan runs helmfile only on Linux and macOS.`);
  const [helm, program] = [await programFor(what, 'helm'), await programFor(what, 'helmfile')];
  // Only some releases need it, and helmfile says so if one does.
  await orUserError(programFor(what, 'kustomize'));
  const shims = shimDirectory();
  const variables = {
    PATH: [join(shims, 'bin'), ...pathOf(process.env)].join(delimiter),
    KUBECONFIG: devNull,
    HELMFILE_UPGRADE_NOTICE_DISABLED: '1',
    HELM_PLUGINS: join(shims, 'plugins'),
    KUBEPLAN_HELM_PLUGINS:
      (programs.passEnv?.includes('HELM_PLUGINS') && process.env.HELM_PLUGINS) || join(shims, 'none'),
    KUBEPLAN_HELM: helm,
    KUBEPLAN_KUBECTL: findProgram('kubectl') ?? '',
    ...env,
  };
  return inCopyOf(location.tree, async (top, files) => {
    const hasStandIns = replaceSecretStores(top, files, standIns);
    const words = [
      program,
      `--file=${join(top, location.path)}`,
      `--environment=${environment}`,
      `--helm-binary=${join(shims, 'helm')}`,
      ...(context ? [`--kube-context=${context}`] : []),
      '--allow-no-matching-release',
      '--no-color',
      ...args,
    ];
    // helmfile leaves the charts that it makes in TMPDIR.
    const temporary = scratchDirectory('kubeplan-helmfile-');
    const { code, stdout, stderr } = await runConfined(
      words,
      { cwd: join(top, posix.dirname(location.path)), env: { ...variables, TMPDIR: temporary.path }, what },
      programs,
    ).finally(temporary.remove);
    if (code !== 0) throw failure(helmfile, stderr.replaceAll(`${top}/`, ''), files);
    return { text: decodeText(stdout), top, hasStandIns };
  });
}

const outputsAt = oncePer<Revision, Map<string, Promise<HelmfileOutput>>>(() => new Map());

function runOnce(helmfile: Helmfile, run: HelmfileRun): Promise<HelmfileOutput> {
  const { location, environment, context, revision } = helmfile;
  const key = stringifyJson([location.tree.show(location.path), environment, context ?? '', run]);
  return remember(outputsAt(revision), key, () => runHelmfile(helmfile, run));
}

export interface BuiltHelmfile {
  readonly releases: readonly HelmfileRelease[];
  readonly hasStandIns: boolean;
}

const parsed = oncePer<HelmfileOutput, Map<string, HelmfileRelease[] | undefined>>(() => new Map());

export async function buildHelmfile(helmfile: Helmfile, standIns: StandIns): Promise<BuiltHelmfile> {
  const { location, environment } = helmfile;
  const output = await runOnce(helmfile, { args: ['build', '--embed-values'], standIns });
  const releases = remember(parsed(output), environment, () =>
    releasesIn(output.text, output.top, environment),
  );
  if (releases) return { releases, hasStandIns: output.hasStandIns };
  throw new UserError(
    `${location.tree.show(location.path)} has no releases in the environment "${environment}". Pass --environment with one that it defines.`,
  );
}

export interface TemplateOptions {
  readonly standIns: StandIns;
  readonly capabilities: Capabilities | undefined;
  /** No repository is added, and no dependency of a chart is fetched. */
  readonly fetchesNothing: boolean;
}

export async function templateRelease(
  helmfile: Helmfile,
  { name, namespace }: HelmfileRelease,
  { standIns, capabilities, fetchesNothing }: TemplateOptions,
): Promise<string> {
  const args = [
    `--selector=name=${name}${namespace && `,namespace=${namespace}`}`,
    'template',
    '--include-crds',
    ...(fetchesNothing ? ['--skip-deps'] : []),
    ...(capabilities?.version ? [`--kube-version=${capabilities.version}`] : []),
  ];
  const env = {
    KUBEPLAN_RELEASE: `${namespace}/${name}`,
    KUBEPLAN_API_VERSIONS: capabilities?.apiVersions.join() ?? '',
  };
  return (await runOnce(helmfile, { args, standIns, env })).text;
}
