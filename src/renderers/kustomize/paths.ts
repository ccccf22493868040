// The files and directories that a kustomization names. kustomize has no flag that confines it to a directory tree, or
// that lists what it reads, so its files are scanned before it runs.

import { existsSync, readFileSync, type Stats, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { decodeText } from '../../model/encoding.ts';
import { fileError, UserError } from '../../model/errors.ts';
import { entriesOf, isList, isRecord, type Json, recordAt } from '../../model/json.ts';
import { realPath } from '../../system/repository.ts';
import { type Document, parseDocuments } from '../../model/yaml/documents.ts';

export const KUSTOMIZATION_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

export const kustomizationIn = (directory: string): string | undefined =>
  KUSTOMIZATION_NAMES.map((name) => join(directory, name)).find((file) => existsSync(file));

/** A path or URL in a kustomization, or in the config of one of its plugins. */
export interface Mention {
  /** Where it is written. */
  readonly file: string;
  readonly entry: string;
  /** The directory that it is relative to, with links resolved. */
  readonly directory: string;
  /** What it is as a local path. */
  readonly path: string;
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

/** kustomize reads keys as Go's JSON decoder does: in any case, and with Unicode's folding. */
export function valuesAt(value: Json | undefined, field: string): Json[] {
  if (isList(value)) return value.flatMap((item) => valuesAt(item, field));
  if (field === '') return value === undefined || value === null ? [] : [value];
  const [wanted, ...rest] = field.split('.');
  return entriesOf(recordAt(value))
    .filter(([key]) => key.normalize('NFKC').toLowerCase() === wanted)
    .flatMap(([, item]) => valuesAt(item, rest.join('.')));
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
  (file: string, directory: string, role: Mention['role']) =>
  (entry: string): Mention => ({ file, entry, directory, role, path: resolve(directory, entry) });

export const isRemote = (entry: string): boolean =>
  /^(?:git::|[a-z][a-z\d+.-]*:\/\/|github\.com[/:]|[\w.-]+@[^/\s]+[:/])/i.test(entry);

export function readDocuments(file: string): Document[] {
  try {
    return parseDocuments(decodeText(readFileSync(file)), file);
  } catch (error) {
    throw error instanceof UserError ? error : fileError('read', file, error);
  }
}

/** The files that built-in plugins' configs name. `by` is the entry that brought the configs. */
export function mentionsInPlugins(configs: readonly Json[], by: Mention): Mention[] {
  return configs.flatMap((config) => [
    ...[...entriesAt(config, PLUGIN_FILE_FIELDS), ...generatorFiles(config)].map(
      mention(by.file, by.directory, 'file'),
    ),
    ...mentionsInPlugins(valuesAt(config, 'items'), by),
  ]);
}

export function mentionsInKustomization(
  documents: readonly Document[],
  file: string,
  directory: string,
): Mention[] {
  return documents.flatMap(({ value }) => [
    ...entriesAt(value, ['resources', 'bases', 'components']).map(mention(file, directory, 'base')),
    ...entriesAt(value, ['generators', 'transformers', 'validators']).map(mention(file, directory, 'plugin')),
    ...[...entriesAt(value, FILE_FIELDS), ...valuesAt(value, 'secretgenerator').flatMap(generatorFiles)].map(
      mention(file, directory, 'file'),
    ),
    ...valuesAt(value, 'configmapgenerator')
      .flatMap(generatorFiles)
      .map(mention(file, directory, 'file'))
      .map((found) => ({ ...found, isConfig: true })),
  ]);
}

const statOf = (path: string): Stats | undefined => (existsSync(path) ? statSync(path) : undefined);

/**
 * All that the kustomization in `start` names, at any depth, its own file first. Each is yielded before it is read, so
 * a caller that throws stops the scan from following it. The configs that a `plugin` directory builds are not scanned.
 */
export function* mentionsUnder(start: string, visited = new Set<string>()): Generator<Mention> {
  const directory = realPath(start);
  if (visited.has(directory)) return;
  visited.add(directory);
  for (const name of KUSTOMIZATION_NAMES.filter((each) => existsSync(join(directory, each)))) {
    const file = join(start, name);
    yield mention(file, directory, 'file')(name);
    for (const found of mentionsInKustomization(readDocuments(file), file, directory)) {
      yield found;
      const stats = found.role === 'file' ? undefined : statOf(found.path);
      if (stats?.isDirectory())
        yield* mentionsUnder(
          realPath(start) === resolve(start) ? join(start, found.entry) : found.path,
          visited,
        );
      else if (found.role === 'plugin' && (stats || /:\s|\{/.test(found.entry))) {
        const inline = /:\s|\{/.test(found.entry) ? parseDocuments(found.entry, file) : [];
        const configs = [...inline, ...(stats ? readDocuments(found.path) : [])];
        yield* mentionsInPlugins(
          configs.map(({ value }) => value),
          found,
        );
      }
    }
  }
}

/** The local files and directories that a kustomization names, as far as it can be read. */
export function localMentions(directory: string): Mention[] {
  const found: Mention[] = [];
  try {
    for (const each of mentionsUnder(directory))
      if (!isRemote(each.entry) && !/[\n\0]/.test(each.entry)) found.push(each);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
  }
  return found;
}
