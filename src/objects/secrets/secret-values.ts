// Where a Secret keeps its values, and how they may be spelled elsewhere.
import { unique } from '../../model/collections.ts';
import { tryParseJson } from '../../model/json-text.ts';
import { at, isList, isRecord, type Json, type JsonObject, mapValues, recordAt } from '../../model/json.ts';
import { annotationOf, type KubeObject, LAST_APPLIED } from '../../model/object.ts';

export const MASK = '***';
export const SECRET_FIELDS = ['data', 'stringData'];

/** By kind alone: a Secret with a mistyped apiVersion is no less secret. */
export const isSecret = (object: JsonObject | undefined): boolean => object?.kind === 'Secret';

/** A custom kind can be named Secret too. It is masked like one, and has none of its fields. */
export const isCoreSecret = (object: JsonObject | undefined): boolean =>
  isSecret(object) && object?.apiVersion === 'v1';

export const leavesOf = (value: Json | undefined): string[] =>
  isList(value)
    ? value.flatMap(leavesOf)
    : isRecord(value)
      ? Object.values(value).flatMap(leavesOf)
      : value === undefined || value === null
        ? []
        : [String(value)];

/** Every way in which these objects' Secret values may be written, the longest first. */
export function secretSpellings(objects: readonly (JsonObject | undefined)[]): string[] {
  const secrets = objects
    .filter(isSecret)
    .flatMap((secret) => [secret, tryParseJson(annotationOf(secret, LAST_APPLIED) ?? '')]);
  const encoded = secrets.flatMap((secret) => leavesOf(at(secret, 'data')));
  const plain = [
    ...secrets.flatMap((secret) => leavesOf(at(secret, 'stringData'))),
    ...encoded.map((value) => Buffer.from(value, 'base64').toString()),
  ];
  const spellings = plain.flatMap((value) => [
    value,
    value.trim(),
    JSON.stringify(value).slice(1, -1),
    Buffer.from(value).toString('base64'),
  ]);
  return unique([...encoded, ...spellings])
    .filter((text) => text.trim() !== '')
    .sort((a, b) => b.length - a.length);
}

/** A short value, such as "1", is taken for the secret only where it stands alone. */
export function withoutValue(text: string, value: string): string {
  if (!text.includes(value)) return text;
  if (value.length >= 4) return text.replaceAll(value, MASK);
  return text.replace(new RegExp(`(?<![\\w.-])${value.replace(/[^\w]/g, '\\$&')}(?![\\w-])`, 'g'), MASK);
}

export const mentionsSecret = (text: string, spellings: readonly string[]): boolean =>
  spellings.some((value) => (value.length >= 4 ? text.includes(value) : text === value));

/** A Secret with its stringData moved into its data, as the server stores it. */
export function withoutStringData(object: KubeObject): KubeObject {
  if (!isCoreSecret(object) || !isRecord(object.stringData)) return object;
  const encoded = mapValues(object.stringData, (value) =>
    Buffer.from(String(value ?? '')).toString('base64'),
  );
  return { ...object, stringData: undefined, data: { ...recordAt(object, 'data'), ...encoded } };
}
