// An ApplicationSet's generators. Each gives rows of parameters, and each row becomes an Application.
// Follows applicationset/generators of Argo CD 3.4.3.
import { indexBy } from '../../model/collections.ts';
import { Unrendered, UserError } from '../../model/errors.ts';
import { stringifyJson } from '../../model/json-text.ts';
import {
  at,
  isEmpty,
  isEqual,
  isRecord,
  type Json,
  type JsonObject,
  listAt,
  mapValues,
  mergeDeep,
  recordAt,
  textAt,
  textsAt,
  without,
} from '../../model/json.ts';
import { selectorFrom, selects } from '../../model/selector.ts';
import { count, enumerate } from '../../model/words.ts';
import { parseDocuments } from '../../model/yaml/documents.ts';
import { fromTop } from '../../sources/tree.ts';
import type { App, ResolveContext } from '../deployer.ts';
import { clustersIn, IN_CLUSTER } from './clusters.ts';
import { flattened, gitRows, normalizedName } from './git-generator.ts';
import { ARGO_PREFIX } from './kinds.ts';
import { checkoutFor } from './sources.ts';
import { filledIn, type Templater } from './templates.ts';

export interface GeneratorContext {
  readonly app: App;
  readonly context: ResolveContext;
  /** Where Argo CD runs. */
  readonly namespace: string;
  readonly templater: Templater;
  /** The controller reads the patterns of a git generator's `files` as a shell does, and not as git does. */
  readonly hasNewGlobbing: boolean;
  /** Gets the files that rows are read from. */
  readonly consulted: Buffer[];
}

/** Only the controller can know this generator's rows. */
const needsService = (message: string): Unrendered => new Unrendered(message, { code: 'unknown-values' });

const MOST_ROWS = 5000;

function refuseTooMany(rows: number): void {
  if (rows > MOST_ROWS)
    throw new UserError(
      `a generator gives more than ${count(MOST_ROWS, 'row')}, which is the limit. Split the set.`,
    );
}

/** So many rows of a matrix's first generator are expanded together, so that one run of Helm fills in their templates. */
const ROWS_AT_ONCE = 64;

/** A generator's `values` are templates too. */
const withValues = (
  rows: readonly JsonObject[],
  { values }: JsonObject,
  { templater }: GeneratorContext,
): Promise<JsonObject[]> =>
  Promise.all(
    rows.map(async (row) => {
      const filled =
        isRecord(values) && !isEmpty(values) ? { values: await filledIn(values, row, templater) } : {};
      return { ...row, ...(templater.isGo ? filled : flattened(filled)) };
    }),
  );

async function listRows(list: JsonObject, { templater }: GeneratorContext): Promise<JsonObject[]> {
  const elements = listAt(list, 'elements').filter(isRecord);
  const isText = (element: JsonObject): boolean =>
    [...Object.values(without(element, 'values')), ...Object.values(recordAt(element, 'values'))].every(
      (value) => typeof value === 'string',
    );
  if (!templater.isGo && !elements.every(isText))
    throw new UserError('a list element has a value that is no string. Quote it, or set goTemplate: true.');
  const more = listAt(parseDocuments(textAt(list, 'elementsYaml') ?? '', 'elementsYaml')[0]?.value).filter(
    isRecord,
  );
  return [...(templater.isGo ? elements : elements.map(flattened)), ...more];
}

async function clusterRows(generator: JsonObject, generating: GeneratorContext): Promise<JsonObject[]> {
  const { context, namespace, templater } = generating;
  const [known, selector] = [await clustersIn(namespace, context), selectorFrom(generator.selector)];
  // Cluster Secrets are seldom in git. So only a live cluster can tell that there are none.
  if (!known || (known.length === 0 && context.deployed !== 'record'))
    throw needsService(
      `its cluster generator has no clusters to go by. Name them in a file for --assume, or for "assume" in the config: for each cluster a Secret in "${namespace}" with the label ${ARGO_PREFIX}secret-type: cluster, the cluster's own labels, and "name" and "server" in stringData. It needs no credentials.`,
    );
  const selected = known.filter(({ metadata }) => selects(selector, { metadata }));
  const local =
    selector.length === 0 && !selected.some(({ server }) => server === IN_CLUSTER.server)
      ? [{ ...IN_CLUSTER, project: '' }]
      : [];
  const rows = [
    ...selected.map(({ name, server, project, metadata }) => ({
      name,
      server,
      project,
      metadata: mapValues(metadata, (map) => (isEqual(map, {}) ? undefined : map)),
    })),
    ...local,
  ]
    .map((cluster) => ({ ...cluster, nameNormalized: normalizedName(cluster.name) }))
    .map((row) => (templater.isGo ? row : flattened(row)));
  const all = await withValues(rows, generator, generating);
  return generator.flatList === true ? [{ clusters: all }] : all;
}

/** The second generator is a template for each row of the first. Its `values` wait for its own rows. */
async function matrixRows(
  matrix: JsonObject,
  generating: GeneratorContext,
  outer: JsonObject,
): Promise<JsonObject[]> {
  const { templater } = generating;
  const [first, second, third] = listAt(matrix, 'generators').filter(isRecord);
  if (!first || !second || third)
    throw new UserError('a matrix takes exactly two generators. Nest another matrix for more.');
  const joined = (left: JsonObject, right: JsonObject): JsonObject => {
    const clash = templater.isGo
      ? undefined
      : Object.keys(left).find((key) => key in right && !isEqual(left[key], right[key]));
    if (clash)
      throw new UserError(
        `both generators of a matrix set "${clash}", differently. Use pathParamPrefix, or rename one.`,
      );
    return mergeDeep(right, left);
  };
  const [lefts, rows]: [JsonObject[], JsonObject[]] = [await rowsOf(first, generating, outer), []];
  // The first row goes alone, and later batches are sized by what it gave. So a huge product is refused before it is built.
  for (
    let start = 0, size = 1;
    start < lefts.length;
    start += size, size = Math.min(ROWS_AT_ONCE, Math.ceil(MOST_ROWS / (rows.length / start + 1)))
  ) {
    const batch = lefts.slice(start, start + size);
    const rights = await Promise.all(batch.map((left) => rowsOf(second, generating, { ...outer, ...left })));
    refuseTooMany(rights.reduce((sum, { length }) => sum + length, rows.length));
    rows.push(...batch.flatMap((left, index) => (rights[index] ?? []).map((right) => joined(left, right))));
  }
  return rows;
}

async function mergeRows(
  merge: JsonObject,
  generating: GeneratorContext,
  outer: JsonObject,
): Promise<JsonObject[]> {
  const keys = textsAt(merge, 'mergeKeys');
  const lists = await Promise.all(
    listAt(merge, 'generators')
      .filter(isRecord)
      .map((generator) => rowsOf(generator, generating, outer)),
  );
  if (keys.length === 0 || lists.length < 2)
    throw new UserError('a merge takes mergeKeys and at least two generators. Add them.');
  const [base = new Map<string, JsonObject>(), ...later] = lists.map((rows) => {
    const byKey = indexBy(rows, (row) => stringifyJson(keys.map((key) => at(row, key) ?? null)));
    if (byKey.size < rows.length)
      throw new UserError(
        `two rows of one generator in a merge have the same ${enumerate(keys)}. Make them differ.`,
      );
    return byKey;
  });
  return [...base].map(([key, row]) =>
    later.reduce((merged, rows) => mergeDeep(merged, rows.get(key) ?? {}), row),
  );
}

const GENERATORS: Readonly<
  Record<string, (spec: JsonObject, generating: GeneratorContext, outer: JsonObject) => Promise<JsonObject[]>>
> = {
  list: listRows,
  clusters: clusterRows,
  matrix: matrixRows,
  merge: mergeRows,
  async git(spec, generating) {
    const { app, context, templater, hasNewGlobbing } = generating;
    const checkout = await checkoutFor(
      textAt(spec, 'repoURL') ?? '',
      String(spec.revision ?? ''),
      app,
      context.sources,
    );
    const { rows, files } = gitRows(spec, checkout.files, { isGo: templater.isGo, hasNewGlobbing });
    generating.consulted.push(...files);
    return withValues(rows, spec, generating);
  },
};

/** The git generators at any depth, each with the directories that its patterns start from. */
export const gitGeneratorsIn = (
  generators: readonly Json[],
): { url: string; revision: string; directories: string[] }[] =>
  generators.flatMap((generator) => {
    const git = at(generator, 'git');
    if (!git)
      return ['matrix', 'merge'].flatMap((type) => gitGeneratorsIn(listAt(generator, type, 'generators')));
    const patterns = ['directories', 'files']
      .flatMap((key) => listAt(git, key))
      .map((each) => textAt(each, 'path') ?? '');
    const directories = patterns.map((pattern) => fromTop(pattern.replace(/[^/]*[*?[{].*/s, '')));
    return [{ url: textAt(git, 'repoURL') ?? '', revision: String(at(git, 'revision') ?? ''), directories }];
  });

export const typeOfGenerator = (generator: JsonObject): string =>
  Object.keys(without(generator, 'selector'))[0] ?? '';

/** `outer` is the row of the matrix that this generator is the second of. */
export async function rowsOf(
  generator: JsonObject,
  generating: GeneratorContext,
  outer: JsonObject = {},
): Promise<JsonObject[]> {
  const type = typeOfGenerator(generator);
  const generate = Object.hasOwn(GENERATORS, type) ? GENERATORS[type] : undefined;
  if (!generate) throw needsService(`its ${type} generator needs a live service.`);
  const written = recordAt(generator, type);
  const later = { values: written.values, generators: written.generators };
  const spec = isEmpty(outer)
    ? written
    : {
        ...recordAt(await filledIn(without(written, 'values', 'generators'), outer, generating.templater)),
        ...later,
      };
  const selector = selectorFrom(generator.selector);
  const rows = await generate(spec, generating, outer);
  refuseTooMany(rows.length);
  return selector.length > 0
    ? rows.filter((row) => selects(selector, { metadata: { labels: flattened(row) } }))
    : rows;
}
