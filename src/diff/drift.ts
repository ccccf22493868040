// Whether an object is still the one that a plan saw, or already the one that it predicted.
import { idOf, isKind } from '../model/identity.ts';
import { at, isList, isRecord, type Json, type JsonObject, without } from '../model/json.ts';
import { CLUSTER_ROLE } from '../model/kinds.ts';
import type { KubeObject } from '../model/object.ts';
import { KNOWN_AFTER_APPLY } from '../model/plan.ts';
import { enumerate } from '../model/words.ts';
import { changesBetween } from './changes.ts';
import { normalise } from './normalise.ts';

/** The cluster fills in an aggregated ClusterRole's rules, so they move like a status does. */
function contentOf(object: KubeObject): JsonObject {
  const content = without(normalise(object), 'apiVersion');
  return isKind(idOf(object), CLUSTER_ROLE) && object.aggregationRule ? without(content, 'rules') : content;
}

/** How the object differs from what was seen, as a phrase; undefined if only its status has moved. */
export function driftOf(seen: KubeObject | undefined, now: KubeObject | undefined): string | undefined {
  if (!seen || !now) return seen ? 'has been deleted' : now && 'has been created';
  if (seen.metadata.uid !== now.metadata.uid) return 'has been deleted and created again';
  const paths = changesBetween(contentOf(seen), contentOf(now)).map(({ path }) => path);
  return paths.length > 0 ? `has changed (${enumerate(paths, 3)})` : undefined;
}

/** Equality, except that a value known only after apply matches any. */
export function fulfils(actual: Json | undefined, predicted: Json | undefined): boolean {
  if (predicted === KNOWN_AFTER_APPLY) return actual !== undefined;
  if (isList(predicted))
    return (
      isList(actual) &&
      actual.length === predicted.length &&
      predicted.every((item, index) => fulfils(actual[index], item))
    );
  if (!isRecord(predicted) || !isRecord(actual)) return actual === predicted;
  return Object.keys({ ...predicted, ...actual }).every((key) =>
    fulfils(at(actual, key), at(predicted, key)),
  );
}
