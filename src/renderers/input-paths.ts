// The input as the command line or the config names it: paths, URLs and the name of a chart.
import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';

import type { Location, Revision } from '../sources/revision.ts';

export interface ChartPaths {
  /** A directory or an archive; or, with `remote`, a name, `REPO/NAME` or a URL. */
  readonly path: string;
  readonly remote?: { readonly repository?: string; readonly version?: string };
  readonly release: string;
  /** Files, in rising precedence. */
  readonly values: readonly string[];
  readonly set?: readonly string[];
  readonly setString?: readonly string[];
  readonly setJson?: readonly string[];
  readonly setFile?: readonly { readonly key: string; readonly path: string }[];
  readonly reuseValues?: boolean;
}

export interface HelmfilePaths {
  /** A state file, or a directory of them. */
  readonly path: string;
  readonly environment?: string;
  /** For helmfile's `--kube-context`. */
  readonly context?: string;
  /** One of its releases, as `needs` names it. */
  readonly release?: string;
  /** A helmfile can run programs, so one that the command line does not name is never evaluated. */
  readonly isNamed: boolean;
}

/** The kinds of input can be combined, but for a helmfile. */
export interface InputPaths {
  readonly files: readonly string[];
  readonly recursive: boolean;
  readonly kustomization?: string;
  readonly chart?: ChartPaths;
  /** The words of a command that prints manifests. It runs in the current directory. */
  readonly command?: readonly string[];
  readonly helmfile?: HelmfilePaths;
  /** Only a branch's config names them, so nothing that git ignores is read for them. */
  readonly isFromBranch?: boolean;
}

export const NO_PATHS: InputPaths = { files: [], recursive: false };

export const STDIN = '-';
export const isUrl = (path: string): boolean => /^https?:\/\//.test(path) && !existsSync(path);

/** The paths of this machine among them. */
export const pathsOf = ({ files, kustomization, chart, helmfile }: InputPaths): string[] =>
  [
    ...files.filter((path) => path !== STDIN && !isUrl(path)),
    kustomization,
    helmfile?.path,
    chart?.remote ? undefined : chart?.path,
    ...(chart?.values ?? []),
    ...(chart?.setFile ?? []).map(({ path }) => path),
  ].filter((path) => path !== undefined);

export const isEmptyInput = ({ files, kustomization, chart, command, helmfile }: InputPaths): boolean =>
  files.length === 0 && !kustomization && !chart && !command && !helmfile;

/** The same input with only some of its paths. */
export function withPaths(input: InputPaths, isKept: (path: string) => boolean): InputPaths {
  const { files, kustomization, chart, helmfile } = input;
  return {
    ...input,
    helmfile: helmfile && isKept(helmfile.path) ? helmfile : undefined,
    files: files.filter((path) => isUrl(path) || isKept(path)),
    kustomization: kustomization && isKept(kustomization) ? kustomization : undefined,
    chart:
      chart && (chart.remote || isKept(chart.path))
        ? {
            ...chart,
            values: chart.values.filter(isKept),
            setFile: chart.setFile?.filter(({ path }) => isKept(path)),
          }
        : undefined,
  };
}

export const locateInput = (path: string, { isFromBranch }: InputPaths, revision: Revision): Location =>
  revision.locate(path, !isFromBranch);

export function existsAt(revision: Revision, path: string): boolean {
  const { tree, path: inner } = revision.locate(path, true);
  return tree.isLink(inner) || tree.typeOf(inner) !== undefined;
}

/** The input's directory, if that is all of it. A chart counts if it is given no values. */
export function onlyDirectoryOf(input: InputPaths, revision: Revision): string | undefined {
  const [path, ...more] = pathsOf(input);
  const { files, chart } = input;
  const hasMore =
    more.length > 0 ||
    (input.command ?? input.helmfile) ||
    files.some((each) => each !== path) ||
    (chart && (chart.remote || [chart.set, chart.setString, chart.setJson].some((pairs) => pairs?.length)));
  const place = path === undefined || hasMore ? undefined : locateInput(path, input, revision);
  return place?.tree.typeOf(place.path) === 'directory' ? path : undefined;
}

export const defaultRelease = (chart: string): string =>
  basename(resolve(chart), '.tgz')
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '-')
    .replace(/^-|-$/g, '');
