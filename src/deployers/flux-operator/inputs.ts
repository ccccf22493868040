// The rows that a ResourceSet's templates are filled in with.
// Written from the documented behaviour of the ResourceSet and ResourceSetInputProvider APIs, as of flux-operator 0.58.
import { indexBy } from '../../model/collections.ts';
import { Unrendered, UserError } from '../../model/errors.ts';
import { compareText, describeId, idOf, keyOf, named } from '../../model/identity.ts';
import { at, isEqual, type Json, type JsonObject, listAt, recordAt, textAt } from '../../model/json.ts';
import { foundValue } from '../../model/lookup.ts';
import { conditionOf, type KubeObject, type Manifest } from '../../model/object.ts';
import { selectorFrom, selects } from '../../model/selector.ts';
import { count } from '../../model/words.ts';
import type { ResolveContext } from '../deployer.ts';
import { kustomizationThatOwns, pruneMarkOf } from '../flux/rules.ts';
import { INPUT_PROVIDER } from './kinds.ts';

/** The set itself, or a ResourceSetInputProvider. */
export interface Provider {
  readonly object: KubeObject;
  readonly rows: readonly Json[];
}

const MOST_ROWS = 10_000;

export function adler32(text: string): string {
  let [low, high] = [1, 0];
  for (const byte of Buffer.from(text)) {
    low = (low + byte) % 65_521;
    high = (high + low) % 65_521;
  }
  return String(high * 65_536 + low);
}

/** The provider's name as a template can spell it. */
const keyFor = ({ object }: Provider): string =>
  idOf(object)
    .name.toLowerCase()
    .split(/[\s\p{P}]/u)
    .map((part) => part.replace(/[^a-z\d]/g, ''))
    .filter(Boolean)
    .join('_');

function rowsOf({ object, rows }: Provider): JsonObject[] {
  const { name, namespace } = idOf(object);
  const provider = { apiVersion: object.apiVersion, kind: object.kind, name, namespace };
  return rows.map((row) => ({ ...recordAt(row), provider }));
}

function productOf(providers: readonly Provider[]): JsonObject[] {
  if (providers.reduce((size, { rows }) => size * rows.length, 1) > MOST_ROWS)
    throw new UserError(
      `Permute gives more than ${count(MOST_ROWS, 'row')}, which is the operator's limit. Split the set.`,
    );
  if (providers.length === 0 || providers.some(({ rows }) => rows.length === 0)) return [];
  return providers
    .reduce<{ row: JsonObject; places: string[] }[]>(
      (product, provider) => {
        const [key, rows] = [keyFor(provider), rowsOf(provider)];
        return product.flatMap(({ row, places }) =>
          rows.map((own, index) => ({ row: { ...row, [key]: own }, places: [...places, `${key}=${index}`] })),
        );
      },
      [{ row: {}, places: [] }],
    )
    .map(({ row, places }) => ({ ...row, id: adler32(places.join('/')) }));
}

/** `others` are the providers of `spec.inputsFrom`. */
export function combinedRows(set: KubeObject, others: readonly Provider[]): JsonObject[] {
  const providers = [{ object: set, rows: listAt(set, 'spec', 'inputs') }, ...others];
  const strategy = recordAt(set, 'spec', 'inputStrategy');
  if (strategy.name !== 'Permute') return providers.flatMap(rowsOf);
  return productOf(
    providers.filter(({ rows }) => rows.length > 0 || strategy.includeEmptyProviders === true),
  );
}

/** A provider that only the cluster has goes with this change if the set's own Kustomization deployed it, and prunes. */
async function isLeaving(provider: KubeObject, set: KubeObject, context: ResolveContext): Promise<boolean> {
  if (!provider.metadata.uid || set.metadata.uid) return false;
  const [owner, ownerOfSet] = [provider, foundValue(await context.live.get(idOf(set)))].map(
    kustomizationThatOwns,
  );
  if (!owner || !isEqual({ ...owner }, { ...ownerOfSet }) || pruneMarkOf(provider)) return false;
  return at(foundValue(await context.find(owner))?.object, 'spec', 'prune') === true;
}

async function providersNamedBy(entry: Json, set: KubeObject, context: ResolveContext): Promise<Manifest[]> {
  const [{ namespace }, name] = [idOf(set), textAt(entry, 'name')];
  const id = named(INPUT_PROVIDER, namespace, name ?? '');
  const found = await (name ? context.find(id) : context.list(INPUT_PROVIDER, namespace));
  if (found.state === 'unknown')
    throw new Unrendered(
      `${name ? describeId(id) : `which providers ${namespace} has`} is not known (${found.why}). --assume supplies it.`,
      { code: 'unknown-values' },
    );
  const selector = selectorFrom(at(entry, 'selector'));
  const chosen = [found.state === 'found' ? found.value : []]
    .flat()
    .filter(({ object }) => name || selects(selector, object));
  const leaves = await Promise.all(chosen.map(({ object }) => isLeaving(object, set, context)));
  const staying = chosen.filter((_, index) => !leaves[index]);
  if (name && staying.length === 0)
    throw new UserError(
      `it takes inputs from ${describeId(id)}, which does not exist. Add it, or fix inputsFrom.`,
    );
  return staying;
}

/** What decides a provider's rows. The API server fills in a limit of 100. */
const questionOf = (provider: KubeObject): Json => [
  ...['type', 'url', 'skip', 'defaultValues', 'selectors'].map((key) => at(provider, 'spec', key) ?? null),
  { limit: 100, ...recordAt(provider, 'spec', 'filter') },
];

async function exportedBy(manifest: Manifest, context: ResolveContext): Promise<Provider> {
  const [object, id] = [context.variant.read(manifest), idOf(manifest.object)];
  const [live, type] = [foundValue(await context.live.get(id)), textAt(object, 'spec', 'type')];
  if (type === 'Static') {
    const why = `The id of ${describeId(id)} is made from its UID, which is not known.`;
    const uid = live?.metadata.uid ?? context.variant.unknown(keyOf(id), why, false);
    return { object, rows: [{ ...recordAt(object, 'spec', 'defaultValues'), id: adler32(uid) }] };
  }
  const isCurrent = live && isEqual(questionOf(live), questionOf(manifest.object));
  // A provider that has found nothing has no `exportedInputs`.
  const answered = [isCurrent ? live : undefined, context.assumed(id)?.object].find(
    (each) => at(each, 'status', 'exportedInputs') ?? at(conditionOf(each, 'Ready'), 'status') === 'True',
  );
  if (answered) return { object, rows: listAt(answered, 'status', 'exportedInputs') };
  throw new Unrendered(
    `${describeId(id)} (${type}) asks a live service for its inputs. Give --assume that object with its status.exportedInputs.`,
    { code: 'unknown-values' },
  );
}

export async function findRows(set: KubeObject, context: ResolveContext): Promise<JsonObject[]> {
  const entries = listAt(set, 'spec', 'inputsFrom');
  const found = (await Promise.all(entries.map((entry) => providersNamedBy(entry, set, context)))).flat();
  // No rows would prune everything, and a sandbox cannot tell that the cluster has no provider either.
  const isSandbox = context.deployed === 'yes' || context.deployed === 'no';
  if (isSandbox && entries.length > 0 && found.length + listAt(set, 'spec', 'inputs').length === 0)
    throw new Unrendered(
      'its inputsFrom selects no provider of the repository, and the cluster may have some. --assume supplies them.',
      { code: 'unknown-values' },
    );
  const sorted = [...indexBy(found, ({ object }) => idOf(object).name)].sort(([a], [b]) => compareText(a, b));
  return combinedRows(set, await Promise.all(sorted.map(([, manifest]) => exportedBy(manifest, context))));
}
