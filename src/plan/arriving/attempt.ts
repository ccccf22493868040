// Gets the best answer there is for one apply: a dry-run, a stand-in, or a local guess that says what it is.
import { describeId, idOf, keyOf } from '../../model/identity.ts';
import { isEqual, isList, isRecord, type Json, setAt, textAt } from '../../model/json.ts';
import { RBAC_GROUP } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import { clientSideOf, tryClientSide } from '../client-side.ts';
import { namespaceKey } from '../dependencies.ts';
import { unraced } from '../races.ts';
import { isUncheckable, NO_RIGHT, withAdmissionDefaults } from '../read-only.ts';
import { isMissingNamespace, serverWords } from '../refusal.ts';
import { type Subject, toTrial, type Trial, uncheckedTrial } from '../trial.ts';
import { tryInNewNamespace } from './new-namespace.ts';
import { liftOf } from './prerequisites.ts';
import { tryStandIn } from './stand-in.ts';

async function ask(subject: Subject, body: KubeObject, force: boolean): Promise<Trial> {
  const { id, resource, context } = subject;
  const [way, { manager }] = [clientSideOf(subject), context.options];
  const trial = way
    ? await tryClientSide(subject, body, way)
    : toTrial(
        await unraced(await context.cluster.dryRun.apply(resource, body, { manager, force }), subject),
        subject,
        'server',
      );
  const isHomeless =
    !trial.ok &&
    isMissingNamespace(trial.failure) &&
    context.predictionOf(namespaceKey(id.namespace)) !== undefined;
  return isHomeless ? tryInNewNamespace(subject, body) : trial;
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

export async function attempt(subject: Subject, body: KubeObject, force: boolean): Promise<Trial> {
  const trial = await ask(subject, body, force);
  if (trial.ok) return trial;
  if (/does not support dry run/.test(trial.failure.message))
    return uncheckedTrial(
      subject,
      body,
      serverWords(trial.failure, subject.sensitive).replace(/^a/, 'The a'),
    );
  if (isUncheckable(subject.id, trial.failure, subject.context.options))
    return uncheckedTrial(subject, withAdmissionDefaults(body), NO_RIGHT);
  const lift = liftOf(trial.failure, body, subject.live, subject.context.arrivals);
  if (!lift) return trial;

  const { providers, substitution, elsewhere } = lift;
  const why = `The server refuses it until ${enumerate(providers.map(({ id }) => describeId(id)))} of this change is applied`;
  let lifted: Trial = uncheckedTrial(subject, withBindingDefaults(body), `${why}.`);
  if (elsewhere) lifted = await tryStandIn(subject, body, why);
  else if (substitution && !isEqual(substitution.body, body)) {
    const inner = await attempt(subject, substitution.body, force);
    if (inner.ok)
      lifted = {
        ...inner,
        result: substitution.restore(inner.result),
        verified: inner.verified === 'none' ? 'none' : 'stand-in',
      };
    // The substitute's own need, the `default` account, is not the object's.
    else if (!/service account \S+\/default:/.test(inner.failure.message)) lifted = inner;
  }
  return lifted.ok
    ? { ...lifted, needs: [...lifted.needs, ...providers.map(({ id }) => keyOf(id))] }
    : lifted;
}
