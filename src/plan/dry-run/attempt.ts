// Gets the best answer there is for one apply: a dry-run, a stand-in, or a local guess that says what it is.
import { describeId, idOf, keyOf } from '../../model/identity.ts';
import { isEqual, isList, isRecord, type Json, setAt, textAt } from '../../model/json.ts';
import { RBAC_GROUP } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import { namespaceKey } from '../dependencies.ts';
import { sendWrite } from '../write.ts';
import { isUncheckable, NO_RIGHT, withAdmissionDefaults } from './admission-config.ts';
import { prerequisiteOf } from './prerequisites.ts';
import { unraced } from './races.ts';
import { type DryRunInput, type DryRunResult, localResult, sendCreate, toDryRunResult } from './result.ts';
import { tryInNewNamespace, tryStandIn } from './stand-in.ts';

/** A create is admitted and validated before its name is looked up, so AlreadyExists means that it passed. */
async function createHook(input: DryRunInput, body: KubeObject): Promise<DryRunResult> {
  const dryRun = toDryRunResult(await sendCreate(input, body), input, 'server');
  if (dryRun.ok) return dryRun;
  const { type } = dryRun.rejection;
  if (type === 'already-exists')
    return { ok: true, result: body, verified: 'server', findings: [], needs: [] };
  if (!body.metadata.name) {
    // The server picks another name for each request, and the same plan has to give the same words.
    const message = dryRun.failure.message.replace(/"([\w.-]+)[a-z0-9]{5}"/, (whole, stem: string) =>
      stem === input.id.name ? `"${stem}"` : whole,
    );
    return { ...dryRun, failure: { ...dryRun.failure, message } };
  }
  if (!['quota', 'port-taken', 'address-taken'].includes(type)) return dryRun;
  const old = await input.context.cluster.reader.get(input.resource, input.id);
  return old.ok && old.value
    ? localResult(input, body, 'The object of its last run is in the way of a dry-run.')
    : dryRun;
}

async function write(input: DryRunInput, body: KubeObject): Promise<DryRunResult> {
  const { resource, live, request, context } = input;
  const { dryRun, reader } = context.cluster;
  const answer = await sendWrite(dryRun, reader, { request, resource, body, live });
  return toDryRunResult(await unraced(answer, input), input, 'server');
}

async function ask(input: DryRunInput, body: KubeObject): Promise<DryRunResult> {
  const { id, context } = input;
  const dryRun = await (input.isHook ? createHook : write)(input, body);
  const awaitsNamespace =
    !dryRun.ok &&
    dryRun.rejection.type === 'missing-namespace' &&
    context.plannedAction(namespaceKey(id.namespace)) !== undefined;
  return awaitsNamespace ? tryInNewNamespace(input, body) : dryRun;
}

/** The server gives a binding's references their API group. */
function withBindingDefaults(body: KubeObject): KubeObject {
  if (idOf(body).group !== RBAC_GROUP || !isRecord(body.roleRef)) return body;
  const grouped = (reference: Json): Json =>
    textAt(reference, 'kind') === 'ServiceAccount'
      ? setAt(reference, ['apiGroup'], undefined)
      : setAt(reference, ['apiGroup'], textAt(reference, 'apiGroup') || RBAC_GROUP);
  return {
    ...body,
    roleRef: grouped(body.roleRef),
    ...(isList(body.subjects) && { subjects: body.subjects.map(grouped) }),
  };
}

export async function attempt(input: DryRunInput, body: KubeObject): Promise<DryRunResult> {
  const dryRun = await ask(input, body);
  if (dryRun.ok) return dryRun;
  const { rejection } = dryRun;
  const excuse = input.context.cluster.excuse(input.resource, dryRun.failure, body);
  if (excuse) return localResult(input, body, excuse);
  if (rejection.type === 'no-dry-run')
    return localResult(
      input,
      body,
      `The admission webhook "${rejection.names[0]}" does not support dry run.`,
    );
  if (isUncheckable(input.id, rejection, input.context.options))
    return localResult(input, withAdmissionDefaults(body), NO_RIGHT);
  const prerequisite = prerequisiteOf(rejection, body, input.live, input.context.pendingWrites);
  if (!prerequisite) return dryRun;

  const { providers, substitution, elsewhere } = prerequisite;
  const why = `The server refuses it until ${enumerate(providers.map(({ id }) => describeId(id)))} of this change is applied`;
  let outcome: DryRunResult = localResult(input, withBindingDefaults(body), `${why}.`);
  if (elsewhere) outcome = await tryStandIn(input, body, why);
  else if (substitution && !isEqual(substitution.body, body)) {
    const inner = await attempt(input, substitution.body);
    if (inner.ok)
      outcome = {
        ...inner,
        result: substitution.restore(inner.result),
        verified: inner.verified === 'none' ? 'none' : 'stand-in',
      };
    // The substitute runs as the `default` account. If that is missing, it says nothing about the real object.
    else if (inner.rejection.type !== 'missing-reference' || inner.rejection.name !== 'default')
      outcome = inner;
  }
  return outcome.ok
    ? { ...outcome, needs: [...outcome.needs, ...providers.map(({ id }) => keyOf(id))] }
    : outcome;
}
