// Plans the hooks of Helm and Argo CD. A deployer deletes a hook's old object and creates a new one each time, so every
// hook is dry-run as a create, whatever exists under its name.
import {
  type Action,
  type ActionFacts,
  type ActionResult,
  asUnverified,
  type Failed,
  isChange,
  sidesOf,
  withFindings,
} from '../../model/action.ts';
import { indexBy, unique } from '../../model/collections.ts';
import { finding } from '../../model/finding.ts';
import { isKind, keyOf } from '../../model/identity.ts';
import { setAt, textAt } from '../../model/json.ts';
import { POD, RBAC_GROUP } from '../../model/kinds.ts';
import { type KubeObject, type Manifest, withMetadata, withTextMarks } from '../../model/object.ts';
import { isSensitive } from '../../objects/secrets/secrecy.ts';
import type { AppContext, PlanContext } from '../context.ts';
import { crdsAmong, type DesiredObject, resolveDesiredObjects, unknownKind } from '../desired-objects.ts';
import { withHiddenSpots } from '../hidden-values.ts';
import { pendingWritesOf } from '../pending-writes.ts';
import { answerFor } from '../plan-object.ts';
import { compareHook, hookCause, pairHooks } from './compare.ts';

/** Gives the CRD that the change brings for a kind. */
export type CrdFinder = (kind: string) => KubeObject | undefined;

export interface TriedHook extends DesiredObject {
  readonly answer: ActionResult;
}

/** One that has only `generateName` is known by that. Hooks may share a name, so each is resolved by itself. */
async function resolveHooks(
  hooks: readonly Manifest[],
  context: AppContext,
  crdFor: CrdFinder,
): Promise<DesiredObject[]> {
  const ownCrds = crdsAmong(hooks);
  const resolved = hooks.map(async (hook) => {
    const { name } = hook.object.metadata;
    const object = withMetadata(hook.object, { name: name || textAt(hook.object.metadata, 'generateName') });
    const found = await resolveDesiredObjects(
      { ...context, manifests: [{ ...hook, object }] },
      context.cluster.mapper,
      (kind) => ownCrds.get(kind) ?? crdFor(kind),
    );
    return found.map((each) =>
      name ? each : { ...each, object: setAt(each.object, ['metadata', 'name'], undefined) },
    );
  });
  return (await Promise.all(resolved)).flat();
}

async function tryHook(hook: DesiredObject, context: PlanContext): Promise<ActionResult> {
  const { id, resource, servedAs, problem, hiddenFields, unverifiedReason } = hook;
  const { rules, options } = context;
  const desired = withTextMarks(withTextMarks(hook.object, 'labels'), 'annotations');
  if (problem || !resource) return problem ?? unknownKind(desired, servedAs);
  const request = rules.request(desired, undefined);
  if ('verified' in request) return request;
  const sensitive =
    isSensitive(options, id, [desired]) || (!options.showSecrets && hiddenFields !== undefined);
  const input = { id, resource, desired, live: undefined, request, context, sensitive, unverifiedReason };
  return asUnverified((await answerFor(hook, { ...input, isHook: true })).result, unverifiedReason);
}

const factsAbout = ({ id, version, source, resource, object, phases = [] }: DesiredObject): ActionFacts => ({
  id,
  version,
  source,
  resource,
  desired: object,
  phases,
  needs: [],
  stage: 0,
});

/** The context in which the `earlier` hooks count as a part of the change, as a hook's own Namespace or ServiceAccount must. */
function after(earlier: readonly TriedHook[], context: PlanContext): PlanContext {
  const actions = earlier.map((hook): Action => ({ ...factsAbout(hook), ...hook.answer }));
  const byKey = indexBy(actions, ({ id }) => keyOf(id));
  const own = pendingWritesOf(actions.map((action) => ({ owner: undefined, action })))(() => true);
  return {
    ...context,
    plannedAction(key) {
      const hook = byKey.get(key);
      return context.plannedAction(key) ?? (hook && Promise.resolve(hook));
    },
    pendingWrites: {
      get: (id) => context.pendingWrites.get(id) ?? own.get(id),
      ofKind: (kind) => [...context.pendingWrites.ofKind(kind), ...own.ofKind(kind)],
    },
  };
}

/** A hook is tried after those that it may need. */
const turnOf = ({ id }: DesiredObject): number =>
  !id.namespace && id.group !== RBAC_GROUP ? 0 : isKind(id, POD) || id.kind.endsWith('RoleBinding') ? 2 : 1;

/** The hooks in their own order, each with the server's answer to its create. */
export async function tryHooks(
  manifests: readonly Manifest[],
  context: PlanContext,
  crdFor: CrdFinder,
): Promise<TriedHook[]> {
  const hooks = await resolveHooks(manifests, context, crdFor);
  const tried = new Map<DesiredObject, TriedHook>();
  for (const turn of [0, 1, 2]) {
    const informed = after([...tried.values()], context);
    await Promise.all(
      hooks
        .filter((hook) => turnOf(hook) === turn)
        .map(async (hook) => tried.set(hook, { ...hook, answer: await tryHook(hook, informed) })),
    );
  }
  return hooks.flatMap((hook) => tried.get(hook) ?? []);
}

/** Only `helm test` runs it, so its refusal stops no deployment. */
export const isTestHook = ({ phases = [] }: Pick<Manifest, 'phases'>): boolean =>
  phases.length > 0 && phases.every((phase) => phase.startsWith('test'));

/** The comparison with the deployed hook, as far as the server's `answer` lets it stand. */
export function hookResult(
  hook: Manifest,
  answer: ActionResult,
  deployed: Manifest | undefined,
): ActionResult {
  const compared = compareHook(hook, deployed);
  if (answer.type === 'Skip') return answer;
  if (answer.type !== 'Error')
    return { ...compared, verified: answer.verified, findings: isChange(compared) ? answer.findings : [] };
  if (!isTestHook(hook)) {
    const { original, updated, unknown } = sidesOf(compared);
    return { ...answer, original, updated, unknown };
  }
  const warning = finding('server-warning', `"helm test" could not create it. ${answer.message}`);
  return isChange(compared) ? withFindings(compared, [warning]) : compared;
}

const refusalOf = (hook: TriedHook | undefined): Failed | undefined =>
  hook?.answer.type === 'Error' && !isTestHook(hook) ? hook.answer : undefined;

/** `base` are the base revision's hooks, as they were tried before anything of the change was installed. */
export async function planHooks(
  context: PlanContext,
  crdFor: CrdFinder,
  base: readonly TriedHook[] | undefined,
): Promise<Action[]> {
  const hooks = await tryHooks(context.hooks ?? [], context, crdFor);
  const released = context.previousHooks && (await resolveHooks(context.previousHooks, context, crdFor));
  const atBaseOf = pairHooks(hooks, base ?? []);
  const deployedOf: ReadonlyMap<DesiredObject, DesiredObject> = released
    ? pairHooks<DesiredObject>(hooks, released)
    : atBaseOf;
  return hooks.map((hook) => {
    const [deployed, atBase] = [deployedOf.get(hook), atBaseOf.get(hook)];
    const result = hookResult(hook, hook.answer, deployed);
    const versions = { hook, refusal: refusalOf(hook), deployed, atBase, refusalAtBase: refusalOf(atBase) };
    const action: Action = {
      ...factsAbout(hook),
      ...withFindings(result, isChange(result) ? hook.findings : []),
      cause: base && result.type !== 'Unchanged' ? hookCause(versions) : undefined,
    };
    // A value that came from a Secret in any revision is hidden on both sides.
    return withHiddenSpots(action, unique([hook, deployed, atBase]), context.secretOrigins);
  });
}
