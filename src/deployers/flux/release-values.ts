// The values that helm-controller gives a chart: each of `valuesFrom` in order, and then `spec.values`.
// Follows chartutil/values.go of fluxcd/pkg, as in Flux 2.8.
import { randomBytes } from 'node:crypto';

import { lazily } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { describeId, idOf, isKind, keyOf } from '../../model/identity.ts';
import { exactInteger } from '../../model/json-text.ts';
import {
  at,
  entriesOf,
  isList,
  isRecord,
  type Json,
  type JsonObject,
  leavesIn,
  listAt,
  recordAt,
  textAt,
} from '../../model/json.ts';
import { SECRET } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { parseDocuments } from '../../model/yaml/documents.ts';
import { Variant } from '../../renderers/variants.ts';
import type { ReferencedData } from './references.ts';

type Values = Record<string, unknown>;

/** Helm's `--set` takes a word for a boolean, null or an integer. */
function typed(text: string): Json {
  const word = text.toLowerCase();
  if (word === 'true' || word === 'false') return word === 'true';
  if (word === 'null') return null;
  const isInteger = /^(?:0|[1-9]\d{0,18}|[-+]\d{1,19})$/.test(text);
  return isInteger && BigInt.asIntN(64, BigInt(text)) === BigInt(text) ? exactInteger(BigInt(text)) : text;
}

/** Where the first of `stops` stands that no backslash escapes; the text's length if there is none. */
function indexOfStop(text: string, start: number, stops: string): number {
  let index = start;
  while (index < text.length && !stops.includes(text.charAt(index))) index += text[index] === '\\' ? 2 : 1;
  return Math.min(index, text.length);
}

/**
 * What `helm --set PATH=CONTENT` sets: `{a,b}` is a list, and after a comma comes another `PATH=VALUE`. Content in quotes
 * is read as by `--set-string`. Undefined if Helm refuses it. Follows pkg/strvals/parser.go of Helm 4.2.
 */
export function assignmentsIn(path: string, content: string): [string, Json][] | undefined {
  const isQuoted = /^["']/.test(content) && content.endsWith(content.charAt(0));
  const text = isQuoted ? (/[^"'](?:.*[^"'])?/s.exec(content)?.[0] ?? '') : content;
  const assignments: [string, Json][] = [];
  let position = 0;
  const valueUpTo = (stops: string): Json => {
    const end = indexOfStop(text, position, stops);
    const word = text.slice(position, end).replace(/\\(.?)/gs, '$1');
    position = end + 1;
    return isQuoted ? word : typed(word);
  };
  for (let key = path; ;) {
    if (text[position] === '{') {
      if (indexOfStop(text, position, '}') === text.length) return undefined;
      const items: Json[] = [];
      position++;
      while (items.length === 0 || text[position - 1] !== '}') items.push(valueUpTo(',}'));
      if (text[position] === ',') position++;
      assignments.push([key, items]);
    } else assignments.push([key, valueUpTo(',')]);
    if (position >= text.length) return assignments;
    const end = indexOfStop(text, position, '=,');
    if (text[end] !== '=') return undefined;
    [key, position] = [text.slice(position, end), end + 1];
  }
}

const MOST_INDEX = 65_536;

/** Sets a path such as `a.b[0].c\.d`, in place. */
function setPath(values: Values, path: string, value: Json): void {
  const steps = [...path.matchAll(/\[(\d+)\]|((?:\\.|[^.[\\])+)/g)].map(([, index, key = '']) =>
    index === undefined ? key.replace(/\\(.)/g, '$1') : Math.min(Number(index), MOST_INDEX),
  );
  let node = values;
  for (const [depth, step] of steps.entries()) {
    const [next, existing] = [steps[depth + 1], Object.hasOwn(node, step) ? node[step] : undefined];
    const child =
      next === undefined
        ? value
        : typeof existing === 'object' && existing !== null
          ? existing
          : typeof next === 'number'
            ? []
            : {};
    Object.defineProperty(node, step, { value: child, enumerable: true, writable: true, configurable: true });
    node = child as Values;
  }
}

/** The result shares with `over` each map that `base` lacks, as the controller's does. `targetPath` depends on that. */
const merged = (base: Values, over: Values): Values =>
  Object.fromEntries(
    Object.entries({ ...base, ...over }).map(([key, value]) => {
      const under = Object.hasOwn(base, key) && Object.hasOwn(over, key) ? base[key] : undefined;
      return [key, isRecord(under) && isRecord(value) ? merged(under, value) : value];
    }),
  );

export interface ReleaseValues {
  readonly values: JsonObject;
  /** Why a whole document of values is missing from them, if one is. */
  readonly gap?: string;
}

/**
 * A Secret's values go through the variant. So do the keys that are data, such as the names in a map of users: those
 * that the chart does not know. Its own keys have to stay for the values to take effect, and are no secret.
 */
function withSecretsMarked(value: Json, variant: Variant, isKnownKey: (key: string) => boolean): Json {
  const marked = (text: string): string => variant.secret(Buffer.from(text)).toString();
  if (isList(value)) return value.map((item) => withSecretsMarked(item, variant, isKnownKey));
  if (isRecord(value))
    return Object.fromEntries(
      entriesOf(value).map(([key, item]) => [
        isKnownKey(key) ? key : marked(key),
        withSecretsMarked(item, variant, isKnownKey),
      ]),
    );
  if (typeof value === 'boolean' || value === null || marked(String(value)) === String(value)) return value;
  return typeof value === 'string' ? marked(value) : Number(value) + 1 + randomBytes(1).readUInt8();
}

/** `references` are what `spec.valuesFrom` leads to. `isChartKey` tells whether a word stands in the chart. */
export function valuesOf(
  release: KubeObject,
  references: readonly ReferencedData[],
  variant: Variant,
  isChartKey: (key: string) => boolean,
): ReleaseValues {
  const inline = structuredClone(recordAt(release, 'spec', 'values')) as Values;
  const inlineKeys = lazily(() => new Set([...leavesIn(inline as JsonObject)].flatMap(([, place]) => place)));
  let [values, gap]: [Values, string | undefined] = [{}, undefined];
  for (const [index, data] of references.entries()) {
    const [{ id }, reference] = [data, listAt(release, 'spec', 'valuesFrom')[index]];
    const [key, path, isSecretData] = [
      textAt(reference, 'valuesKey') || 'values.yaml',
      textAt(reference, 'targetPath'),
      isKind(id, SECRET),
    ];
    const text = data.entries.get(key);
    const why =
      data.why ??
      (data.standIns.has(key) && isSecretData ? `The values in ${describeId(id)} are not known.` : undefined);
    if (!why && text === undefined) {
      if (data.isOptional) continue;
      throw new UserError(
        `${describeId(idOf(release))} takes values from "${key}" of ${describeId(id)}, which does not exist. Add it, or make it optional.`,
      );
    }
    const guarded = (value: Json): Json =>
      isSecretData
        ? withSecretsMarked(value, variant, (word) => inlineKeys().has(word) || isChartKey(word))
        : value;
    if (path) {
      const content = text ?? '';
      const assignments: [string, Json][] | undefined = why
        ? [[path, variant.unknown(`${keyOf(id)} ${key} ${content}`, why, isSecretData)]]
        : at(reference, 'literal') === true
          ? [[path, content]]
          : assignmentsIn(path, content);
      if (!assignments)
        throw new UserError(
          `${describeId(idOf(release))} takes "${key}" of ${describeId(id)} for a targetPath, which Flux reads as "helm --set" does and refuses. Put a backslash before each comma, and before a "{" at its start.`,
        );
      values = merged(values, inline);
      // A path that follows a comma is a part of the value.
      for (const [place, value] of assignments)
        setPath(values, place === path ? path : String(guarded(place)), why ? value : guarded(value));
    } else if (why) gap ??= `${why} It is rendered without those values.`;
    else
      values = merged(
        values,
        structuredClone(
          recordAt(guarded(parseDocuments(text ?? '', `"${key}" of ${describeId(id)}`)[0]?.value ?? {})),
        ),
      );
  }
  return { values: merged(values, inline) as JsonObject, gap };
}
