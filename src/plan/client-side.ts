// For a deployer that does not use server-side apply, the dry-run is of the very request that it would send.

import { AmbiguousPatch, mergePatch, strategicPatch } from '../diff/three-way.ts';
import type { ClientSide } from '../inventory/inventory.ts';
import { setAt } from '../model/json.ts';
import { isBuiltInGroup } from '../model/kinds.ts';
import type { KubeObject } from '../model/object.ts';
import { Raced, unraced } from './races.ts';
import { type Subject, toTrial, type Trial, uncheckedTrial } from './trial.ts';

export const clientSideOf = ({ desired, live, context }: Subject): ClientSide | undefined =>
  context.inventory.deployer?.clientSide?.(desired, live);

export async function tryClientSide(subject: Subject, body: KubeObject, way: ClientSide): Promise<Trial> {
  const { id, resource, live, context } = subject;
  const { dryRun } = context.cluster;
  const manager = way.manager ?? context.options.manager;
  if (!live) {
    const created = await dryRun.create(resource, body, manager, 'Warn');
    if (!created.ok && created.failure.reason === 'AlreadyExists')
      throw new Raced(await context.cluster.reader.get(resource, id));
    return toTrial(created, subject, 'server');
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
    return toTrial(await unraced(answer, subject), subject, 'server');
  } catch (error) {
    if (!(error instanceof AmbiguousPatch)) throw error;
    return uncheckedTrial(subject, body, `${error.message}, which a client-side patch can mix up.`);
  }
}
