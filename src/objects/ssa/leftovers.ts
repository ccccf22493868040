// Finds what an apply leaves in place although the manifest does not have it.
import { pathTo } from '../diff/changes.ts';
import { commonKey } from '../diff/list-keys.ts';
import {
  entriesOf,
  isEmpty,
  isEqual,
  isList,
  isRecord,
  type Json,
  type JsonObject,
  type Step,
} from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { isCoreSecret } from '../secrets/secret-values.ts';
import { fieldOf, itemOf } from './field-sets.ts';

export interface Leftover {
  readonly path: string;
  readonly manager: string;
  /** `field` may be a default that the server would put back; a `key` or an `item` never is. */
  readonly shape: 'key' | 'item' | 'field';
  readonly steps: readonly Step[];
}

const KEY_MAPS = /(?:^|\.)(?:labels|annotations|nodeSelector|limits|requests|hard)$|^(?:data|binaryData)$/;
/** Set by `kubectl rollout` and by controllers, never by a manifest's author. */
const SYSTEM_KEYS =
  /^(?:[\w.-]+\.)?(?:kubectl|deployment|pv|volume)\.(?:beta\.)?kubernetes\.io\/|^kubernetes\.io\/|^deprecated\.|^config\.k8s\.io\/owning-inventory$/;

/** The outermost parts of `object` that `theirs` holds and `ours` does not. */
export function leftoversOf(
  object: KubeObject,
  ours: JsonObject,
  theirs: JsonObject,
  manager: string,
): Leftover[] {
  function* walk(
    value: Json,
    own: JsonObject | undefined,
    other: JsonObject,
    path: string,
    steps: readonly Step[],
  ): Generator<Leftover> {
    if (isList(value)) {
      const key = commonKey(value);
      for (const [index, item] of value.entries()) {
        const [mine, held, place] = [
          own && itemOf(own, item),
          itemOf(other, item),
          `${path}[${key ? key(item) : index}]`,
        ];
        if (held && !mine && ('.' in held || isEmpty(held)))
          yield { path: place, manager, shape: 'item', steps: [...steps, index] };
        else if (held) yield* walk(item, mine, held, place, [...steps, index]);
      }
    } else if (isRecord(value)) {
      for (const [key, item] of entriesOf(value)) {
        const [mine, held, place] = [own && fieldOf(own, key), fieldOf(other, key), pathTo(path, key)];
        if (!held || place === 'status' || SYSTEM_KEYS.test(key)) continue;
        if (!isEmpty(held)) yield* walk(item, mine, held, place, [...steps, key]);
        else if (!mine && !isEqual(item, {}))
          yield {
            path: place,
            manager,
            shape: KEY_MAPS.test(path) ? 'key' : 'field',
            steps: [...steps, key],
          };
      }
    }
  }
  const written = isCoreSecret(object)
    ? { ...ours, 'f:data': { ...fieldOf(ours, 'data'), ...fieldOf(ours, 'stringData') } }
    : ours;
  return [...walk(object, written, theirs, '', [])];
}
