// The renderer of kustomizations. It runs the user's own kustomize on a scratch copy.
import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';

import { groupBy, lazily } from '../../model/collections.ts';
import { decodeText } from '../../model/encoding.ts';
import { orUserError, UserError } from '../../model/errors.ts';
import { idOf } from '../../model/identity.ts';
import { tryParseJson } from '../../model/json-text.ts';
import { isEqual, type Json, listAt, recordAt, textAt, textsAt, without } from '../../model/json.ts';
import { InputBudget } from '../../model/limits.ts';
import type { KubeObject, Manifest, Source } from '../../model/object.ts';
import { type Files, filesTree, pathFrom, pathInTree, type Tree, writeTree } from '../../sources/tree.ts';
import { scratchDirectory } from '../../system/cleanup.ts';
import { requireProgram } from '../../system/install.ts';
import { realPath } from '../../system/repository.ts';
import { cached } from '../cache.ts';
import { oncePerDigest } from '../digest.ts';
import { parseManifests } from '../files/load.ts';
import { manifestsOf } from '../files/objects.ts';
import type { KnownText } from '../program-errors.ts';
import { renderWith, versionPrintedBy } from '../program.ts';
import { type UnavailableInput, unrendered } from '../unavailable.ts';
import { documentsIn, KUSTOMIZATION_NAMES, kustomizationFileIn } from './paths.ts';
import { withoutUnusedSchemas } from './schemas.ts';

export interface InflatedChart {
  /** Where it is named, as the user knows that. */
  readonly file: string;
  /** That of the kustomization which inflates it, in the copy. */
  readonly directory: string;
  /** As a HelmChartInflationGenerator has it. */
  readonly config: Json;
}

export interface KustomizationInput {
  readonly type: 'kustomization';
  /** By their path in the copy. */
  readonly files: Files;
  readonly directory: string;
  readonly flags: readonly string[];
  /** From a path to the one that it leads to. kustomize treats a link otherwise than a file. */
  readonly links?: ReadonlyMap<string, string>;
  /** How the user knows each path that is named, also one that does not exist. */
  readonly names: ReadonlyMap<string, string>;
  /** The files that ConfigMaps are generated from. */
  readonly configFiles?: ReadonlySet<string>;
  /** The kustomization files as they are in the repository, where the copy has edited ones. */
  readonly unedited?: readonly Buffer[];
  /** kustomize refuses these unless `withHelmCharts` has added their files. */
  readonly charts?: readonly InflatedChart[];
  /** Why a remote entry is not among the files. */
  readonly unfetched?: UnavailableInput;
}

/** A path in the copy, as the user knows it. */
export const nameIn = ({ names, directory }: KustomizationInput, path: string): string =>
  names.get(path) ?? join(names.get(directory) ?? '.', pathFrom(directory, path));

/** Every source has been made local. Should one have been missed, git and HTTP lead nowhere. */
const NO_NETWORK = {
  GIT_ALLOW_PROTOCOL: 'none',
  HTTP_PROXY: 'http://127.0.0.1:0',
  HTTPS_PROXY: 'http://127.0.0.1:0',
  NO_PROXY: '',
  no_proxy: '',
};

function writeCopy(root: string, { files, links = new Map<string, string>() }: KustomizationInput): void {
  writeTree(root, files);
  // An outer link comes first, and then stands for those below it too.
  for (const [path, target] of [...links].sort(([a], [b]) => a.length - b.length)) {
    if (existsSync(join(root, path)) || !existsSync(join(root, target))) continue;
    mkdirSync(dirname(join(root, path)), { recursive: true });
    symlinkSync(join(root, target), join(root, path));
  }
}

/** The paths in a message that the kustomization names, whole or as they are written. A mistyped literal is none. */
function textKnownIn(input: KustomizationInput, root: string): KnownText {
  const named = [...input.names];
  return {
    file: (text) =>
      text.startsWith(`${root}/`)
        ? input.names.get(text.slice(root.length + 1))
        : /[./]\w/.test(text)
          ? named.find(([path]) => `/${path}`.endsWith(`/${text.replace(/^(?:\.\.?\/)+/, '')}`))?.[1]
          : undefined,
    isCode: () => false,
    inputs: [...input.files.values()].map((content) => decodeText(content)),
  };
}

/** kustomize refuses a kustomization that has nothing in it, and Flux does not. */
function isEmptyKustomization({ files, directory }: KustomizationInput): boolean {
  const own = KUSTOMIZATION_NAMES.map((name) => files.get(posix.join(directory, name))).find(Boolean);
  return isEqual(without(recordAt(tryParseJson(own?.toString() ?? '')), 'apiVersion', 'kind'), {
    resources: [],
  });
}

const printedVersion = lazily(() =>
  versionPrintedBy(
    [
      ['kustomize', 'version'],
      ['kubectl', 'version', '--client'],
    ],
    'a kustomization',
  ),
);

/** What `kustomize build` prints. */
export const runKustomize = oncePerDigest(async (input: KustomizationInput): Promise<string> => {
  const { directory, flags, unfetched } = input;
  if (unfetched) throw unrendered(unfetched);
  if (isEmptyKustomization(input)) return '';
  if (flags.includes('--enable-helm')) await requireProgram('helm');
  const scratch = scratchDirectory('kubeplan-build-');
  const root = realPath(scratch.path);
  try {
    // An older kustomize also needs the schemas to tell which kinds have a namespace.
    const isRecent = /(?:^|Kustomize Version: )v(?:[5-9]|\d\d)\./.test(
      String(await orUserError(printedVersion())),
    );
    writeCopy(root, isRecent ? { ...input, files: withoutUnusedSchemas(input) } : input);
    const place = join(root, directory);
    return await renderWith({
      commands: [
        ['kustomize', 'build', ...flags, place],
        ['kubectl', 'kustomize', ...flags, place],
      ],
      what: nameIn(input, directory),
      env: { ...NO_NETWORK, TMPDIR: root },
      known: () => textKnownIn(input, root),
      inUsersTerms: (stderr) =>
        stderr
          .split(root)
          .reduce(
            (done, rest) =>
              done +
              rest.replace(/^(?:\/([^\s:'"]*[^\s:'".]))?/, (_, path = '.') => nameIn(input, String(path))),
          ),
    });
  } finally {
    scratch.removeInBackground();
  }
});

interface Origin {
  readonly kind: string;
  readonly name: string;
  readonly source: Source;
}

/** The objects that a kustomization draws on. What cannot be read here is for kustomize to judge. */
function originsIn(tree: Tree, written: string | undefined, visited: Set<string>): Origin[] {
  const path = written && tree.typeOf(written) && tree.realPath(written);
  if (!path || visited.has(path)) return [];
  visited.add(path);
  const file = tree.typeOf(path) === 'directory' ? kustomizationFileIn(tree, path) : path;
  try {
    const documents = file ? documentsIn(tree, file) : [];
    if (!file || file === path)
      return manifestsOf(documents, tree.show(path)).map(({ object, source }) => ({
        ...idOf(object),
        source,
      }));
    const settings = documents[0]?.value;
    const generated = ['ConfigMap', 'Secret'].flatMap((kind) =>
      listAt(settings, kind === 'Secret' ? 'secretGenerator' : 'configMapGenerator').map((entry) => ({
        kind,
        name: textAt(entry, 'name') ?? '',
        source: { file: tree.show(file), line: 1 },
      })),
    );
    const entries = ['resources', 'bases', 'components'].flatMap((key) => textsAt(settings, key));
    return [...generated, ...entries.flatMap((entry) => originsIn(tree, pathInTree(path, entry), visited))];
  } catch (error) {
    if (error instanceof UserError) return [];
    throw error;
  }
}

/** kustomize does not say where an object came from. It only adds to names, so the longest name within is taken. */
export function originTracer(origins: readonly Origin[]): (object: KubeObject) => Source | undefined {
  const byKind = groupBy(
    origins.toSorted((a, b) => b.name.length - a.name.length),
    ({ kind }) => kind,
  );
  return (object) => byKind.get(object.kind)?.find(({ name }) => idOf(object).name.includes(name))?.source;
}

export interface BuiltObject {
  /** As kustomize printed it. Flux substitutes variables in this text. */
  readonly text: string;
  readonly manifest: Manifest;
}

async function build(input: KustomizationInput): Promise<BuiltObject[]> {
  const { files, links, directory } = input;
  const output = await runKustomize(input);
  const tree = filesTree(files, (path) => nameIn(input, path), links);
  const sourceOf = originTracer(originsIn(tree, directory, new Set()));
  const fallback = { file: tree.show(kustomizationFileIn(tree, directory) ?? directory), line: 1 };
  const budget = new InputBudget();
  return output
    .split(/^---\n/m)
    .flatMap((text) =>
      parseManifests(text, `the output of kustomize for ${tree.show(directory)}`, budget).map(
        ({ object }) => ({ text, manifest: { object, source: sourceOf(object) ?? fallback } }),
      ),
    );
}

export const buildKustomization = cached<KustomizationInput, BuiltObject>({
  version: printedVersion,
  render: build,
  objectOf: ({ manifest }) => manifest.object,
  // A chart that kustomize inflates may make up values, and depends on helm's version too.
  isRepeatable: ({ charts = [] }) => charts.length === 0,
});
