// What becomes of an object whose update the server refuses for an immutable field.
import { applyLocally } from '../diff/local-apply.ts';
import { normalise } from '../diff/normalise.ts';
import { withUnknowns } from '../diff/unknown.ts';
import { isKind } from '../model/identity.ts';
import { SERVICE } from '../model/kinds.ts';
import type { KubeObject } from '../model/object.ts';
import { errorVerdict, type Verdict } from '../model/plan.ts';
import { nodePortsOf } from '../model/services.ts';
import { enumerate } from '../model/words.ts';
import { underFreeName, withoutNodePorts } from './arriving/substitutions.ts';
import { changedImmutables, isIrreplaceable } from './immutable.ts';
import { refusalVerdict } from './refusal.ts';
import { type Subject, toTrial, type Trial, uncheckedTrial } from './trial.ts';

/** A dry-run create under a name that is free. The real name needs no check: the object exists. */
async function tryFresh(subject: Subject): Promise<Trial> {
  const { resource, desired, live, context } = subject;
  // The old Service still holds its ports, and would collide with its successor.
  const ports = withoutNodePorts(desired, nodePortsOf(isKind(subject.id, SERVICE) ? live : undefined));
  const alias = underFreeName(ports.body);
  const trial = toTrial(
    await context.cluster.dryRun.create(resource, alias.body, context.options.manager),
    subject,
    'stand-in',
  );
  if (trial.ok) return { ...trial, result: ports.restore(alias.restore(trial.result)) };
  // Quota is checked last, so the object is valid; and the old one will have made room.
  if (/exceeded quota/.test(trial.failure.message))
    return uncheckedTrial(
      { ...subject, live: undefined },
      desired,
      'The quota has no room to try the new object beside the old.',
    );
  return {
    ...trial,
    failure: {
      ...trial.failure,
      message: trial.failure.message.replaceAll(alias.body.metadata.name ?? '', subject.id.name),
    },
  };
}

export async function immutableVerdict(
  subject: Subject,
  live: KubeObject,
  named: readonly string[],
): Promise<Verdict> {
  const { id, resource, desired, context } = subject;
  const { deployer } = context.inventory;
  const isForced = deployer?.replaces?.(desired, live) === true;
  const mayReplace = isForced || context.options.allowReplace;
  const fresh = isIrreplaceable(id) && !isForced ? undefined : await tryFresh(subject);
  const refusal = fresh && !fresh.ok ? refusalVerdict(fresh.failure, subject.sensitive) : undefined;
  if (refusal && (refusal.reason === 'invalid' || mayReplace)) return refusal;

  const successor = fresh?.ok ? withUnknowns(fresh.result, desired, undefined) : undefined;
  const merged = applyLocally(live, desired, context.options.manager).object;
  const fields = `${enumerate(changedImmutables(named, live, merged, successor?.object))} cannot be changed in place.`;
  const difference = {
    original: normalise(live),
    updated: normalise(successor?.object ?? merged),
    unknown: successor?.unknown.length ? successor.unknown : undefined,
  };
  if (!fresh?.ok || !mayReplace) {
    const advice = fresh
      ? `Undo the change, or ${deployer ? `have the object deleted, so that ${deployer.name} creates it again` : 'pass --allow-replace to delete the object and create it again'}.`
      : `Undo the change: a ${id.kind} is never replaced, because of what would be lost with it.`;
    return { ...errorVerdict('immutable', `${fields} ${advice}`, 'server'), ...difference };
  }
  const deletion = await context.cluster.dryRun.delete(resource, id, { uid: live.metadata.uid });
  if (!deletion.ok) return refusalVerdict(deletion.failure, subject.sensitive);
  return {
    type: 'Update',
    replace: true,
    verified: fresh.verified,
    message: `${fields} The object is deleted and created again.`,
    ...difference,
    findings: fresh.findings,
  };
}
