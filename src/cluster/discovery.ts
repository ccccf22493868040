import { type Resource, splitApiVersion } from '../model/identity.ts';
import { isList, type Json, type JsonObject, listAt, textAt, textsAt } from '../model/json.ts';
import { groupPath } from './paths.ts';
import type { Reader } from './reader.ts';
import { required } from './required.ts';

export interface ServedResource extends Resource {
  readonly verbs: readonly string[];
  /** Singular and short names. */
  readonly aliases: readonly string[];
  /** Names for sets of kinds, such as `all`. */
  readonly categories: readonly string[];
}

export interface GroupVersion {
  readonly group: string;
  readonly version: string;
  readonly resources: readonly ServedResource[];
  /** Why this version's kinds are not known, if it is registered but does not answer. */
  readonly unavailable?: string;
}

const AGGREGATED = ['v2', 'v2beta1']
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .join();
export const FIRST_CONTACT_MS = 8000;

function toResource(group: string, version: string, entry: Json): ServedResource {
  return {
    group,
    version,
    kind: textAt(entry, 'responseKind', 'kind') ?? textAt(entry, 'kind') ?? '',
    plural: textAt(entry, 'resource') ?? textAt(entry, 'name') ?? '',
    namespaced: textAt(entry, 'scope') === 'Namespaced' || (entry as JsonObject).namespaced === true,
    verbs: textsAt(entry, 'verbs'),
    aliases: [
      textAt(entry, 'singularResource') ?? textAt(entry, 'singularName') ?? '',
      ...textsAt(entry, 'shortNames'),
    ],
    categories: textsAt(entry, 'categories'),
  };
}

/** One version's own discovery document; undefined if the server does not have that version. */
export async function discoverVersion(
  reader: Reader,
  group: string,
  version: string,
): Promise<GroupVersion | undefined> {
  const result = await reader.document(groupPath(group, version), {
    patienceMs: FIRST_CONTACT_MS,
    expects: (answer) => 'resources' in answer,
  });
  if (!result.ok)
    return result.failure.status === 404
      ? undefined
      : { group, version, resources: [], unavailable: result.failure.message };
  const resources = listAt(result.value, 'resources').map((entry) => toResource(group, version, entry));
  return { group, version, resources: resources.filter(({ plural }) => !plural.includes('/')) };
}

const fromAggregated = (document: JsonObject): GroupVersion[] =>
  listAt(document, 'items').flatMap((item) =>
    listAt(item, 'versions').map((entry) => {
      const [group, version] = [textAt(item, 'metadata', 'name') ?? '', textAt(entry, 'version') ?? ''];
      const resources = listAt(entry, 'resources').map((resource) => toResource(group, version, resource));
      return {
        group,
        version,
        resources,
        ...(textAt(entry, 'freshness') === 'Stale' && { unavailable: 'its API server does not answer' }),
      };
    }),
  );

async function fromLegacy(reader: Reader, document: JsonObject): Promise<GroupVersion[]> {
  const named = listAt(document, 'groups').flatMap((group) =>
    listAt(group, 'versions').map((entry) => textAt(entry, 'groupVersion') ?? ''),
  );
  const versions = [...textsAt(document, 'versions'), ...named].map(splitApiVersion);
  const unavailable = 'it is listed, but its discovery document is not found';
  return Promise.all(
    versions.map(
      async ({ group, version }) =>
        (await discoverVersion(reader, group, version)) ?? { group, version, resources: [], unavailable },
    ),
  );
}

/** Every group's versions, the preferred one first. Two requests, unless the server is older than 1.27. */
export async function discover(reader: Reader, server: string): Promise<GroupVersion[]> {
  const expects = (answer: JsonObject): boolean =>
    ['items', 'groups', 'versions'].some((key) => isList(answer[key]));
  const read = async (path: string): Promise<GroupVersion[]> => {
    const result = await reader.document(path, {
      accept: `${AGGREGATED},application/json`,
      patienceMs: FIRST_CONTACT_MS,
      expects,
    });
    const document = required(result, `reach the cluster at ${server}`);
    return isList(document.items) ? fromAggregated(document) : fromLegacy(reader, document);
  };
  return (await Promise.all(['/api', '/apis'].map(read))).flat();
}
