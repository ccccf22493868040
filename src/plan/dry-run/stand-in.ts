// Tries a new object in an existing namespace, when its own cannot take it yet.
import { failureOf } from '../../cluster/failure.ts';
import { isNamespaceWarning } from '../../cluster/rejection.ts';
import { serverWords } from '../../cluster/server-words.ts';
import { unique } from '../../model/collections.ts';
import { idOf, isKind, keyOf, named } from '../../model/identity.ts';
import { POD, SERVICE_ACCOUNT } from '../../model/kinds.ts';
import { annotationOf, type KubeObject, withMetadata } from '../../model/object.ts';
import { serviceAccountOf } from '../../model/workloads.ts';
import {
  type DryRunInput,
  type DryRunResult,
  localResult,
  rejected,
  sendCreate,
  toDryRunResult,
} from './result.ts';
import { asDefaultAccount, underFreeName, withPlaceholders } from './substitutions.ts';

const LIMIT_RANGER = 'kubernetes.io/limit-ranger';

/**
 * A create cannot merge with a live object, and is validated before its name is looked up. So the first try checks the
 * real name, and AlreadyExists means only that `host`, the stand-in namespace, has an object of that name. A second
 * try under a free name then gives the result.
 */
async function createIn(host: string, body: KubeObject, input: DryRunInput): Promise<DryRunResult> {
  const create = async (object: KubeObject): Promise<DryRunResult> => {
    const answer = await sendCreate(input, withMetadata(object, { namespace: host }));
    const own = answer.ok
      ? { ...answer, warnings: answer.warnings.filter((text) => !isNamespaceWarning(text)) }
      : answer;
    return toDryRunResult(own, input, 'stand-in');
  };
  const first = await create(body);
  if (first.ok || first.rejection.type !== 'already-exists') return first;
  const alias = underFreeName(body);
  const second = await create(alias.body);
  return second.ok ? { ...second, result: alias.restore(second.result) } : second;
}

/**
 * Whether the answer comes from the rights, quota, limits or policies of the stand-in namespace, and so says nothing
 * about the object.
 */
function isAboutHost(dryRun: DryRunResult, body: KubeObject): boolean {
  if (dryRun.ok) return annotationOf(dryRun.result, LIMIT_RANGER) !== annotationOf(body, LIMIT_RANGER);
  const { rejection, failure } = dryRun;
  if (rejection.type === 'missing-reference') return isKind(rejection.kind, SERVICE_ACCOUNT);
  // A default limit of the stand-in namespace can also make a Pod's own request invalid.
  if (rejection.type === 'invalid')
    return (
      isKind(idOf(body), POD) &&
      rejection.fields.some((field) => /resources\.(?:requests|limits)/.test(field))
    );
  return (
    [403, 404].includes(failure.status) || rejection.type === 'admission' || rejection.type === 'no-dry-run'
  );
}

export async function tryStandIn(input: DryRunInput, body: KubeObject, why: string): Promise<DryRunResult> {
  const { id, context } = input;
  const secret = withPlaceholders(body);
  const refusals = new Set<string>();
  for (const host of unique([context.cluster.namespace, 'default', 'kube-public']).filter(
    (name) => name !== id.namespace,
  )) {
    const dryRun = await createIn(host, secret.body, input);
    if (!isAboutHost(dryRun, body)) {
      return dryRun.ok
        ? { ...dryRun, result: withMetadata(secret.restore(dryRun.result), { namespace: id.namespace }) }
        : dryRun;
    }
    if (!dryRun.ok) refusals.add(serverWords(dryRun.failure, input.sensitive));
  }
  const [reason = "Another namespace's LimitRange would change the result."] = refusals;
  return localResult(input, body, `${why}, and a stand-in could not be tried in another. ${reason}`);
}

/** For an object whose Namespace arrives in the same change. */
export async function tryInNewNamespace(input: DryRunInput, body: KubeObject): Promise<DryRunResult> {
  const { id, resource, context } = input;
  // The refused dry-run has shown the right to patch there, but not the right to create.
  const denial = await context.facts.denialOf('create', resource, id.namespace);
  if (denial) return rejected(denial, 'server');
  const why = `Its namespace ${id.namespace} arrives in the same change`;
  if (!isKind(id, POD)) return tryStandIn(input, body, why);

  // The new namespace will have only `default` and the package's own ServiceAccounts, whatever the stand-in namespace
  // has.
  const name = serviceAccountOf(body);
  const key = keyOf(named(SERVICE_ACCOUNT, id.namespace, name));
  const account = await context.plannedAction(key);
  if (!account && name !== 'default') {
    const message = `The ServiceAccount "${name}" is not in the package, so the new namespace will not have it. Add it.`;
    return rejected(failureOf(403, { message }, ''), 'local');
  }
  const substitution = asDefaultAccount(body, account?.desired);
  const dryRun = await tryStandIn(input, substitution.body, why);
  return dryRun.ok
    ? { ...dryRun, result: substitution.restore(dryRun.result), needs: account ? [key] : [] }
    : dryRun;
}
