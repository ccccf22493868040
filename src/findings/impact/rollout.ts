import type { Action, Update } from '../../model/action.ts';
import { unique } from '../../model/collections.ts';
import { finding } from '../../model/finding.ts';
import { isKind } from '../../model/identity.ts';
import {
  at,
  isEqual,
  isList,
  isRecord,
  type Json,
  type JsonObject,
  mapValues,
  numberAt,
  textAt,
} from '../../model/json.ts';
import { DAEMON_SET, DEPLOYMENT, POD, STATEFUL_SET } from '../../model/kinds.ts';
import { foundValue } from '../../model/lookup.ts';
import { parseQuantity } from '../../model/quantity.ts';
import { count, enumerate } from '../../model/words.ts';
import { containersOf, podTemplateOf } from '../../model/workloads.ts';
import { isFinished, podsOf } from '../../objects/references/workloads.ts';
import type { FindingRule } from './world.ts';

const ROLLING_KINDS = [DEPLOYMENT, STATEFUL_SET, DAEMON_SET];

/** `1Gi` and `1073741824` are stored as written, but are the same to a controller. */
const withExactQuantities = (value: Json, key = ''): Json =>
  isList(value)
    ? value.map((item) => withExactQuantities(item))
    : !isRecord(value)
      ? value
      : mapValues(value, key === 'limits' || key === 'requests' ? parseQuantity : withExactQuantities);

function changesTemplate({ id, original, updated, replace }: Action<Update>): boolean {
  const [before, after] = [podTemplateOf(original), podTemplateOf(updated)];
  if (!before || !after) return false;
  const imagesOf = (pod: JsonObject): Json =>
    containersOf(pod).map((container) => at(container, 'image') ?? null);
  if (isKind(id, POD)) return replace === true || !isEqual(imagesOf(before), imagesOf(after));
  return (
    ROLLING_KINDS.some((kind) => isKind(id, kind)) &&
    (replace === true || !isEqual(withExactQuantities(before), withExactQuantities(after)))
  );
}

function heldBackBy({ updated, replace }: Update): string | undefined {
  if (replace) return undefined;
  if (at(updated, 'spec', 'paused') === true) return 'once the Deployment is resumed';
  if (textAt(updated, 'spec', 'updateStrategy', 'type') === 'OnDelete')
    return 'only as they are deleted (OnDelete)';
  const partition = numberAt(updated, 'spec', 'updateStrategy', 'rollingUpdate', 'partition');
  return partition ? `only from ordinal ${partition} up` : undefined;
}

/** Whether all of a workload's pods start afresh through this action. */
export const restartsPods = (action: Action): boolean =>
  action.type === 'Create' || (action.type === 'Update' && changesTemplate(action) && !heldBackBy(action));

export const rollout: FindingRule = async (action, { now, hasLiveObjects }) => {
  if (action.type !== 'Update' || !action.live || !changesTemplate(action)) return [];
  const pods = hasLiveObjects
    ? foundValue(await podsOf(action.live, now))?.filter((pod) => !isFinished(pod))
    : undefined;
  if (pods?.length === 0) return [finding('rollout', 'The pod template changes. No pods are running now.')];
  const nodes = unique((pods ?? []).flatMap((pod) => textAt(pod, 'spec', 'nodeName') ?? [])).sort();
  const amount = pods?.length ?? numberAt(action.original, 'spec', 'replicas');
  const which = `${amount === undefined ? 'its pods' : count(amount, 'pod')}${nodes.length > 0 ? ` on ${enumerate(nodes)}` : ''}`;
  const when =
    heldBackBy(action) ??
    (textAt(action.updated, 'spec', 'strategy', 'type') === 'Recreate' || action.replace
      ? 'all at once'
      : undefined);
  return [
    finding('rollout', `The pod template changes: ${which} will be restarted${when ? `, ${when}` : ''}.`),
  ];
};
