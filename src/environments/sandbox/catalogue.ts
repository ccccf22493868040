// Catalogues of JSON Schemas, for kinds whose CRD is out of reach. Each is a URL or a directory with GROUP/KIND_VERSION.json.
import { existsSync, mkdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import pLimit from 'p-limit';

import { lazily, remember, unique } from '../../model/collections.ts';
import { digestOf } from '../../model/digest.ts';
import { decodeText } from '../../model/encoding.ts';
import { messageOf, UserError } from '../../model/errors.ts';
import { type Notice, noticeIf } from '../../model/finding.ts';
import type { GroupKind } from '../../model/identity.ts';
import { tryParseJson } from '../../model/json-text.ts';
import { isRecord, type JsonObject } from '../../model/json.ts';
import { enumerate, withoutCredentials } from '../../model/words.ts';
import { cacheDirectory } from '../../system/cache.ts';
import { FetchFailed, request } from '../../system/download.ts';
import { writePrivateFile } from '../../system/private-file.ts';

export interface CatalogueLocation {
  /** A URL or a directory. */
  readonly address: string;
  /** It is asked only for the files that its index.yaml lists, so that it does not learn the names of private groups. */
  readonly hasIndex?: boolean;
}

export interface Catalogue {
  /** From the first location that has it. The names must be ones that a CRD can have. */
  schemaOf(kind: GroupKind, version: string): Promise<JsonObject | undefined>;
  /** What could not be read so far. */
  notices(): Notice[];
}

const DEFAULT_URL = 'https://raw.githubusercontent.com/datreeio/CRDs-catalog/main';
const FRESH_MS = 24 * 3600_000;
const LIMITS = { timeLimitMs: 20_000, sizeLimitBytes: 32 * 2 ** 20 };

const isUrl = (address: string): boolean => /^https?:\/\//i.test(address);

/** `given` are the values of --schemas. */
export function catalogueLocations(
  given: readonly string[] | undefined,
  env: NodeJS.ProcessEnv,
): CatalogueLocation[] {
  const origin = given?.length ? '--schemas' : 'KUBEPLAN_SCHEMAS';
  return (given?.length ? given : [env.KUBEPLAN_SCHEMAS || DEFAULT_URL])
    .filter((address) => address !== 'none')
    .map((address) => {
      if (
        isUrl(address) ? !URL.canParse(address) : !statSync(address, { throwIfNoEntry: false })?.isDirectory()
      )
        throw new UserError(
          `${origin}: "${withoutCredentials(address)}" is neither a URL nor a directory. Check it, or write "none".`,
        );
      return { address, hasIndex: address.replace(/\/$/, '') === DEFAULT_URL };
    });
}

/** Gives a file's text, or undefined if there is no such file. */
type FileReader = (file: string) => Promise<string | undefined>;

function directoryReader(directory: string): FileReader {
  return async (file) => {
    const path = join(directory, file);
    if (!existsSync(path)) return undefined;
    // The directory may be in the repository, where a branch can put a link to any file.
    if (!realpathSync(path).startsWith(realpathSync(directory) + sep))
      throw new UserError(`${file} is a link out of it`);
    return decodeText(readFileSync(path));
  };
}

function keep(path: string, text: string): string {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writePrivateFile(path, text);
  } catch {
    // A cache that cannot be written only costs time.
  }
  return text;
}

function urlReader(address: string, { offline, env }: CatalogueOptions): FileReader {
  const [cache, limit] = [join(cacheDirectory(env), 'schemas', digestOf(address).slice(0, 16)), pLimit(8)];
  let outage: FetchFailed | undefined;
  async function fetchFile(file: string): Promise<string | undefined> {
    // A repository has up to a hundred such kinds, and each would wait for the same timeout.
    if (outage) throw outage;
    const url = new URL(address);
    url.pathname = `${url.pathname.replace(/\/$/, '')}/${file}`;
    const { ok, status, body } = await request(url.href, LIMITS).catch((error: unknown) => {
      if (error instanceof FetchFailed && error.isTransient) outage = error;
      throw error;
    });
    if (!ok && status !== 404) throw new FetchFailed(url.href, `the server answered ${status}`);
    return ok ? decodeText(body) : undefined;
  }
  return async (file) => {
    const path = join(cache, file);
    const cachedAt = existsSync(path) ? statSync(path).mtimeMs : undefined;
    const cached = (): string | undefined =>
      cachedAt === undefined ? undefined : readFileSync(path, 'utf8');
    if (offline || Date.now() - (cachedAt ?? 0) < FRESH_MS) return cached();
    const text = await limit(fetchFile, file).catch((error: unknown) => {
      if (cachedAt === undefined) throw error;
      return null;
    });
    if (text === null) return cached();
    // A proxy's login page must not stand for the file for a day.
    return text !== undefined && !text.trimStart().startsWith('<') ? keep(path, text) : text;
  };
}

function onlyIndexed(read: FileReader): FileReader {
  // The index has 15,000 lines, and a YAML parser would take longer for them than the rest of a small plan.
  const files = lazily(async () => new Set((await read('index.yaml'))?.match(/(?<=\bfilename: )\S+/g)));
  return async (file) => ((await files()).has(file) ? read(file) : undefined);
}

export interface CatalogueOptions {
  /** Use only directories and the cache. */
  readonly offline: boolean;
  readonly env: NodeJS.ProcessEnv;
}

export function openCatalogue(locations: readonly CatalogueLocation[], options: CatalogueOptions): Catalogue {
  const readers = locations.map(({ address, hasIndex }) => {
    const read = isUrl(address) ? urlReader(address, options) : directoryReader(address);
    return { address, read: hasIndex ? onlyIndexed(read) : read };
  });
  const problems = new Map<string, string[]>();
  const schemas = new Map<string, Promise<JsonObject | undefined>>();
  async function find(file: string): Promise<JsonObject | undefined> {
    for (const { address, read } of readers) {
      const fail = (why: string): undefined => void remember(problems, address, () => []).push(why);
      const text = await read(file).catch((error: unknown) =>
        fail(error instanceof FetchFailed ? error.reason : messageOf(error)),
      );
      const schema = text === undefined ? undefined : tryParseJson(text);
      if (isRecord(schema)) return schema;
      if (text !== undefined) fail(`${file} is not a JSON Schema`);
    }
    return undefined;
  }
  return {
    schemaOf({ group, kind }, version) {
      const file = `${group}/${kind.toLowerCase()}_${version}.json`;
      return remember(schemas, file, () => find(file));
    },
    notices: () =>
      locations.flatMap(({ address }) =>
        noticeIf(
          problems.has(address),
          'schemas-unavailable',
          `The catalogue ${withoutCredentials(address)} could not be read (${enumerate(unique(problems.get(address) ?? []).sort(), 2)}), so some custom objects were checked against no schema.`,
        ),
      ),
  };
}
