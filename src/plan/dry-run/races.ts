// A dry-run and the read before it are two moments. What someone else wrote in between must not show as our change.
import type { Result } from '../../cluster/failure.ts';
import type { LiveRead } from '../../cluster/read-many.ts';
import { rejectionOf } from '../../cluster/rejection.ts';
import { normalise } from '../../objects/diff/normalise.ts';
import { isEqual, recordAt } from '../../model/json.ts';
import { annotationOf, type KubeObject, withoutMarks } from '../../model/object.ts';
import { withoutHeartbeats } from '../../objects/ssa/drift.ts';
import type { DryRunInput } from './result.ts';

/** The object has changed while it was planned, so its plan has to start again from `read`. */
export class Raced extends Error {
  constructor(readonly read: LiveRead) {
    super('the object changed while it was being planned');
  }
}

/** A dry-run's answer carries the version of the object that it was made from. */
export async function unraced(
  answer: Result<KubeObject>,
  { id, resource, desired, live, request, context }: DryRunInput,
): Promise<Result<KubeObject>> {
  if (
    !answer.ok &&
    rejectionOf(answer.failure).type === (live ? request.type === 'replace' && 'stale' : 'already-exists')
  )
    throw new Raced(await context.cluster.reader.get(resource, id));
  if (!answer.ok || answer.value.metadata.resourceVersion === live?.metadata.resourceVersion) return answer;
  const now = await context.cluster.reader.get(resource, id);
  if (now.ok && !live && !now.value && answer.status === 201) return answer;
  const isSame = (object: KubeObject): boolean => object.metadata.uid === live?.metadata.uid;
  if (!now.ok || !live || !now.value || !isSame(now.value) || !isSame(answer.value)) throw new Raced(now);
  // On a busy object the status always moves, and so may annotations that the manifest does not set.
  const others = withoutMarks(live, 'annotations', Object.keys(recordAt(desired, 'metadata', 'annotations')));
  if (!isEqual(normalise(live), normalise(withoutHeartbeats(others, now.value)))) throw new Raced(now);
  const steady = Object.keys(recordAt(live, 'metadata', 'annotations')).filter(
    (key) => annotationOf(live, key) === annotationOf(now.value, key),
  );
  return { ...answer, value: withoutHeartbeats(withoutMarks(others, 'annotations', steady), answer.value) };
}
