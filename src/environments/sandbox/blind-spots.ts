// What a sandbox gets wrong only because it is not the real cluster: it has no controllers, no webhooks, and no objects
// but the repository's.
import type { Failure } from '../../cluster/failure.ts';
import { isConversionFault, lacksPolicyParameters, rejectionOf } from '../../cluster/rejection.ts';
import { type Action, hasReason, isWrite, withFindings, withResult } from '../../model/action.ts';
import { finding } from '../../model/finding.ts';
import { describeId, type GroupKind, idOf, isKind, keyOf, kindKey, named } from '../../model/identity.ts';
import { at, listAt, numberAt, textAt } from '../../model/json.ts';
import { JOB, MUTATING_WEBHOOKS, SERVICE_ACCOUNT, STORAGE_CLASS } from '../../model/kinds.ts';
import { annotationOf, type KubeObject } from '../../model/object.ts';
import { count } from '../../model/words.ts';
import { normalise } from '../../objects/diff/normalise.ts';
import { admissionMatcher, asksWho } from '../../plan/admission-match.ts';
import { objectsOf } from './contents.ts';
import type { FilledSandbox } from './fill.ts';
import type { Seeded } from './seed.ts';

const CONVERTED = 'A webhook converts it between versions, and a sandbox cannot run that.';

type SandboxFacts = Pick<FilledSandbox, 'contents' | 'kinds' | 'policies' | 'podStandIns'>;

const declaredOf = ({ contents }: SandboxFacts, kind: GroupKind): KubeObject[] =>
  objectsOf([...contents.deployed, ...contents.branch]).filter((object) => isKind(idOf(object), kind));

/** An empty class name asks for no class, and such a claim cannot grow in any cluster. */
function hasUnknownClass(claim: KubeObject, sandbox: SandboxFacts): boolean {
  const name = textAt(claim, 'spec', 'storageClassName');
  const isItsClass = (storageClass: KubeObject): boolean =>
    name === undefined
      ? annotationOf(storageClass, 'storageclass.kubernetes.io/is-default-class') === 'true'
      : storageClass.metadata.name === name;
  return name !== '' && !declaredOf(sandbox, STORAGE_CLASS).some(isItsClass);
}

/** Why the server's refusal of `object` says nothing about the real cluster, as a sentence. */
export function excuseInSandbox(
  failure: Failure,
  object: KubeObject,
  sandbox: SandboxFacts,
): string | undefined {
  const [rejection, id] = [rejectionOf(failure), idOf(object)];
  if (isConversionFault(failure)) return CONVERTED;
  switch (rejection.type) {
    case 'old-managed-fields':
      return sandbox.kinds.converted.has(kindKey(id)) ? CONVERTED : undefined;
    case 'not-expandable':
      return hasUnknownClass(object, sandbox)
        ? 'Its StorageClass is in no manifest, so whether it can grow is not known.'
        : undefined;
    case 'missing-reference': {
      // The server's caches may not have the stand-in yet.
      const needed = named(
        rejection.kind,
        isKind(rejection.kind, SERVICE_ACCOUNT) ? id.namespace : '',
        rejection.name,
      );
      return sandbox.podStandIns.has(keyOf(needed)) ? `${describeId(needed)} is in no manifest.` : undefined;
    }
    case 'admission': {
      const policy = sandbox.policies.find(({ metadata }) => metadata.name === rejection.names[0]);
      const name = policy && describeId(idOf(policy));
      if (policy && lacksPolicyParameters(failure))
        return `${name} needs parameters that are in no manifest.`;
      return policy && asksWho(policy)
        ? `${name} asks who deploys it, and a sandbox cannot answer as the deployer.`
        : undefined;
    }
    default:
      return undefined;
  }
}

/** The real cluster has removed such a Job by the time that its next version comes, so nothing in it is immutable. */
export function withExpiredJob(action: Action): Action {
  const seconds = numberAt(action.live, 'spec', 'ttlSecondsAfterFinished');
  if (action.type !== 'Error' || action.reason !== 'immutable' || !isKind(action.id, JOB)) return action;
  if (seconds === undefined || at(action.live, 'spec', 'suspend') === true || !action.updated) return action;
  const why = `The base's Job removes itself ${count(seconds, 'second')} after it finishes, and is taken to be gone. While it is there, this change is refused as immutable.`;
  return withResult(
    { ...action, live: undefined },
    {
      type: 'Create',
      verified: 'stand-in',
      updated: action.updated,
      unknown: action.unknown,
      findings: [finding('unverified', why)],
    },
  );
}

/** All versions of a stand-in are views of the same content. Those of the real CRD may not be, so a move between them is shown. */
export function withVersionChange(action: Action, { desired: { apiVersion } }: Seeded): Action {
  const { live, verified, findings } = action;
  if (!live || live.apiVersion === apiVersion || (action.type !== 'Update' && action.type !== 'Unchanged'))
    return action;
  if (action.type === 'Update') return { ...action, original: { ...action.original, apiVersion } };
  const updated = normalise(live);
  return { ...action, type: 'Update', verified, findings, original: { ...updated, apiVersion }, updated };
}

/** An Error stays one, since most webhooks only add what is optional. But the reader should know of the webhook. */
export function withMutatingWebhooks(actions: readonly Action[], sandbox: SandboxFacts): readonly Action[] {
  if (!actions.some((action) => hasReason(action, 'invalid'))) return actions;
  const webhooks = declaredOf(sandbox, MUTATING_WEBHOOKS).flatMap((each) => listAt(each, 'webhooks'));
  return actions.map((action) => {
    const webhook =
      hasReason(action, 'invalid') &&
      action.verified === 'server' &&
      webhooks.find((each) => admissionMatcher(each, listAt(each, 'rules'))(action, undefined));
    const why = `A sandbox cannot run the webhook "${textAt(webhook, 'name')}", which may alter it so that it passes.`;
    return webhook ? withFindings(action, [finding('unverified', why)]) : action;
  });
}

/** Why the server's answer for this object is no comparison with the base's version of it, as a sentence. */
export function whyIncomparable(action: Action, before: Seeded, { kinds }: SandboxFacts): string | undefined {
  if (before.problem && isWrite(action))
    return "The sandbox could not take the base's version, so the two manifests were only compared.";
  const isConverted =
    kinds.converted.has(kindKey(action.id)) && before.desiredObject.version !== action.version;
  return isConverted && (isWrite(action) || action.type === 'Unchanged')
    ? `${CONVERTED} The two manifests were only compared.`
    : undefined;
}
