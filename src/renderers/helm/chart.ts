// A chart with its values, as the renderer takes it.
import type { Capabilities } from '../../model/capabilities.ts';
import { decodeText } from '../../model/encoding.ts';
import type { ChartReference } from '../../sources/chart-repositories.ts';
import type { Files } from '../../sources/tree.ts';

export interface Chart {
  /** As the user knows it. */
  readonly name: string;
  /** With its dependencies. In an outline, what would have to be fetched is left out. */
  readonly files: Files;
  /** Where a published chart comes from. */
  readonly reference?: ChartReference;
  /** `name` is a directory of this machine, so an object can be traced to its template. */
  readonly isLocal: boolean;
  /** Helm is not to validate the values, since it would fetch a part of the schema. */
  readonly skipsSchemas?: boolean;
}

export interface ChartValues {
  /** In rising precedence. */
  readonly files: readonly { readonly name: string; readonly content: Buffer }[];
  readonly set?: readonly string[];
  readonly setString?: readonly string[];
  readonly setJson?: readonly string[];
  readonly setFile?: readonly { readonly key: string; readonly content: Buffer }[];
}

export interface ChartInput {
  readonly type: 'chart';
  readonly chart: Chart;
  readonly release: string;
  readonly namespace: string;
  readonly values: ChartValues;
  readonly flags: readonly string[];
  /** Without them, Helm goes by its own. */
  readonly capabilities?: Capabilities;
  /** Tells renders apart that are repeated to see which values the chart makes up. */
  readonly attempt?: string;
}

export const valueTexts = ({
  files,
  set = [],
  setString = [],
  setJson = [],
  setFile = [],
}: ChartValues): string[] => [
  ...[...files, ...setFile].map(({ content }) => decodeText(content)),
  ...set,
  ...setString,
  ...setJson,
];
