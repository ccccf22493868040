// Helm fetches whatever a chart's values.schema.json refers to, and no proxy can keep it from loopback addresses. So we
// fetch those schemas and embed them, as "Bundling" in JSON Schema 2020-12 describes. Each web address becomes an id
// that Helm cannot fetch.
import { digestOf } from '../model/digest.ts';
import { decodeText } from '../model/encoding.ts';
import { UserError } from '../model/errors.ts';
import { stringifyJson, tryParseJson } from '../model/json-text.ts';
import { entriesOf, isEqual, isList, isRecord, type Json, listAt, recordAt, textAt } from '../model/json.ts';
import { shorten } from '../model/words.ts';
import { notAvailable, type SourceAccess } from './access.ts';
import { unpack, withoutTopDirectory } from './archive.ts';
import { fetchFile } from './remote-bases.ts';
import type { Files } from './tree.ts';

const MOST_SCHEMAS = 200;
const REFERENCES = ['$ref', '$dynamicRef', '$recursiveRef'];
/** Helm has these built in. */
const DRAFT = /^https?:\/\/json-schema\.org\/(?:draft[-/][\w/-]+|schema)(?:#.*)?$/;

const isWeb = (url: URL | undefined): url is URL => /^https?:$/.test(url?.protocol ?? '');
const resolve = (text: string, base: URL | undefined): URL | undefined =>
  URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
const documentOf = ({ href }: URL): string => href.replace(/#.*/s, '');
const localId = (url: URL): string =>
  `kubeplan://schemas/${digestOf(documentOf(url)).slice(0, 16)}${url.hash}`;

/** The documents on the web that schemas refer to, and those that they define themselves. */
interface WebDocuments {
  readonly wanted: Set<string>;
  readonly defined: Set<string>;
}

/** `origin` is the URL that the schema was fetched from, if it was. */
function withLocalIds(schema: Json, origin: URL | undefined, documents: WebDocuments): Json {
  const visit = (value: Json, outer: URL | undefined, outerIdKey: string): Json => {
    if (isList(value)) return value.map((item) => visit(item, outer, outerIdKey));
    if (!isRecord(value)) return value;
    const draft = textAt(value, '$schema');
    const idKey = draft ? (draft.includes('draft-04') ? 'id' : '$id') : outerIdKey;
    const id = textAt(value, idKey);
    const own = id && !id.startsWith('#') ? resolve(id, outer) : undefined;
    const base = own ?? outer;
    const rewrite = (key: string, item: Json): [string, Json][] => {
      if (typeof item !== 'string') return [[key, visit(item, base, idKey)]];
      if (key === '$schema') return DRAFT.test(item) ? [[key, item]] : [];
      if (key === idKey && isWeb(own)) {
        documents.defined.add(documentOf(own));
        return [[key, localId(own)]];
      }
      if (!REFERENCES.includes(key) || /^(?:#|urn:)/.test(item) || DRAFT.test(item)) return [[key, item]];
      const target = resolve(item, base);
      if (isWeb(target)) {
        documents.wanted.add(documentOf(target));
        return [[key, localId(target)]];
      }
      // Helm may see a web address where we see none, so only a plain path of the chart's own schema is left to it.
      if (origin || !/^(?:file:|(?!\/\/)[^:]*$)/.test(item))
        throw new UserError(
          `a chart's schema refers to "${shorten(item, 80)}", which is no http(s) URL. Fix it.`,
        );
      return [[key, item]];
    };
    return Object.fromEntries(entriesOf(value).flatMap(([key, item]) => rewrite(key, item ?? null)));
  };
  return visit(schema, origin, '$id');
}

/** A schema that is known by this id, whichever draft it has. Before 2019, an id beside `$ref` does not count. */
function embedded(schema: Json, url: URL): Json {
  const id = localId(url);
  const idKey = textAt(schema, '$schema')?.includes('draft-04') ? 'id' : '$id';
  if (!isRecord(schema)) return { id, $id: id, allOf: [schema] };
  const { $ref, ...rest } = schema;
  const own = { ...rest, ...($ref && { allOf: [...listAt(schema, 'allOf'), { $ref }] }) };
  return { $schema: 'https://json-schema.org/draft/2020-12/schema', ...own, [idKey]: id };
}

/** Undefined if it refers to nothing on the web. */
async function bundle(content: Buffer, access: SourceAccess): Promise<Buffer | undefined> {
  const text = decodeText(content);
  const schema = tryParseJson(text);
  // Helm reads only JSON here, but its reader may take a text that ours does not.
  if (schema === undefined && text.includes('$'))
    throw new UserError("a chart's values.schema.json is not JSON. Fix it.");
  if (!isRecord(schema)) return undefined;
  const documents: WebDocuments = { wanted: new Set(), defined: new Set() };
  const root = recordAt(withLocalIds(schema, undefined, documents));
  if (isEqual(root, schema)) return undefined;
  const fetched: Record<string, Json> = {};
  // A Set's iterator also visits what is added meanwhile.
  for (const address of documents.wanted) {
    if (documents.defined.has(address)) continue;
    if (Object.keys(fetched).length === MOST_SCHEMAS)
      throw new UserError(
        `a chart's schema refers to more than the limit of ${MOST_SCHEMAS} others. Embed them.`,
      );
    const { tree, path } = await fetchFile(address, access);
    const remote = tryParseJson(decodeText(tree.read(path)));
    if (remote === undefined) throw notAvailable(address, "is no JSON, though a chart's schema refers to it");
    const url = new URL(address);
    fetched[`kubeplan-${Object.keys(fetched).length}`] = embedded(withLocalIds(remote, url, documents), url);
  }
  return Buffer.from(
    stringifyJson({ ...root, definitions: { ...recordAt(root, 'definitions'), ...fetched } }),
  );
}

const SCHEMA = /^(?:charts\/[^/]+\/)*values\.schema\.json$/;
const SUBCHART = /^(?:charts\/[^/]+\/)*charts\/[^/]+\.tgz$/;
const DEEPEST_ARCHIVE = 10;

/** A chart's files, with schemas that make Helm fetch nothing. It is the same map if they never did. */
export async function withRemoteSchemas(files: Files, access: SourceAccess, depth = 0): Promise<Files> {
  if (depth > DEEPEST_ARCHIVE)
    throw new UserError(`a chart's archives are nested over ${DEEPEST_ARCHIVE} deep, which is the limit.`);
  const result = new Map(files);
  let isChanged = false;
  for (const [path, content] of files) {
    const bundled = SCHEMA.test(path) && (await bundle(content, access));
    if (bundled) result.set(path, bundled);
    const packed: Files | undefined = SUBCHART.test(path)
      ? new Map(withoutTopDirectory(await unpack(content)))
      : undefined;
    const subchart = packed && (await withRemoteSchemas(packed, access, depth + 1));
    if (subchart && subchart !== packed) {
      // Helm takes a subchart's name from its Chart.yaml, so it can lie unpacked in any directory.
      result.delete(path);
      for (const [inner, bytes] of subchart) result.set(`${path}.unpacked/${inner}`, bytes);
    }
    isChanged ||= Boolean(bundled) || subchart !== packed;
  }
  return isChanged ? result : files;
}
