// `managedFields` names the version at which each manager last wrote, and every apply converts the object to each of
// those. So a CRD's change can make an object impossible to apply, although its manifest is fine.
import { conform, schemaOf } from '../../objects/crd/conform.ts';
import { errorResult, type Failed } from '../../model/action.ts';
import { unique } from '../../model/collections.ts';
import { splitApiVersion } from '../../model/identity.ts';
import { type Json, listAt, textAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import { managedEntries } from '../../objects/ssa/managed-fields.ts';
import type { DryRunInput } from './result.ts';

/** The other versions that the live object's field owners are recorded at. */
export const recordedVersions = (live: KubeObject | undefined, desired: KubeObject): string[] =>
  unique(
    managedEntries(live).flatMap(({ apiVersion }) =>
      apiVersion && apiVersion !== desired.apiVersion ? [apiVersion] : [],
    ),
  );

/** `crd` is the definition as it will be. */
export function oldVersionProblem(
  { live, desired, request }: DryRunInput,
  crd: KubeObject,
): Failed | undefined {
  if (request.type !== 'apply') return undefined;
  const versionOf = (apiVersion: string): Json | undefined =>
    listAt(crd, 'spec', 'versions').find(
      (entry) => textAt(entry, 'name') === splitApiVersion(apiVersion).version,
    );
  const problems = recordedVersions(live, desired).flatMap((apiVersion) => {
    const old = versionOf(apiVersion);
    if (!old)
      return [`${apiVersion}, which its CRD drops. Apply the object at the new version in an earlier change`];
    // Without a webhook, a conversion changes nothing but the version's name.
    if (textAt(crd, 'spec', 'conversion', 'strategy') === 'Webhook') return [];
    const stored = conform(desired, schemaOf(versionOf(desired.apiVersion))).object;
    const { pruned } = conform(stored, schemaOf(old));
    return pruned.length > 0
      ? [`${apiVersion}, whose schema lacks ${enumerate(pruned)}. Add that to the old version too`]
      : [];
  });
  return problems[0]
    ? errorResult(
        'invalid',
        `The live object's managedFields name ${problems[0]}, or clear its managedFields.`,
        'schema',
      )
    : undefined;
}
