// An Application is applied like any other object. So a field that only the live one has, such as a parameter from
// `argocd app set` or the Image Updater, survives its parent's sync and still shapes the render.
import { tryParseJson } from '../../model/json-text.ts';
import {
  at,
  isEmpty,
  isRecord,
  type Json,
  type JsonObject,
  listAt,
  mapValues,
  recordAt,
} from '../../model/json.ts';
import { annotationOf, type KubeObject, LAST_APPLIED } from '../../model/object.ts';
import { withoutNulls } from '../../objects/ssa/last-applied.ts';
import { managedEntries } from '../../objects/ssa/managed-fields.ts';
import { APPLICATION_SET } from './kinds.ts';

/** They send a patch or a whole object, and remove what their last manifest had. Whoever applies on the server does too. */
const DEPLOYERS = ['helm', 'helm-controller', 'argocd-controller'];

/** `applied` is the last client-side manifest at this place, and `owned` are the deployers' field sets there. */
function withSurvivors(
  declared: JsonObject,
  live: JsonObject,
  applied: Json | undefined,
  owned: readonly Json[],
): JsonObject {
  const merged = mapValues(live, (value, key) => {
    const [own, last] = [at(declared, key), at(applied, key)];
    const sets = owned.flatMap((set) => at(set, `f:${key}`) ?? []);
    if (own !== undefined)
      return isRecord(own) && isRecord(value) ? withSurvivors(own, value, last, sets) : own;
    if (last !== undefined) return undefined;
    if (sets.length === 0) return value;
    const rest = isRecord(value) && !sets.some((set) => isEmpty(recordAt(set))) ? value : {};
    const survivors = withSurvivors({}, rest, undefined, sets);
    return isEmpty(survivors) ? undefined : survivors;
  });
  return { ...declared, ...merged };
}

/** The Application as it will be once its manifest has been applied over the live one. */
export function asApplied(declared: KubeObject, live: KubeObject | undefined): KubeObject {
  // A set's controller writes the whole spec.
  const isGenerated = listAt(live, 'metadata', 'ownerReferences').some(
    (owner) => at(owner, 'kind') === APPLICATION_SET.kind,
  );
  if (!live || isGenerated) return declared;
  const owned = managedEntries(live).flatMap(({ manager = '', operation, fieldsV1 }) =>
    operation === 'Apply' || DEPLOYERS.includes(manager) ? (at(fieldsV1, 'f:spec') ?? []) : [],
  );
  const applied = at(tryParseJson(annotationOf(live, LAST_APPLIED) ?? ''), 'spec');
  const spec = withSurvivors(recordAt(declared, 'spec'), recordAt(live, 'spec'), applied, owned);
  return { ...declared, spec: withoutNulls(spec) };
}
