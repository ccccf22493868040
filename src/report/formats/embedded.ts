// A file kept in a string, such as a ConfigMap's JSON or YAML, is compared by key and not by line.
import yaml from 'js-yaml';
import { type Change, changesBetween } from '../../objects/diff/changes.ts';
import { tryParseJson } from '../../model/json-text.ts';
import { isEqual, isList, isRecord, type Json } from '../../model/json.ts';

/** A scalar is typed only if it is printed as it was written, so that `1.10` to `1.1` stays a change. */
const EXACT_SCALAR = new yaml.Type('!exact', {
  kind: 'scalar',
  resolve: (text: string) => /^(?:true|false|null)$/.test(text) || isExactNumber(text),
  construct: (text: string) => JSON.parse(text) as Json,
});
const SCHEMA = yaml.FAILSAFE_SCHEMA.extend({ implicit: [EXACT_SCALAR] });

const isExactNumber = (text: string): boolean =>
  Number.isFinite(Number(text)) && String(Number(text)) === text;

/** An alias can stand for a tree of any size, and one edit at its anchor would show in many places. */
function refuseAnchors(_event: yaml.EventType, state: yaml.State): void {
  if ('anchor' in state && state.anchor !== null) throw new Error('anchors are compared as text');
}

function parse(text: string): Json | undefined {
  const json = tryParseJson(text);
  // A sentence with a colon in it is valid YAML, but it is not a file.
  if (json !== undefined || !text.includes('\n')) return json;
  const documents = yaml.loadAll(text, null, { schema: SCHEMA, listener: refuseAnchors }) as Json[];
  return documents.length === 1 ? documents[0] : documents;
}

const commentsOf = (text: string): string[] => text.match(/(?<=^|\s)#.*/gm) ?? [];

/** Empty if either side is not JSON or YAML, or if its keys would not tell the whole change. */
function changesByKey(before: string, after: string): Change[] {
  try {
    const [old, fresh] = [parse(before), parse(after)];
    const areAlike = (isRecord(old) && isRecord(fresh)) || (isList(old) && isList(fresh));
    const keepsComments = /^\s*[{[]/.test(after) || isEqual(commentsOf(before), commentsOf(after));
    return areAlike && keepsComments ? changesBetween(old, fresh) : [];
  } catch {
    return [];
  }
}

/** `data["app.json"]` is `app.json`. */
const fileNameOf = (path: string): string =>
  /^data(?:\.([\w-]+)|\["([\w.-]+)"\])$/.exec(path)?.slice(1).join('') ?? path;

/** The changes inside the string, with paths such as `app.json: server.port`, or else the change itself. */
export function expandEmbedded(change: Change): Change[] {
  const { path, before, after } = change;
  const inner = typeof before === 'string' && typeof after === 'string' ? changesByKey(before, after) : [];
  return inner.length === 0
    ? [change]
    : inner.flatMap((each) =>
        expandEmbedded({ ...each, path: `${fileNameOf(path)}${each.path && `: ${each.path}`}` }),
      );
}
