// Tries a new object in an existing namespace, when its own cannot take it yet.
import { unique } from '../../model/collections.ts';
import { idOf, isKind } from '../../model/identity.ts';
import { POD } from '../../model/kinds.ts';
import { annotationOf, type KubeObject, withMetadata } from '../../model/object.ts';
import { serverWords } from '../refusal.ts';
import { type DryRunInput, type DryRunResult, localResult, toDryRunResult } from './result.ts';
import { underFreeName, withPlaceholders } from './substitutions.ts';

const LIMIT_RANGER = 'kubernetes.io/limit-ranger';

/**
 * A create cannot merge with a live object, and is validated before its name is looked up. So the first try checks the
 * real name, and AlreadyExists means only that the host has a namesake; then a free name gives the result.
 */
async function createIn(host: string, body: KubeObject, input: DryRunInput): Promise<DryRunResult> {
  const { resource, context } = input;
  const create = async (object: KubeObject): Promise<DryRunResult> =>
    toDryRunResult(
      await context.cluster.dryRun.create(
        resource,
        withMetadata(object, { namespace: host }),
        context.options.manager,
      ),
      input,
      'stand-in',
    );
  const first = await create(body);
  if (first.ok || first.failure.reason !== 'AlreadyExists') return first;
  const alias = underFreeName(body);
  const second = await create(alias.body);
  return second.ok ? { ...second, result: alias.restore(second.result) } : second;
}

/** Whether the answer is about the host (its rights, quota, limits or policies) rather than about the object. */
function isAboutHost(dryRun: DryRunResult, body: KubeObject): boolean {
  if (dryRun.ok) return annotationOf(dryRun.result, LIMIT_RANGER) !== annotationOf(body, LIMIT_RANGER);
  const { status, message } = dryRun.failure;
  if (/no PriorityClass with name|RuntimeClass .* not found/.test(message)) return false;
  // A host's default limit can also make a Pod's own request invalid.
  const mayBeLimit = isKind(idOf(body), POD) && /resources\.(?:requests|limits)/.test(message);
  return (
    status === 403 ||
    status === 404 ||
    mayBeLimit ||
    /denied (?:the )?request|does not support dry run/.test(message)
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
      if (!dryRun.ok) return dryRun;
      const findings = dryRun.findings.filter(
        ({ message }) => !/PodSecurity|ValidatingAdmissionPolicy/.test(message),
      );
      return {
        ...dryRun,
        findings,
        result: withMetadata(secret.restore(dryRun.result), { namespace: id.namespace }),
      };
    }
    if (!dryRun.ok) refusals.add(serverWords(dryRun.failure, input.sensitive));
  }
  const [reason = "Another namespace's LimitRange would change the result."] = refusals;
  return localResult(input, body, `${why}, and a stand-in could not be tried in another. ${reason}`);
}
