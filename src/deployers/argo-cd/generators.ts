// An ApplicationSet's generators. Each gives rows of parameters, and each row becomes an Application.
import { parseDocuments } from '../../model/yaml/documents.ts';
import { indexBy } from '../../model/collections.ts';
import { Unrendered, UserError } from '../../model/errors.ts';
import type { Notice } from '../../model/finding.ts';
import { stringifyJson } from '../../model/json-text.ts';
import {
  at,
  isEmpty,
  isEqual,
  isRecord,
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
import type { App, Site } from '../deployer.ts';
import { clustersIn, IN_CLUSTER } from './clusters.ts';
import { flattened, gitRows, normalizedName } from './git-generator.ts';
import { checkoutFor, treeOfCheckout } from './sources.ts';
import { filledIn, type Templater } from './templates.ts';

export interface Generating {
  readonly app: App;
  readonly site: Site;
  /** Where Argo CD runs. */
  readonly namespace: string;
  readonly templater: Templater;
  readonly notices: Notice[];
}

/** Only the controller can know this generator's rows. */
export class NeedsService extends Unrendered {}

const MOST_ROWS = 5000;

/** A generator's `values` are templates too. */
const withValues = (
  rows: readonly JsonObject[],
  { values }: JsonObject,
  { templater }: Generating,
): Promise<JsonObject[]> =>
  Promise.all(
    rows.map(async (row) => {
      const filled =
        isRecord(values) && !isEmpty(values) ? { values: await filledIn(values, row, templater) } : {};
      return { ...row, ...(templater.isGo ? filled : flattened(filled)) };
    }),
  );

async function listRows(list: JsonObject, { templater }: Generating): Promise<JsonObject[]> {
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

async function clusterRows(generator: JsonObject, generating: Generating): Promise<JsonObject[]> {
  const { site, namespace, templater, notices } = generating;
  const [known, selector] = [await clustersIn(namespace, site), selectorFrom(generator.selector)];
  const advice = `Argo CD's cluster Secrets in "${namespace}" are not known; --assume supplies them`;
  const isGuess = known?.length === 0 && site.deployed !== 'record';
  if (!known || (isGuess && selector.length > 0)) throw new NeedsService(`${advice}.`);
  if (isGuess)
    notices.push({ code: 'assumed-spec', message: `${advice}. Only the local cluster is planned.` });
  const selected = known.filter(({ metadata }) => selects(selector, { metadata }));
  const local =
    selector.length === 0 && !selected.some(({ server }) => server === IN_CLUSTER.server)
      ? [{ ...IN_CLUSTER, project: '' }]
      : [];
  const rows = [
    ...selected.map((cluster) => ({
      ...cluster,
      metadata: mapValues(cluster.metadata, (map) => (isEqual(map, {}) ? undefined : map)),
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
  generating: Generating,
  outer: JsonObject,
): Promise<JsonObject[]> {
  const { templater } = generating;
  const [first, second, third] = listAt(matrix, 'generators').filter(isRecord);
  if (!first || !second || third)
    throw new UserError('a matrix takes exactly two generators. Nest another matrix for more.');
  const products = (await rowsOf(first, generating, outer)).map(async (left) =>
    (await rowsOf(second, generating, { ...outer, ...left })).map((right) => {
      const clash = templater.isGo
        ? undefined
        : Object.keys(left).find((key) => key in right && !isEqual(left[key], right[key]));
      if (clash)
        throw new UserError(
          `both generators of a matrix set "${clash}", differently. Use pathParamPrefix, or rename one.`,
        );
      return mergeDeep(right, left);
    }),
  );
  return (await Promise.all(products)).flat();
}

async function mergeRows(
  merge: JsonObject,
  generating: Generating,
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
  Record<string, (spec: JsonObject, generating: Generating, outer: JsonObject) => Promise<JsonObject[]>>
> = {
  list: listRows,
  clusters: clusterRows,
  matrix: matrixRows,
  merge: mergeRows,
  async git(spec, generating) {
    const { app, site, templater } = generating;
    const checkout = await checkoutFor(textAt(spec, 'repoURL') ?? '', String(spec.revision ?? ''), app, site);
    return withValues(gitRows(spec, treeOfCheckout(checkout), templater.isGo), spec, generating);
  },
};

export const typeOfGenerator = (generator: JsonObject): string =>
  Object.keys(without(generator, 'selector'))[0] ?? '';

/** `outer` is the row of the matrix that this generator is the second of. */
export async function rowsOf(
  generator: JsonObject,
  generating: Generating,
  outer: JsonObject = {},
): Promise<JsonObject[]> {
  const type = typeOfGenerator(generator);
  const generate = Object.hasOwn(GENERATORS, type) ? GENERATORS[type] : undefined;
  if (!generate) throw new NeedsService(`its ${type} generator needs a live service.`);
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
  if (rows.length > MOST_ROWS)
    throw new UserError(
      `a generator gives more than ${count(MOST_ROWS, 'row')}, which is the limit. Split the set.`,
    );
  return selector.length > 0
    ? rows.filter((row) => selects(selector, { metadata: { labels: flattened(row) } }))
    : rows;
}
