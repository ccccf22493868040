// A dry-run and the read before it are two moments. What someone else wrote in between must not show as our change.
import type { Result } from '../cluster/failure.ts';
import type { Observation } from '../cluster/read-many.ts';
import { normalise } from '../diff/normalise.ts';
import { isEqual } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import type { Subject } from './trial.ts';

/** The object has changed under the prediction, which has to start again from `observation`. */
export class Raced extends Error {
  constructor(readonly observation: Observation) {
    super('the object changed while it was being planned');
  }
}

/** A dry-run's answer carries the version of the object that it was made from. */
export async function unraced(
  answer: Result<KubeObject>,
  { id, resource, live, context }: Subject,
): Promise<Result<KubeObject>> {
  if (!answer.ok || answer.value.metadata.resourceVersion === live?.metadata.resourceVersion) return answer;
  const now = await context.cluster.reader.get(resource, id);
  // The same content before and after: only the status has moved, which a busy object's always does.
  const isSteady =
    now.ok &&
    live &&
    now.value &&
    isEqual(normalise(live), normalise(now.value)) &&
    [now.value, answer.value].every(({ metadata }) => metadata.uid === live.metadata.uid);
  if (isSteady || (now.ok && !live && !now.value && answer.status === 201)) return answer;
  throw new Raced(now);
}
