// What only the real write meets, since a dry-run stores nothing.
import { type Action, errorResult, isWrite, withFindings, withResult } from '../../model/action.ts';
import { finding } from '../../model/finding.ts';
import { describeId, isKind } from '../../model/identity.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { PRIORITY_CLASS } from '../../model/kinds.ts';
import { count } from '../../model/words.ts';

/** etcd's default for `--max-request-bytes`. */
const MOST_BYTES = 1.5 * 2 ** 20;

/** The server tries again without `managedFields` if an object is too large, so those do not count. */
export function markTooLarge(action: Action): Action {
  const bytes = isWrite(action) ? Buffer.byteLength(stringifyJson(action.updated)) : 0;
  const message = `It has ${count(bytes, 'byte')}, and by default etcd stores no object over 1.5 MiB. A dry-run does not check that. Split it.`;
  return bytes > MOST_BYTES ? withFindings(action, [finding('too-large', message)]) : action;
}

/**
 * Only one PriorityClass may be the default. A dry-run checks that against the cluster, but not against the rest of
 * the change. `actions` are in apply order.
 */
export function checkDefaultPriority(actions: readonly Action[]): readonly Action[] {
  const [first, ...later] = actions.filter(
    (action) => isWrite(action) && isKind(action.id, PRIORITY_CLASS) && action.updated.globalDefault === true,
  );
  if (!first || later.length === 0) return actions;
  const refusal = errorResult(
    'collision',
    `${describeId(first.id)} of this change is the default too, and there can be only one. Remove one globalDefault.`,
  );
  return actions.map((action) => (later.includes(action) ? withResult(action, refusal) : action));
}
