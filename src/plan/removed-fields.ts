// After client-side apply, the first real apply also removes what has left the manifest. No dry-run shows that,
// because it takes a hand-over of the fields and a second apply.
import { withoutFields } from '../diff/field-sets.ts';
import { clientSideEntries, managedEntries, type ManagedEntry } from '../diff/managed-fields.ts';
import { normalise } from '../diff/normalise.ts';
import { finding } from '../model/finding.ts';
import { isEqual } from '../model/json.ts';
import { type KubeObject, withMetadata } from '../model/object.ts';
import { clientSideOf } from './client-side.ts';
import { probeContent } from './probe.ts';
import type { Accepted, Subject, Trial } from './trial.ts';

/** Puts `stripped` to the server in place of the trial's result, so that defaults come back. */
async function withRemovals(trial: Accepted, stripped: KubeObject, subject: Subject): Promise<Trial> {
  if (!subject.live || isEqual(normalise(stripped), normalise(trial.result))) return trial;
  const answer = await probeContent(subject, subject.live, stripped);
  if (answer.ok)
    return {
      ...trial,
      result: withMetadata(answer.value, { managedFields: trial.result.metadata.managedFields }),
    };
  if (trial.verified === 'server') return { ...answer, verified: 'server' };
  const why =
    'Fields that an earlier client-side apply set are removed. The server may put some of them back as defaults.';
  return {
    ...trial,
    result: stripped,
    verified: 'none',
    findings: [...trial.findings, finding('unverified', why)],
  };
}

/** The entries whose fields the apply takes for its own. */
export const absorbedEntries = (
  entries: readonly ManagedEntry[],
  result: KubeObject,
  { context }: Subject,
): ManagedEntry[] => context.inventory.deployer?.absorbs?.(entries, result) ?? clientSideEntries(entries);

export async function afterMigration(trial: Accepted, subject: Subject): Promise<Trial> {
  const entries = managedEntries(trial.result);
  const migrating = absorbedEntries(entries, trial.result, subject);
  const tidied = subject.context.inventory.deployer?.tidy?.(trial.result) ?? trial.result;
  // A result that was worked out locally has the removals already.
  if (
    (migrating.length === 0 && tidied === trial.result) ||
    trial.verified === 'none' ||
    clientSideOf(subject)
  )
    return trial;
  const kept = entries.filter((entry) => !migrating.includes(entry)).map(({ fieldsV1 }) => fieldsV1 ?? {});
  const handedOver = migrating.filter(({ apiVersion }) => apiVersion === trial.result.apiVersion);
  return withRemovals(
    trial,
    handedOver.reduce((object, { fieldsV1 }) => withoutFields(object, fieldsV1 ?? {}, kept), tidied),
    subject,
  );
}
