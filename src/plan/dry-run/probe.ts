import type { Result } from '../../cluster/failure.ts';
import { unique } from '../../model/collections.ts';
import { at, isEqual, type Json, toPointer } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { unraced } from './races.ts';
import type { DryRunInput } from './result.ts';

const OWN_METADATA = ['labels', 'annotations', 'finalizers', 'ownerReferences'];

/** Asks what the server makes of the live object if it is given this content: above all, which defaults come back. */
export async function probeContent(
  input: DryRunInput,
  live: KubeObject,
  content: KubeObject,
): Promise<Result<KubeObject>> {
  const fields = unique([...Object.keys(live), ...Object.keys(content)]).filter(
    (key) => !['apiVersion', 'kind', 'metadata', 'status'].includes(key),
  );
  const body = [...fields.map((key) => [key]), ...OWN_METADATA.map((key) => ['metadata', key])].flatMap(
    (path): Json[] => {
      const [now, value] = [at(live, ...path), at(content, ...path)];
      return isEqual(now, value)
        ? []
        : [{ op: value === undefined ? 'remove' : 'add', path: toPointer(path), value }];
    },
  );
  const { cluster } = input.context;
  return unraced(
    await cluster.dryRun.patch(input.resource, input.id, {
      type: 'json',
      body,
      manager: input.request.manager,
    }),
    input,
  );
}
