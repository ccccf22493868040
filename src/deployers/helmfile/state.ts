// Reads what `helmfile build` prints: each state file, with its templates rendered.
// Follows pkg/state/state.go of helmfile 1.5.2.
import { posix } from 'node:path';

import { stringifyJson } from '../../model/json-text.ts';
import {
  at,
  isRecord,
  type Json,
  type JsonObject,
  listAt,
  recordAt,
  textAt,
  textsAt,
  without,
} from '../../model/json.ts';
import { parseDocuments } from '../../model/yaml/documents.ts';
import type { ChartValues } from '../../renderers/helm/chart.ts';
import type { ChartReference } from '../../sources/chart-repositories.ts';
import { pathBelow } from '../../sources/directory.ts';
import { pathInTree } from '../../sources/tree.ts';
import { isWithin } from '../../system/repository.ts';

export interface HelmfileRelease {
  readonly name: string;
  /** Empty for the namespace of the kubeconfig's context. */
  readonly namespace: string;
  /** Empty for the current context. */
  readonly context: string;
  /** With `installed: false`, helmfile uninstalls it. */
  readonly isInstalled: boolean;
  /** The state file, from the top of the repository. Undefined for one that helmfile has fetched. */
  readonly file: string | undefined;
  /** As the state file has it, over its `helmDefaults`, with the values files embedded. */
  readonly spec: JsonObject;
  /** The entry of `repositories` that its chart names. */
  readonly repository: JsonObject | undefined;
  /** A `prepare` hook may write its chart. */
  readonly isPrepared: boolean;
}

const prepares = (owner: Json): boolean =>
  listAt(owner, 'hooks').some((hook) => textsAt(hook, 'events').includes('prepare'));

/** A release whose `condition` is false is left out: helmfile does not touch it. */
function releasesOfState(
  state: JsonObject,
  file: string | undefined,
  environment: string,
): HelmfileRelease[] {
  const isEnabled = (release: Json): boolean => {
    const condition = textAt(release, 'condition');
    return !condition || at(state, 'renderedvalues', ...condition.split('.')) === true;
  };
  return listAt(state, 'releases')
    .filter(isEnabled)
    .map((release) => {
      // `chartPath` is a temporary directory, and labels only select releases.
      const spec = without(
        { ...recordAt(state, 'helmDefaults'), ...recordAt(release) },
        'chartPath',
        'labels',
      );
      const [alias] = (textAt(spec, 'chart') ?? '').split('/');
      const repository = listAt(state, 'repositories').findLast((each) => textAt(each, 'name') === alias);
      return {
        name: textAt(spec, 'name') ?? '',
        namespace: textAt(spec, 'namespace') ?? '',
        context:
          textAt(release, 'kubeContext') ||
          textAt(state, 'environments', environment, 'kubeContext') ||
          (textAt(spec, 'kubeContext') ?? ''),
        isInstalled: spec.installed !== false,
        file,
        spec,
        repository: repository
          ? without({ url: at(repository, 'url'), oci: at(repository, 'oci') })
          : undefined,
        isPrepared: prepares(state) || prepares(release),
      };
    });
}

/** `top` is where the repository lay when helmfile ran. Undefined if the output has no state file. */
export function releasesIn(output: string, top: string, environment: string): HelmfileRelease[] | undefined {
  const [, ...parts] = output.split(/^---\n# {2}Source: (.*)\n/m);
  const states = parts.flatMap((source, index) => {
    if (index % 2 === 1) return [];
    const file = isWithin(top, source) ? pathBelow(top, source) : undefined;
    const [document] = parseDocuments(
      parts[index + 1] ?? '',
      `the output of helmfile for ${file ?? 'a remote helmfile'}`,
    );
    return [releasesOfState(recordAt(document?.value), file, environment)];
  });
  return states.length > 0 ? states.flat() : undefined;
}

/** As helmfile writes a release in `needs`. */
export const idOfRelease = ({ context, namespace, name }: HelmfileRelease): string =>
  [context, namespace, name].join('/').replace(/^\/+/, '');

export const needsOf = (release: HelmfileRelease, all: readonly HelmfileRelease[]): HelmfileRelease[] =>
  textsAt(release.spec, 'needs').flatMap((need) =>
    all.filter((other) =>
      [need, `${release.context}/${need}`].some((id) => id.replace(/^\/+/, '') === idOfRelease(other)),
    ),
  );

/** A path that a release names, from the top of the repository. Undefined if it lies elsewhere. */
export const pathNamedBy = ({ file }: HelmfileRelease, written: string): string | undefined =>
  file === undefined || posix.isAbsolute(written) ? undefined : pathInTree(posix.dirname(file), written);

/** Where a chart that is no directory comes from. Undefined for one that only helmfile can fetch, as from git. */
export function chartReferenceOf({ spec, repository }: HelmfileRelease): ChartReference | undefined {
  const chart = textAt(spec, 'chart') ?? '';
  const version = textAt(spec, 'version') || (spec.devel === true ? '>0.0.0-0' : undefined);
  const url = textAt(repository, 'url');
  if (spec.forceGoGetter === true) return undefined;
  if (/^oci:\/\/|^https?:\/\/[^@]*\.tgz$/.test(chart)) return { repository: chart, version };
  if (!url) return undefined;
  const name = chart.slice(chart.indexOf('/') + 1);
  if (repository?.oci === true)
    return { repository: `oci://${url.replace(/^oci:\/\/|\/$/g, '')}/${name}`, version };
  return /^https?:\/\//.test(url) ? { repository: url, name, version } : undefined;
}

const CHART_EDITS = [
  'jsonPatches',
  'strategicMergePatches',
  'transformers',
  'dependencies',
  'forceNamespace',
  'postRenderer',
];

/** Whether helmfile changes the chart or its output, or gives helm values in another way than `valuesOf` knows. */
export const editsChart = ({ spec }: HelmfileRelease): boolean =>
  CHART_EDITS.some((key) => [spec[key] ?? []].flat().some(Boolean)) ||
  textsAt(spec, 'args').some((word) => /^(?:--set|--values|-f\b|--post-renderer)/.test(word));

const escaped = (text: string): string => text.replace(/[{},]/g, '\\$&');

/** The flags that helmfile gives helm for the values. `read` gives a file that `set` names. */
export function valuesOf(spec: JsonObject, read: (path: string) => Buffer): ChartValues {
  const keyOf = (entry: Json): string => escaped(textAt(entry, 'name') ?? '');
  const pairsAt = (key: string): string[] =>
    listAt(spec, key).flatMap((entry) => {
      const [value, items] = [textAt(entry, 'value'), textsAt(entry, 'values')];
      if (value) return `${keyOf(entry)}=${escaped(value)}`;
      return items.length > 0 && !at(entry, 'file') ? `${keyOf(entry)}={${items.map(escaped).join()}}` : [];
    });
  return {
    files: [...listAt(spec, 'values'), ...listAt(spec, 'secrets')]
      .filter(isRecord)
      .map((values, index) => ({
        name: `entry ${index + 1} of its values`,
        content: Buffer.from(stringifyJson(values)),
      })),
    set: pairsAt('set'),
    setString: pairsAt('setString'),
    setFile: listAt(spec, 'set').flatMap((entry) => {
      const file = textAt(entry, 'file');
      return file && !textAt(entry, 'value') ? [{ key: keyOf(entry), content: read(file) }] : [];
    }),
  };
}
