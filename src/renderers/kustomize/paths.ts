// The files and directories that a kustomization names. kustomize has no flag that lists what it reads.
// Follows api/types/kustomization.go of kustomize 5.8.
import { groupBy, oncePer } from '../../model/collections.ts';
import { entriesOf, isList, isRecord, type Json, type JsonObject, mapValues } from '../../model/json.ts';
import { shorten } from '../../model/words.ts';
import { type Document, documentsOf } from '../../model/yaml/documents.ts';
import { pathOfEntry, type Tree } from '../../sources/tree.ts';

export const KUSTOMIZATION_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

/** A path or URL in a kustomization, or in the config of one of its plugins. */
export interface Mention {
  /** Where it is written. */
  readonly file: string;
  readonly entry: string;
  /** A `base` may be a directory or a git URL; a `plugin` is a config that names files in turn. */
  readonly role: 'base' | 'plugin' | 'file';
  /** A ConfigMap is generated from it. */
  readonly isConfig?: boolean;
}

/** The fields that name files, in lower case. Lists on the way are looked into. */
const FILE_FIELDS = [
  'crds',
  'configurations',
  'openapi.path',
  'patches.path',
  'patchesjson6902.path',
  'patchesstrategicmerge',
  'replacements.path',
  'helmglobals.charthome',
  'helmglobals.confighome',
  'helmcharts.valuesfile',
  'helmcharts.additionalvaluesfiles',
  'helmchartinflationgenerator.charthome',
  'helmchartinflationgenerator.values',
];
const PLUGIN_FILE_FIELDS = [
  'path',
  'paths',
  'targetfilepath',
  'replacements.path',
  'charthome',
  'valuesfile',
  'additionalvaluesfiles',
];

const byFoldedKey = oncePer((record: JsonObject) =>
  groupBy(entriesOf(record), ([key]) => key.normalize('NFKC').toLowerCase()),
);

/** kustomize reads keys as Go's JSON decoder does: in any case, and with Unicode's folding. */
export function valuesAt(value: Json | undefined, field: string): Json[] {
  if (isList(value)) return value.flatMap((item) => valuesAt(item, field));
  if (field === '') return value === undefined || value === null ? [] : [value];
  const [wanted = '', ...rest] = field.split('.');
  return (
    (isRecord(value) &&
      byFoldedKey(value)
        .get(wanted)
        ?.flatMap(([, item]) => valuesAt(item, rest.join('.')))) ||
    []
  );
}

const entriesAt = (value: Json, fields: readonly string[]): string[] =>
  fields
    .flatMap((field) => valuesAt(value, field))
    .flatMap((entry) => (isRecord(entry) ? [] : [String(entry)]));

/** A generator's file is `PATH` or `KEY=PATH`. */
const generatorFiles = (generator: Json): string[] => [
  ...entriesAt(generator, ['files']).map((entry) => entry.replace(/^[^=]*=/, '')),
  ...entriesAt(generator, ['envs', 'env']),
];

const mention =
  (file: string, role: Mention['role']) =>
  (entry: string): Mention => ({ file, entry, role });

export const isRemote = (entry: string): boolean =>
  /^(?:git::|[a-z][a-z\d+.-]*:\/\/|github\.com[/:]|[\w.-]+@[^/\s]+[:/])/i.test(entry);

/** The files that built-in plugins' configs name. `by` is the entry that brought the configs. */
export function mentionsInPlugins(configs: readonly Json[], by: Mention): Mention[] {
  return configs.flatMap((config) => [
    ...[...entriesAt(config, PLUGIN_FILE_FIELDS), ...generatorFiles(config)].map(mention(by.file, 'file')),
    ...mentionsInPlugins(valuesAt(config, 'items'), by),
  ]);
}

export function mentionsInKustomization(documents: readonly Document[], file: string): Mention[] {
  return documents.flatMap(({ value }) => [
    ...entriesAt(value, ['resources', 'bases', 'components']).map(mention(file, 'base')),
    ...entriesAt(value, ['generators', 'transformers', 'validators']).map(mention(file, 'plugin')),
    ...[...entriesAt(value, FILE_FIELDS), ...valuesAt(value, 'secretgenerator').flatMap(generatorFiles)].map(
      mention(file, 'file'),
    ),
    ...valuesAt(value, 'configmapgenerator')
      .flatMap(generatorFiles)
      .map(mention(file, 'file'))
      .map((found) => ({ ...found, isConfig: true })),
  ]);
}

/** The configs of the HelmChartInflationGenerators among plugins' configs. */
export const chartsInPlugins = (configs: readonly Json[]): Json[] =>
  configs.flatMap((config) => [
    ...(valuesAt(config, 'kind').includes('HelmChartInflationGenerator') ? [config] : []),
    ...chartsInPlugins(valuesAt(config, 'items')),
  ]);

/** The names that the older field `helmChartInflationGenerator` has for a generator's fields. */
const OLDER_NAMES = {
  name: 'chartname',
  version: 'chartversion',
  repo: 'chartrepourl',
  releaseName: 'releasename',
};

/** The generator's config that kustomize makes of each chart in a kustomization's own fields. */
export function chartsInKustomization(kustomization: Json | undefined): Json[] {
  const older = valuesAt(kustomization, 'helmchartinflationgenerator');
  const globals = {
    chartHome: [...valuesAt(older, 'charthome'), ...valuesAt(kustomization, 'helmglobals.charthome')],
    configHome: [...valuesAt(older, 'helmhome'), ...valuesAt(kustomization, 'helmglobals.confighome')],
  };
  return [
    ...valuesAt(kustomization, 'helmcharts'),
    ...older.map((chart) => mapValues(OLDER_NAMES, (field) => valuesAt(chart, String(field)))),
  ].map((chart) => ({
    ...mapValues(OLDER_NAMES, (_, field) => valuesAt(chart, field.toLowerCase())),
    ...globals,
  }));
}

export const describeMention = ({ file, entry }: Pick<Mention, 'file' | 'entry'>): string =>
  `${file}: the path "${shorten(entry.replace(/\/\/[^/]*@/, '//'), 200)}"`;

export const kustomizationFileIn = (tree: Tree, directory: string): string | undefined =>
  KUSTOMIZATION_NAMES.map((name) => pathOfEntry(directory, name)).find(
    (path) => tree.typeOf(path) === 'file',
  );

export const documentsIn = (tree: Tree, path: string): Document[] =>
  documentsOf(tree.read(path), tree.show(path));
