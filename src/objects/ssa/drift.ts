// Whether an object is still the one that a plan saw, or already the one that it predicted.
import { type Change, changesBetween } from '../diff/changes.ts';
import { normalise } from '../diff/normalise.ts';
import { KNOWN_AFTER_APPLY } from '../../model/action.ts';
import { idOf, isKind } from '../../model/identity.ts';
import { canonicalJson } from '../../model/json-text.ts';
import {
  at,
  isEmpty,
  isList,
  isRecord,
  type Json,
  type JsonObject,
  mapValues,
  recordAt,
  without,
} from '../../model/json.ts';
import { CLUSTER_ROLE } from '../../model/kinds.ts';
import { annotationOf, type KubeObject, withMarks } from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import { applyLocally } from './local-apply.ts';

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

/** The changes that applying `desired` makes to this object, as far as they follow from its field owners. */
const changesMadeTo = (live: KubeObject, desired: KubeObject, manager: string): Change[] =>
  changesBetween(contentOf(live), contentOf(applyLocally(live, desired, manager).object));

const isWithin = (path: string, outer: string): boolean =>
  path === outer || path.startsWith(`${outer}.`) || path.startsWith(`${outer}[`);

/**
 * Whether an apply that was reviewed against `seen` makes just the same changes to `now`: whatever has moved in between
 * is neither set by the manifest nor among the `reviewed` changes, which also hold the server's defaults.
 */
export function makesSameChanges(
  seen: KubeObject,
  now: KubeObject,
  { desired, manager, reviewed }: { desired: KubeObject; manager: string; reviewed: readonly Change[] },
): boolean {
  if (seen.metadata.uid !== now.metadata.uid || now.metadata.deletionTimestamp) return false;
  const moved = changesBetween(contentOf(seen), contentOf(now));
  return (
    !moved.some(
      ({ path }) =>
        isWithin(path, 'metadata.ownerReferences') ||
        reviewed.some((change) => isWithin(path, change.path) || isWithin(change.path, path)),
    ) &&
    canonicalChanges(changesMadeTo(seen, desired, manager)) ===
      canonicalChanges(changesMadeTo(now, desired, manager))
  );
}

const canonicalChanges = (changes: readonly Change[]): string =>
  canonicalJson(changes.map((change) => ({ ...change })));

/** Annotations that say who owns an object, or whether and when it may be deleted. */
const LIFECYCLE_ANNOTATION = /(?:^|\.)(?:config\.k8s\.io|config\.kubernetes\.io|cli-utils\.sigs\.k8s\.io)\//;

/** `now`, with the annotations that have only been rewritten, as by a heartbeat, put back to their values in `seen`. */
export function withoutHeartbeats(seen: KubeObject, now: KubeObject): KubeObject {
  const rewritten = mapValues(recordAt(seen, 'metadata', 'annotations'), (value, key) =>
    annotationOf(now, key) === undefined || LIFECYCLE_ANNOTATION.test(key) ? undefined : value,
  );
  return isEmpty(rewritten) ? now : withMarks(now, 'annotations', rewritten);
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
