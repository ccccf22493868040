// The annotation in which a client-side `kubectl apply` keeps the manifest.
import { canonicalJson } from '../../model/json-text.ts';
import { isList, isRecord, type Json, mapValues } from '../../model/json.ts';
import { type KubeObject, LAST_APPLIED, withMarks, withoutMarks, withTextMarks } from '../../model/object.ts';
import { isApplyBy, managedEntries } from './managed-fields.ts';

/** As Go writes JSON: with sorted keys, and the characters that matter in HTML escaped. */
const asGoJson = (value: Json): string =>
  `${canonicalJson(value).replace(/[<>&\u2028\u2029]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`)}\n`;

export function withLastApplied(manifest: KubeObject): KubeObject {
  const bare = withMarks(
    withoutMarks(withTextMarks(manifest, 'annotations'), 'annotations', [LAST_APPLIED]),
    'annotations',
    {},
  );
  return withMarks(bare, 'annotations', { [LAST_APPLIED]: asGoJson(bare) });
}

/** kubectl leaves null fields out of a create. */
export const withoutNulls = (value: Json): Json =>
  isList(value)
    ? value.map(withoutNulls)
    : isRecord(value)
      ? mapValues(value, (item) => (item === null ? undefined : withoutNulls(item)))
      : value;

export const CLIENT_SIDE_MANAGER = 'kubectl-client-side-apply';

export function wasAppliedClientSide(live: KubeObject | undefined): boolean {
  const entries = managedEntries(live);
  return (
    entries.some(({ manager }) => manager === CLIENT_SIDE_MANAGER) &&
    !entries.some((entry) => isApplyBy(entry, 'kubectl'))
  );
}
