// After client-side apply, the first real apply also removes what has left the manifest. No dry-run shows that,
// because it takes a hand-over of the fields and a second apply.
import { finding } from '../../model/finding.ts';
import { isEqual } from '../../model/json.ts';
import { type KubeObject, withMetadata } from '../../model/object.ts';
import { normalise } from '../../objects/diff/normalise.ts';
import { withoutFields } from '../../objects/ssa/field-sets.ts';
import { managedEntries } from '../../objects/ssa/managed-fields.ts';
import { probeContent } from './probe.ts';
import { type Accepted, type DryRunInput, type DryRunResult, rejected } from './result.ts';

/** Puts `stripped` to the server in place of the dry-run's result, so that defaults come back. */
async function withRemovals(
  dryRun: Accepted,
  stripped: KubeObject,
  input: DryRunInput,
): Promise<DryRunResult> {
  if (!input.live || isEqual(normalise(stripped), normalise(dryRun.result))) return dryRun;
  const answer = await probeContent(input, input.live, stripped);
  if (answer.ok)
    return {
      ...dryRun,
      result: withMetadata(answer.value, { managedFields: dryRun.result.metadata.managedFields }),
    };
  if (dryRun.verified === 'server') return rejected(answer.failure, 'server');
  const why =
    'Fields that an earlier client-side apply set are removed. The server may put some of them back as defaults.';
  return {
    ...dryRun,
    result: stripped,
    verified: 'none',
    findings: [...dryRun.findings, finding('unverified', why)],
  };
}

export async function afterMigration(dryRun: Accepted, input: DryRunInput): Promise<DryRunResult> {
  const entries = managedEntries(dryRun.result);
  const { rules } = input.context;
  const migrating = rules.update.absorbedManagers(entries, dryRun.result);
  const tidied = rules.update.cleanUp(dryRun.result);
  // A result that was worked out locally has the removals already.
  if (
    (migrating.length === 0 && tidied === dryRun.result) ||
    dryRun.verified === 'none' ||
    input.request.type !== 'apply'
  )
    return dryRun;
  const kept = entries.filter((entry) => !migrating.includes(entry)).map(({ fieldsV1 }) => fieldsV1 ?? {});
  const handedOver = migrating.filter(({ apiVersion }) => apiVersion === dryRun.result.apiVersion);
  return withRemovals(
    dryRun,
    handedOver.reduce((object, { fieldsV1 }) => withoutFields(object, fieldsV1 ?? {}, kept), tidied),
    input,
  );
}
