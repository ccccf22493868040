// Sends a deployer's write. A dry-run and a real apply differ only in the client that they pass.
import type { Changes } from '../cluster/changes.ts';
import type { Result } from '../cluster/failure.ts';
import { addressOf } from '../cluster/paths.ts';
import type { WriteRequest } from '../model/action.ts';
import type { Resource } from '../model/identity.ts';
import { setAt } from '../model/json.ts';
import { isBuiltInGroup } from '../model/kinds.ts';
import type { KubeObject } from '../model/object.ts';
import { mergePatch, strategicPatch } from '../ssa/three-way.ts';

export interface Write {
  readonly request: WriteRequest;
  readonly resource: Resource;
  readonly body: KubeObject;
  readonly live: KubeObject | undefined;
}

/** Throws `AmbiguousPatch` if the patch cannot be worked out. */
export async function sendWrite(
  client: Changes,
  { request, resource, body, live }: Write,
): Promise<Result<KubeObject>> {
  if (request.type === 'apply') return client.apply(resource, body, request);
  const { manager, previous, ignoresDrift } = request;
  if (!live) return client.create(resource, body, manager, 'Warn');
  // client-go has no types for CRDs and APIServices either.
  const isBuiltIn = isBuiltInGroup(resource.group) && !resource.group.startsWith('api');
  const patch = isBuiltIn
    ? strategicPatch(resource.kind, { previous, wanted: body, live })
    : mergePatch({ previous, wanted: body, live: ignoresDrift ? previous : live });
  return client.patch(resource, addressOf(body), {
    type: isBuiltIn ? 'strategic' : 'merge',
    body: setAt(patch, ['metadata', 'namespace'], undefined),
    manager,
  });
}
