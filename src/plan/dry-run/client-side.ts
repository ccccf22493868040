// For a deployer that does not use server-side apply, the dry-run is of the very request that it would send.

import type { ClientSide } from '../../inventory/inventory.ts';
import { setAt } from '../../model/json.ts';
import { isBuiltInGroup } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { AmbiguousPatch, mergePatch, strategicPatch } from '../../ssa/three-way.ts';
import { Raced, unraced } from './races.ts';
import { type DryRunInput, type DryRunResult, localResult, toDryRunResult } from './result.ts';

export const clientSideOf = ({ desired, live, context }: DryRunInput): ClientSide | undefined =>
  context.inventory.deployer?.clientSide?.(desired, live);

export async function tryClientSide(
  input: DryRunInput,
  body: KubeObject,
  way: ClientSide,
): Promise<DryRunResult> {
  const { id, resource, live, context } = input;
  const { dryRun } = context.cluster;
  const manager = way.manager ?? context.options.manager;
  if (!live) {
    const created = await dryRun.create(resource, body, manager, 'Warn');
    if (!created.ok && created.failure.reason === 'AlreadyExists')
      throw new Raced(await context.cluster.reader.get(resource, id));
    return toDryRunResult(created, input, 'server');
  }
  const { previous, ignoresDrift } = way;
  try {
    // client-go has no types for CRDs and APIServices either.
    const isBuiltIn = isBuiltInGroup(id.group) && !id.group.startsWith('api');
    const patch = isBuiltIn
      ? strategicPatch(id.kind, { previous, wanted: body, live })
      : mergePatch({ previous, wanted: body, live: ignoresDrift ? previous : live });
    const answer = await dryRun.patch(resource, id, {
      type: isBuiltIn ? 'strategic' : 'merge',
      body: setAt(patch, ['metadata', 'namespace'], undefined),
      manager,
    });
    return toDryRunResult(await unraced(answer, input), input, 'server');
  } catch (error) {
    if (!(error instanceof AmbiguousPatch)) throw error;
    return localResult(input, body, `${error.message}, which a client-side patch can mix up.`);
  }
}
