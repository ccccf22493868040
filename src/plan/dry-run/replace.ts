// What becomes of an object whose update the server refuses for an immutable field.
import { type ActionResult, errorResult, withFindings } from '../../model/action.ts';
import { finding } from '../../model/finding.ts';
import { isKind } from '../../model/identity.ts';
import { SERVICE } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { nodePortsOf } from '../../model/services.ts';
import { enumerate } from '../../model/words.ts';
import { normalise } from '../../objects/diff/normalise.ts';
import { withUnknowns } from '../../objects/diff/unknown.ts';
import { applyLocally } from '../../objects/ssa/local-apply.ts';
import { rejectedResult } from '../rejected.ts';
import { changedImmutables, isIrreplaceable } from './immutable.ts';
import { type DryRunInput, type DryRunResult, localResult, sendCreate, toDryRunResult } from './result.ts';
import { underFreeName, withoutNodePorts } from './substitutions.ts';

/** A dry-run create under a name that is free. The real name needs no check: the object exists. */
export async function tryFresh(input: DryRunInput): Promise<DryRunResult> {
  const { desired, live } = input;
  // The old Service still holds its ports, and would collide with its successor.
  const ports = withoutNodePorts(desired, nodePortsOf(isKind(input.id, SERVICE) ? live : undefined));
  const alias = underFreeName(ports.body);
  const dryRun = toDryRunResult(await sendCreate(input, alias.body), input, 'stand-in');
  if (dryRun.ok) return { ...dryRun, result: ports.restore(alias.restore(dryRun.result)) };
  // The server checks quota last, so the object passed all else. The real replace deletes the old object first, which
  // frees its share.
  if (dryRun.rejection.type === 'quota')
    return localResult(
      { ...input, live: undefined },
      desired,
      'The quota has no room to try the new object beside the old.',
    );
  return {
    ...dryRun,
    failure: {
      ...dryRun.failure,
      message: dryRun.failure.message.replaceAll(alias.body.metadata.name ?? '', input.id.name),
    },
  };
}

/**
 * `named` are the fields that the server called immutable. It is undefined if the deployer replaces the object
 * without trying an update.
 */
export async function immutableResult(
  input: DryRunInput,
  live: KubeObject,
  named: readonly string[] | undefined,
  mayReplace: boolean,
): Promise<ActionResult> {
  const { id, resource, desired, context } = input;
  const { rules } = context;
  const fresh = isIrreplaceable(id) && !mayReplace ? undefined : await tryFresh(input);
  const refusal = fresh && !fresh.ok ? rejectedResult(fresh.failure, input.sensitive) : undefined;
  // kubeplan's own apply would not start on such a plan. Another tool finds out only after the delete.
  if (refusal && mayReplace && !rules.traits.isNative && refusal.reason !== 'unavailable')
    return withFindings(refusal, [
      finding(
        'data-loss',
        `${rules.name} deletes the live object before it tries the new one, so it stays deleted.`,
      ),
    ]);
  if (refusal && (refusal.reason === 'invalid' || mayReplace)) return refusal;

  const successor = fresh?.ok ? withUnknowns(fresh.result, desired, undefined) : undefined;
  const merged = applyLocally(live, desired, input.request.manager).object;
  const fields = named
    ? `${enumerate(changedImmutables(named, live, merged, successor?.object)) || 'It'} cannot be changed in place.`
    : `${rules.name} is told to replace it by force.`;
  const difference = {
    original: normalise(live),
    updated: normalise(successor?.object ?? merged),
    unknown: successor?.unknown.length ? successor.unknown : undefined,
  };
  if (!fresh?.ok || !mayReplace) {
    const advice = fresh
      ? `Undo the change, or ${rules.traits.isNative ? 'pass --allow-replace to delete the object and create it again' : `have the object deleted, so that ${rules.name} creates it again`}.`
      : `Undo the change: a ${id.kind} is never replaced, because of what would be lost with it.`;
    return { ...errorResult('immutable', `${fields} ${advice}`, 'server'), ...difference };
  }
  const deletion = await context.cluster.dryRun.delete(resource, id, { uid: live.metadata.uid });
  if (!deletion.ok) return rejectedResult(deletion.failure, input.sensitive);
  return {
    type: 'Update',
    replace: true,
    verified: fresh.verified,
    message: `${fields} The object is deleted and created again.`,
    ...difference,
    findings: fresh.findings,
  };
}
