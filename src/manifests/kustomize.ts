import { existsSync, readFileSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { groupBy } from '../model/collections.ts';
import { codeOf, UserError } from '../model/errors.ts';
import { idOf } from '../model/identity.ts';
import { type Json, listAt, textAt, textsAt } from '../model/json.ts';
import type { Manifest, Source } from '../model/object.ts';
import { type Document, parseDocuments } from './documents.ts';
import type { InputBudget } from './limits.ts';
import { parseManifests } from './load.ts';
import { manifestsOf } from './objects.ts';
import { asLocalPath, renderWith } from './renderer.ts';

const kustomizationIn = (directory: string): string | undefined =>
  ['kustomization.yaml', 'kustomization.yml', 'Kustomization']
    .map((name) => join(directory, name))
    .find((file) => existsSync(file));

const documentsIn = (file: string | undefined): Document[] =>
  file ? parseDocuments(readFileSync(file, 'utf8'), file) : [];

interface Origin {
  readonly kind: string;
  readonly name: string;
  readonly source: Source;
}

/** The objects that a kustomization draws on. What cannot be read here is kustomize's to judge. */
function originsIn(path: string, visited: Set<string>): Origin[] {
  if (visited.has(resolve(path)) || !existsSync(path)) return [];
  visited.add(resolve(path));
  const isDirectory = statSync(path).isDirectory();
  const file = isDirectory ? kustomizationIn(path) : path;
  try {
    const documents = documentsIn(file);
    if (!file || !isDirectory)
      return manifestsOf(documents, path).map(({ object, source }) => ({
        kind: object.kind,
        name: idOf(object).name,
        source,
      }));
    const settings = documents[0]?.value;
    const generated = ['ConfigMap', 'Secret'].flatMap((kind) =>
      listAt(settings, kind === 'Secret' ? 'secretGenerator' : 'configMapGenerator').map((entry) => ({
        kind,
        name: textAt(entry, 'name') ?? '',
        source: { file, line: 1 },
      })),
    );
    return [
      ...generated,
      ...['resources', 'bases', 'components']
        .flatMap((key) => textsAt(settings, key))
        .flatMap((entry) => originsIn(join(path, entry), visited)),
    ];
  } catch (error) {
    if (error instanceof UserError || codeOf(error)) return [];
    throw error;
  }
}

/** kustomize does not say where an object came from. It only adds to names, so the longest name within is taken. */
export async function renderKustomization(directory: string, budget: InputBudget): Promise<Manifest[]> {
  const kustomization = kustomizationIn(directory);
  if (!kustomization)
    throw new UserError(`${directory} has no kustomization.yaml. Pass -k a directory that has one.`);
  const text = await renderWith(
    [
      ['kustomize', 'build', asLocalPath(directory)],
      ['kubectl', 'kustomize', asLocalPath(directory)],
    ],
    directory,
    budget,
  );
  const origins = groupBy(
    originsIn(directory, new Set()).sort((a, b) => b.name.length - a.name.length),
    ({ kind }) => kind,
  );
  return parseManifests(text, `the output of kustomize for ${directory}`, budget).map(({ object }) => ({
    object,
    source: origins.get(object.kind)?.find(({ name }) => idOf(object).name.includes(name))?.source ?? {
      file: kustomization,
      line: 1,
    },
  }));
}

/** The kustomization's directory, and every local file or directory that it or its bases name. */
export function pathsBehind(directory: string, found = new Set<string>()): Set<string> {
  if (found.has(resolve(directory))) return found;
  found.add(resolve(directory));
  const file = kustomizationIn(directory);
  const mentioned = (value: Json | undefined): string[] =>
    typeof value === 'string'
      ? [value.replace(/^[^=]*=/, '')]
      : typeof value === 'object'
        ? Object.values(value ?? {}).flatMap(mentioned)
        : [];
  try {
    const [settings] = documentsIn(file);
    // What lies inside the directory is covered by the directory itself, but for the bases that it names in turn.
    for (const text of mentioned(settings?.value).filter((each) => /^[\w.][^\n\0]*$/.test(each)))
      if (text.startsWith('..') || kustomizationIn(join(directory, text)))
        pathsBehind(join(directory, text), found);
  } catch (error) {
    if (!(error instanceof UserError || codeOf(error))) throw error;
  }
  return found;
}
