// The values that helm-controller gives a chart: each of `valuesFrom` in order, and then `spec.values`.
import { randomBytes } from 'node:crypto';
import { parseDocuments } from '../../model/yaml/documents.ts';
import type { Variant } from '../../renderers/variants.ts';
import { UserError } from '../../model/errors.ts';
import { describeId, idOf, isKind, keyOf } from '../../model/identity.ts';
import { exactInteger } from '../../model/json-text.ts';
import {
  at,
  isRecord,
  type Json,
  type JsonObject,
  listAt,
  mapLeaves,
  recordAt,
  textAt,
} from '../../model/json.ts';
import { SECRET } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Site } from '../deployer.ts';
import { isStandIn, referencedData, referencedId } from './references.ts';

type Values = Record<string, unknown>;

/** Helm's `--set` takes a word for a boolean, null or an integer, and `{a,b}` for a list. */
function typed(text: string): Json {
  const word = text.toLowerCase();
  if (/^\{.*\}$/s.test(text))
    return text
      .slice(1, -1)
      .split(/(?<!\\),/)
      .map(typed);
  if (word === 'true' || word === 'false') return word === 'true';
  if (word === 'null') return null;
  return /^(?:0|-?[1-9]\d{0,17})$/.test(text) ? exactInteger(BigInt(text)) : text.replace(/\\(.)/gs, '$1');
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

export async function valuesOf(release: KubeObject, site: Site, variant: Variant): Promise<ReleaseValues> {
  const inline = structuredClone(recordAt(release, 'spec', 'values')) as Values;
  let [values, gap]: [Values, string | undefined] = [{}, undefined];
  for (const reference of listAt(release, 'spec', 'valuesFrom')) {
    const id = referencedId(reference, idOf(release).namespace);
    const [key, path, isSecretData] = [
      textAt(reference, 'valuesKey') || 'values.yaml',
      textAt(reference, 'targetPath'),
      isKind(id, SECRET),
    ];
    const found = await site.find(id);
    const data = referencedData(id, found, variant);
    const text = data.state === 'found' ? data.entries.get(key) : undefined;
    const why =
      data.state === 'unknown'
        ? data.why
        : isStandIn(found, key) && isSecretData
          ? `${describeId(id)} is encrypted.`
          : undefined;
    if (!why && text === undefined) {
      if (at(reference, 'optional') === true) continue;
      throw new UserError(
        `${describeId(idOf(release))} takes values from "${key}" of ${describeId(id)}, which does not exist. Add it, or make it optional.`,
      );
    }
    const guarded = (leaf: Json): Json => {
      if (!isSecretData || typeof leaf === 'boolean' || leaf === null) return leaf;
      const other = variant.secret(Buffer.from(String(leaf))).toString();
      return other === String(leaf)
        ? leaf
        : typeof leaf === 'string'
          ? other
          : Number(leaf) + 1 + randomBytes(1).readUInt8();
    };
    if (path) {
      const content = text ?? '';
      const literal = at(reference, 'literal') === true ? content : /^(["'])(.*)\1$/s.exec(content)?.[2];
      values = merged(values, inline);
      setPath(
        values,
        path,
        why
          ? variant.unknown(`${keyOf(id)} ${key} ${content}`, why, isSecretData)
          : mapLeaves(literal ?? typed(content), guarded),
      );
    } else if (why) gap ??= `${why} It is rendered without those values.`;
    else
      values = merged(
        values,
        structuredClone(
          recordAt(
            mapLeaves(parseDocuments(text ?? '', `"${key}" of ${describeId(id)}`)[0]?.value ?? {}, guarded),
          ),
        ),
      );
  }
  return { values: merged(values, inline) as JsonObject, gap };
}
