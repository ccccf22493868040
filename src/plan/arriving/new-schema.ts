// Predicts a custom resource whose CRD is new, or changes its schema, in the same change.
import { type Failure, isManifestFault } from '../../cluster/failure.ts';
import { conform, schemaOf } from '../../crd/conform.ts';
import { metadataProblems } from '../../crd/metadata.ts';
import type { Violation } from '../../crd/validate.ts';
import { applyLocally } from '../../diff/local-apply.ts';
import { normalise } from '../../diff/normalise.ts';
import { unique } from '../../model/collections.ts';
import { servedVersion } from '../../model/crd.ts';
import { finding } from '../../model/finding.ts';
import { describeId } from '../../model/identity.ts';
import { at, isEqual, textAt, valueAt, without } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { type Action, errorVerdict, isWrite, type Verdict, withFindings } from '../../model/plan.ts';
import { isAtLeast } from '../../model/version.ts';
import { enumerate } from '../../model/words.ts';
import { classify, conflictVerdict } from '../classify.ts';
import { namespaceKey } from '../dependencies.ts';
import { refusalVerdict } from '../refusal.ts';
import type { Subject } from '../trial.ts';
import { attempt } from './attempt.ts';

const RATCHETING_SINCE = 30;

/** Whether today's server would judge this version by another schema than the apply will. */
export const isSchemaChanging = (crd: Action, version: string): boolean =>
  isWrite(crd) &&
  !isEqual(schemaOf(servedVersion(crd.original, version)), schemaOf(servedVersion(crd.updated, version)));

/** What stands in the way, apart from the schema. The server cannot be asked about a kind that it does not have. */
async function obstacleTo({ id, resource, live, context }: Subject): Promise<Verdict | undefined> {
  const isHomeless =
    id.namespace &&
    !context.predictionOf(namespaceKey(id.namespace)) &&
    (await context.facts.namespace(id.namespace)) === 'absent';
  if (isHomeless)
    return errorVerdict(
      'missing-namespace',
      `The namespace "${id.namespace}" does not exist. Add it to the package, or create it first.`,
    );
  const denials = await Promise.all(
    (live ? ['patch'] : ['patch', 'create']).map((verb) =>
      context.facts.denialOf(verb, resource, id.namespace, id.name),
    ),
  );
  const denial = denials.find(Boolean);
  return denial && refusalVerdict(denial, false);
}

/** Today's dry-run still knows about rights, conflicts and admission. A refusal by the old schema means nothing. */
async function askToday(
  subject: Subject,
  force: boolean,
  crd: Action,
  local: KubeObject,
): Promise<{ refusal?: Failure; mutated?: KubeObject }> {
  const trial = await attempt(subject, subject.desired, force);
  if (!trial.ok)
    return isManifestFault(trial.failure) ||
      (trial.failure.status === 422 && !/denied (?:the )?request/.test(trial.failure.message))
      ? {}
      : { refusal: trial.failure };
  const expected = conform(local, schemaOf(servedVersion(crd.original, subject.resource.version))).object;
  return trial.verified === 'none' || isEqual(normalise(expected), normalise(trial.result))
    ? {}
    : { mutated: trial.result };
}

export async function schemaVerdict(
  subject: Subject,
  crd: Action,
  isServed: boolean,
  force: boolean,
): Promise<Verdict> {
  const { resource, desired, context } = subject;
  const definition = crd.updated ?? crd.live;
  const version = servedVersion(definition, resource.version);
  const schema = schemaOf(version);
  const title = `the incoming ${describeId(crd.id)}`;
  if (!version)
    return errorVerdict(
      'unknown-kind',
      `Version ${resource.version} is not served by ${title}. Change the apiVersion.`,
      'schema',
    );

  // Without a conversion webhook, the versions of an object differ in nothing but their name.
  const live = subject.live && { ...subject.live, apiVersion: desired.apiVersion };
  const isConverted =
    subject.live !== undefined &&
    !isServed &&
    textAt(definition, 'spec', 'conversion', 'strategy') === 'Webhook';
  const local = applyLocally(live, desired, context.options.manager);
  if (local.conflicts.length > 0 && !force)
    return conflictVerdict(local.conflicts, await schemaVerdict(subject, crd, isServed, true));
  const obstacle = isServed ? undefined : await obstacleTo(subject);
  if (obstacle) return obstacle;
  const today = isServed ? await askToday(subject, force, crd, local.object) : {};
  if (today.refusal) return refusalVerdict(today.refusal, subject.sensitive);

  const hasOwnStatus = at(version, 'subresources', 'status') !== undefined;
  const merged = conform(today.mutated ?? local.object, schema).object;
  const result = hasOwnStatus ? (without(merged, 'status') as KubeObject) : merged;
  const { violations, unchecked } = (await import('../../crd/validate.ts')).validateObjects(schema, [result]);
  // From 1.30 on, an update may keep a value that has become invalid.
  const isTolerated = ({ steps }: Violation): boolean =>
    live !== undefined &&
    isAtLeast(context.cluster.info.version, RATCHETING_SINCE) &&
    isEqual(valueAt(live, steps), valueAt(result, steps));
  const verdict = classify(live, result, isConverted ? 'none' : 'schema');
  const problems = [
    ...metadataProblems(desired),
    ...conform(desired, schema).pruned.map((path) => `${path} is not a known field`),
    ...(violations[0] ?? []).filter((violation) => !isTolerated(violation)).map(({ message }) => message),
  ];
  if (problems.length > 0)
    return errorVerdict(
      'invalid',
      `By ${title}, ${enumerate(unique(problems))}. Mend the manifest.`,
      'schema',
    );
  return withFindings(verdict, [
    ...(unchecked.length > 0 && isWrite(verdict)
      ? [finding('unverified', `Not checked, because its CRD changes too: ${enumerate(unchecked, 10)}.`)]
      : []),
    ...(isConverted
      ? [
          finding(
            'unverified',
            `The live object was read as ${subject.live?.apiVersion}. A webhook converts it, so the difference is not exact.`,
          ),
        ]
      : []),
  ]);
}
