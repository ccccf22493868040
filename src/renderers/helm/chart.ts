// A Helm chart as an input, with its values.
import { basename, resolve } from 'node:path';
import type { ChartFiles } from './chart-files.ts';
import { asLocalPath } from '../program.ts';

export interface ChartValues {
  /** Files, in rising precedence. */
  readonly values: readonly string[];
  readonly set?: readonly string[];
  readonly setString?: readonly string[];
  readonly setJson?: readonly string[];
  readonly setFile?: readonly { readonly key: string; readonly path: string }[];
}

export interface Chart extends ChartValues {
  /** A directory or an archive; or, with `remote`, a name, `REPO/NAME` or a URL. */
  readonly path: string;
  readonly remote?: { readonly repository?: string; readonly version?: string };
  readonly reuseValues?: boolean;
  readonly release: string;
}

/** A chart that Helm can render as it is: on this machine, and with its dependencies. */
export interface LocalChart {
  /** It may be a scratch copy. */
  readonly path: string;
  /** The chart as the user knows it. */
  readonly name: string;
  readonly files: ChartFiles;
  /** Helm is not to validate the values, since that would dial a host. */
  readonly skipsSchemas?: boolean;
}

/** Helm reads a list flag as CSV. */
const asField = (text: string): string => (/[",]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);

export const valueFlags = ({
  values,
  set = [],
  setString = [],
  setJson = [],
  setFile = [],
}: ChartValues): string[] => [
  ...values.map((file) => `--values=${asField(asLocalPath(file))}`),
  ...set.map((value) => `--set=${value}`),
  ...setString.map((value) => `--set-string=${value}`),
  ...setJson.map((value) => `--set-json=${value}`),
  ...setFile.map(({ key, path }) => `--set-file=${key}=${asLocalPath(path).replace(/[\\,]/g, '\\$&')}`),
];

export const valueFilesOf = ({ values, setFile = [] }: ChartValues): string[] => [
  ...values,
  ...setFile.map(({ path }) => path),
];

export const defaultRelease = (chart: string): string =>
  basename(resolve(chart), '.tgz')
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '-')
    .replace(/^-|-$/g, '');
