// Turns the input flags into `InputPaths`.
import { UserError } from '../model/errors.ts';
import { expandFilename } from '../renderers/files/patterns.ts';
import { type ChartPaths, defaultRelease, existsAt, type InputPaths } from '../renderers/input-paths.ts';
import type { Revision } from '../sources/revision.ts';
import { flagName } from './flag.ts';
import type { InputFlags } from './flags.ts';
import { wordsOf } from './programs.ts';

export const CHART_FLAGS = [
  'values',
  'set',
  'setString',
  'setJson',
  'setFile',
  'reuseValues',
  'chartVersion',
  'repo',
] as const;

function chartOf(path: string, flags: InputFlags, isLocal: boolean): ChartPaths {
  const {
    values = [],
    set,
    setString,
    setJson,
    setFile = [],
    reuseValues,
    chartVersion,
    repo,
    release,
  } = flags;
  const files = setFile
    .flatMap((list) => list.split(/(?<!\\),/))
    .map((pair) => {
      const [, key, file] = /^((?:\\.|[^=\\])+)=(.+)$/.exec(pair) ?? [];
      if (key && file) return { key, path: file.replace(/\\([\\,])/g, '$1') };
      throw new UserError(`--set-file: cannot read "${pair}". Write KEY=PATH.`);
    });
  const isRemote =
    repo !== undefined || (!isLocal && /^(?:(?:https?|oci):\/\/|\w[\w.-]*\/\w[\w.-]*$)/.test(path));
  return {
    path,
    remote: isRemote ? { repository: repo, version: chartVersion } : undefined,
    values,
    set,
    setString,
    setJson,
    setFile: files,
    reuseValues,
    release: release ?? defaultRelease(isRemote ? path.replace(/(?<=\/[^/]*)[:@?][^/]*$/, '') : path),
  };
}

/** A path that exists in one of the `revisions` is local, whatever else it looks like. So is every path from the config. */
export function inputOf(
  flags: InputFlags & { readonly context?: string },
  revisions: readonly Revision[],
): InputPaths {
  const {
    filename = [],
    recursive = false,
    kustomize,
    chart,
    exec,
    helmfile,
    environment,
    destroy,
    fromConfig,
  } = flags;
  if (environment && !helmfile)
    throw new UserError('--environment belongs to a helmfile. Pass --helmfile as well.');
  if (helmfile && (filename.length > 0 || kustomize || chart || exec))
    throw new UserError('--helmfile cannot be used with another input. Plan each by itself.');
  const unused = chart ? undefined : CHART_FLAGS.find((name) => [flags[name]].flat().some(Boolean));
  if (unused) throw new UserError(`${flagName(unused)} belongs to a chart. Pass --chart as well.`);
  if (filename.length === 0 && !kustomize && !chart && !exec && !helmfile && !destroy)
    throw new UserError(
      'there is no input. Pass -f PATH, -k DIRECTORY or --chart DIRECTORY; see kubeplan --help.',
    );
  return {
    files: fromConfig ? filename : filename.flatMap((text) => expandFilename(text, revisions)),
    recursive,
    kustomization: kustomize,
    command: exec ? wordsOf(exec, '--exec') : undefined,
    helmfile: helmfile
      ? { path: helmfile, environment, context: flags.context, isNamed: !fromConfig }
      : undefined,
    chart: chart
      ? chartOf(chart, flags, fromConfig === true || revisions.some((revision) => existsAt(revision, chart)))
      : undefined,
  };
}
