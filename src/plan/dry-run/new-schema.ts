// Predicts a custom resource whose CRD is new, or changes its schema, in the same change.
import type { Failure } from '../../cluster/failure.ts';
import type { Rejection } from '../../cluster/rejection.ts';
import { conform, schemaOf } from '../../objects/crd/conform.ts';
import { metadataProblems } from '../../objects/crd/metadata.ts';
import type { Violation } from '../../objects/crd/validate.ts';
import { normalise } from '../../objects/diff/normalise.ts';
import {
  type Action,
  type ActionResult,
  errorResult,
  isWrite,
  sidesOf,
  withFindings,
} from '../../model/action.ts';
import { unique } from '../../model/collections.ts';
import { servedVersion } from '../../model/crd.ts';
import { finding } from '../../model/finding.ts';
import { describeId } from '../../model/identity.ts';
import { at, isEqual, textAt, valueAt, without } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { isAtLeast } from '../../model/version.ts';
import { enumerate } from '../../model/words.ts';
import { applyLocally } from '../../objects/ssa/local-apply.ts';
import { classify, conflictResult } from '../classify.ts';
import { namespaceKey } from '../dependencies.ts';
import { rejectedResult } from '../rejected.ts';
import { attempt } from './attempt.ts';
import { type DryRunInput, forced, mayConflict } from './result.ts';

const RATCHETING_SINCE = 30;
const BY_SCHEMA: readonly Rejection['type'][] = ['invalid', 'immutable', 'malformed', 'old-managed-fields'];

/** Whether today's server would judge this version by another schema than the apply will. */
export const isSchemaChanging = (crd: Action, version: string): boolean =>
  isWrite(crd) &&
  !isEqual(
    schemaOf(servedVersion(sidesOf(crd).original, version)),
    schemaOf(servedVersion(crd.updated, version)),
  );

/**
 * A missing namespace or right. They are checked one by one, because a kind that is not served yet cannot be dry-run.
 */
async function obstacleTo({ id, resource, live, context }: DryRunInput): Promise<ActionResult | undefined> {
  const lacksNamespace =
    id.namespace &&
    !context.plannedAction(namespaceKey(id.namespace)) &&
    (await context.facts.namespace(id.namespace)) === 'absent';
  if (lacksNamespace)
    return errorResult(
      'missing-namespace',
      `The namespace "${id.namespace}" does not exist. Add it to the package, or create it first.`,
    );
  const denials = await Promise.all(
    (live ? ['patch'] : ['patch', 'create']).map((verb) =>
      context.facts.denialOf(verb, resource, id.namespace, id.name),
    ),
  );
  const denial = denials.find(Boolean);
  return denial && rejectedResult(denial, false);
}

/**
 * A dry-run under the current CRD still checks rights, conflicts and admission. Its schema errors are ignored, since
 * the schema changes.
 */
async function askToday(
  input: DryRunInput,
  crd: Action,
  local: KubeObject,
): Promise<{ refusal?: Failure; mutated?: KubeObject }> {
  const dryRun = await attempt(input, input.desired);
  if (!dryRun.ok) return BY_SCHEMA.includes(dryRun.rejection.type) ? {} : { refusal: dryRun.failure };
  const expected = conform(
    local,
    schemaOf(servedVersion(sidesOf(crd).original, input.resource.version)),
  ).object;
  return dryRun.verified === 'none' || isEqual(normalise(expected), normalise(dryRun.result))
    ? {}
    : { mutated: dryRun.result };
}

export async function resultBySchema(
  input: DryRunInput,
  crd: Action,
  isServed: boolean,
): Promise<ActionResult> {
  const { resource, desired, context } = input;
  const definition = sidesOf(crd).updated ?? crd.live ?? crd.desired;
  const version = servedVersion(definition, resource.version);
  const schema = schemaOf(version);
  const title = `the incoming ${describeId(crd.id)}`;
  if (!version)
    return errorResult(
      'unknown-kind',
      `Version ${resource.version} is not served by ${title}. Change the apiVersion.`,
      'schema',
    );

  // Without a conversion webhook, the versions of an object differ in nothing but their name.
  const live = input.live && { ...input.live, apiVersion: desired.apiVersion };
  const isConverted =
    input.live !== undefined &&
    !isServed &&
    textAt(definition, 'spec', 'conversion', 'strategy') === 'Webhook';
  const local = applyLocally(live, desired, input.request.manager);
  if (local.conflicts.length > 0 && mayConflict(input))
    return conflictResult(local.conflicts, await resultBySchema(forced(input), crd, isServed));
  const obstacle = isServed ? undefined : await obstacleTo(input);
  if (obstacle) return obstacle;
  const today = isServed ? await askToday(input, crd, local.object) : {};
  if (today.refusal) return rejectedResult(today.refusal, input.sensitive);

  const hasOwnStatus = at(version, 'subresources', 'status') !== undefined;
  const written = {
    ...(today.mutated ?? local.object),
    ...(desired.status !== undefined && { status: desired.status }),
  };
  const merged = conform(written, schema).object;
  const result = hasOwnStatus ? (without(merged, 'status') as KubeObject) : merged;
  const { violations, unchecked } = (await import('../../objects/crd/validate.ts')).validateObjects(schema, [
    result,
  ]);
  // From 1.30 on, an update may keep a value that has become invalid.
  const isTolerated = ({ steps }: Violation): boolean =>
    live !== undefined &&
    isAtLeast(context.cluster.info.version, RATCHETING_SINCE) &&
    isEqual(valueAt(live, steps), valueAt(result, steps));
  const classified = classify(
    live,
    result,
    isConverted ? 'none' : 'schema',
    [],
    !hasOwnStatus && desired.status !== undefined,
  );
  const problems = [
    ...metadataProblems(desired),
    ...conform(desired, schema).pruned.map((path) => `${path} is not a known field`),
    ...(violations[0] ?? []).filter((violation) => !isTolerated(violation)).map(({ message }) => message),
  ];
  if (problems.length > 0)
    return errorResult('invalid', `By ${title}, ${enumerate(unique(problems))}. Fix the manifest.`, 'schema');
  return withFindings(classified, [
    ...(unchecked.length > 0 && isWrite(classified)
      ? [finding('unverified', `Not checked, because its CRD changes too: ${enumerate(unchecked, 10)}.`)]
      : []),
    ...(isConverted
      ? [
          finding(
            'unverified',
            `The live object was read as ${input.live?.apiVersion}. A webhook converts it, so the difference is not exact.`,
          ),
        ]
      : []),
  ]);
}
