import { existsSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { groupBy } from '../../model/collections.ts';
import { codeOf, UserError } from '../../model/errors.ts';
import { idOf } from '../../model/identity.ts';
import { listAt, textAt, textsAt } from '../../model/json.ts';
import type { KubeObject, Manifest, Source } from '../../model/object.ts';
import { scratchDirectory } from '../../system/cleanup.ts';
import { isRemote, kustomizationIn, localMentions, mentionsUnder, readDocuments } from './paths.ts';
import type { InputBudget } from '../../model/limits.ts';
import { parseManifests } from '../files/load.ts';
import { manifestsOf } from '../files/objects.ts';
import type { KnownText } from '../program-errors.ts';
import { asLocalPath, renderWith } from '../program.ts';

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
    const documents = file ? readDocuments(file) : [];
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

/** The paths in a message that the kustomization names, or that exist. A mistyped literal is neither. */
function pathsKnownIn(directory: string): KnownText {
  const mentions = localMentions(directory).filter(({ entry }) => !entry.includes('='));
  const files = new Map(
    mentions.flatMap(({ file, entry, path }) =>
      [entry, path].map((spelling) => [spelling, join(dirname(file), entry)] as const),
    ),
  );
  return { file: (path) => files.get(path), isCode: () => false };
}

/** git rewrites a URL once, so a user's own `insteadOf` that leads to a local mirror still works. */
function withoutFileUrls({ GIT_CONFIG_COUNT = '0' }: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const index = Number(GIT_CONFIG_COUNT);
  return {
    GIT_CONFIG_COUNT: String(index + 1),
    [`GIT_CONFIG_KEY_${index}`]: 'url.outside-the-repository://.insteadOf',
    [`GIT_CONFIG_VALUE_${index}`]: 'file://',
  };
}

export interface KustomizeOptions {
  /** A remote base cannot name a repository on this machine in turn. */
  readonly untrusted?: boolean;
  readonly flags?: readonly string[];
  readonly env?: NodeJS.ProcessEnv;
}
export async function runKustomize(
  directory: string,
  budget: InputBudget,
  { untrusted, flags = [], env }: KustomizeOptions,
): Promise<string> {
  // kustomize leaves its clones behind when it is killed.
  const scratch = scratchDirectory('kubeplan-kustomize-');
  return renderWith(
    {
      commands: [
        ['kustomize', 'build', ...flags, asLocalPath(directory)],
        ['kubectl', 'kustomize', ...flags, asLocalPath(directory)],
      ],
      what: directory,
      env: { TMPDIR: scratch.path, ...(untrusted && withoutFileUrls(process.env)), ...env },
      known: () => pathsKnownIn(directory),
    },
    budget,
  ).finally(scratch.remove);
}

/** kustomize does not say where an object came from. It only adds to names, so the longest name within is taken. */
export function originTracer(directory: string): (object: KubeObject) => Source | undefined {
  const origins = groupBy(
    originsIn(directory, new Set()).sort((a, b) => b.name.length - a.name.length),
    ({ kind }) => kind,
  );
  return (object) => origins.get(object.kind)?.find(({ name }) => idOf(object).name.includes(name))?.source;
}

export async function renderKustomization(
  directory: string,
  budget: InputBudget,
  untrusted?: boolean,
): Promise<Manifest[]> {
  const kustomization = kustomizationIn(directory);
  if (!kustomization)
    throw new UserError(`${directory} has no kustomization.yaml. Pass -k a directory that has one.`);
  const text = await runKustomize(directory, budget, { untrusted });
  const originOf = originTracer(directory);
  return parseManifests(text, `the output of kustomize for ${directory}`, budget).map(({ object }) => ({
    object,
    source: originOf(object) ?? { file: kustomization, line: 1 },
  }));
}

export function hasRemoteEntries(directory: string): boolean {
  for (const { entry } of mentionsUnder(directory)) if (isRemote(entry)) return true;
  return false;
}
