// The annotation apply-time-mutation: a field that takes its value from another object.
import yaml from 'js-yaml';
import { isPathSegment } from '../../cluster/paths.ts';
import { unique } from '../../model/collections.ts';
import { keyOf, type ObjectId, splitApiVersion } from '../../model/identity.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { isList, type Json, setAt, type Step, stepsIn, textAt, valueAt } from '../../model/json.ts';
import { annotationOf, type KubeObject, MUTATION } from '../../model/object.ts';
import { isCoreSecret } from '../../objects/secrets/secret-values.ts';

export interface Mutation {
  /** A missing namespace is the target's, which a cluster-scoped source then ignores. */
  readonly source: ObjectId;
  readonly sourcePath: string;
  readonly targetPath: string;
  /** The part of the target string to replace. Without it, the whole value. */
  readonly token?: string;
}

/** Undefined if the annotation cannot be read. */
export function mutationsOf(object: KubeObject | undefined): Mutation[] | undefined {
  const text = annotationOf(object, MUTATION);
  if (text === undefined) return [];
  let written: unknown;
  try {
    written = yaml.load(text, { schema: yaml.FAILSAFE_SCHEMA }) ?? [];
  } catch {
    return undefined;
  }
  const mutations = (isList(written) ? written : [null]).map((entry) => {
    const [group, apiVersion = '', kind = '', namespace, name = ''] = [
      'group',
      'apiVersion',
      'kind',
      'namespace',
      'name',
    ].map((key) => textAt(entry, 'sourceRef', key));
    const [sourcePath = '', targetPath = '', token] = ['sourcePath', 'targetPath', 'token'].map((key) =>
      textAt(entry, key),
    );
    const source = {
      group: group || splitApiVersion(apiVersion).group,
      kind,
      name,
      namespace: namespace || (object?.metadata.namespace ?? ''),
    };
    return { source, sourcePath, targetPath, token: token || undefined };
  });
  const isWhole = ({ source, sourcePath, targetPath }: Mutation): boolean =>
    Boolean(source.kind && source.name && sourcePath && targetPath) &&
    [source.name, source.namespace].every(isPathSegment);
  return mutations.every(isWhole) ? mutations : undefined;
}

/** Both keys that a source can have, as its scope is not known here. */
export const keysOfSource = ({ source }: Mutation): string[] =>
  unique([keyOf(source), keyOf({ ...source, namespace: '' })]);

export const sourceKeysOf = (object: KubeObject | undefined): string[] =>
  (mutationsOf(object) ?? []).flatMap(keysOfSource);

/** The places that a JSONPath selects; none if it is malformed. */
export type Locate = (object: KubeObject | undefined, path: string) => Step[][];

export async function loadJsonPath(): Promise<Locate> {
  const { JSONPath } = await import('jsonpath-plus');
  return (object, path) => {
    try {
      const pointers = JSONPath<string[] | undefined>({
        path,
        json: object ?? {},
        resultType: 'pointer',
        eval: 'safe',
      });
      return (pointers ?? []).map((pointer) => stepsIn(object, pointer));
    } catch {
      return [];
    }
  };
}

/** What is written to a Secret's stringData is stored in its data. */
export const storedPath = (object: KubeObject | undefined, path: string): string =>
  isCoreSecret(object) ? path.replace('stringData', 'data') : path;

export const onlyPlace = ([place, ...more]: readonly Step[][]): Step[] | undefined =>
  more.length === 0 ? place : undefined;

/** Undefined unless the path selects exactly one value. */
export function onlyValue(locate: Locate, object: KubeObject | undefined, path: string): Json | undefined {
  const place = onlyPlace(locate(object, path));
  return place && valueAt(object, place);
}

export function substituted(
  object: KubeObject,
  place: readonly Step[],
  { token }: Mutation,
  value: Json,
): KubeObject {
  const text = typeof value === 'string' ? value : stringifyJson(value);
  return setAt(object, place, token ? String(valueAt(object, place)).replaceAll(token, () => text) : value);
}
