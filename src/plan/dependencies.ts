// What each object needs, and what follows when a need cannot be met.
import {
  type Action,
  errorResult,
  type Failed,
  hasReason,
  isWrite,
  type Skip,
  skipResult,
  withResult,
} from '../model/action.ts';
import { indexBy } from '../model/collections.ts';
import { describeId, isKind, keyOf, named, type ObjectId } from '../model/identity.ts';
import { CRD, NAMESPACE, SERVICE } from '../model/kinds.ts';
import type { KubeObject } from '../model/object.ts';
import { enumerate } from '../model/words.ts';
import { declaredDependencies, DEPENDS_ON } from './depends-on.ts';
import type { DeployerRules } from './rules.ts';

export const namespaceKey = (namespace: string): string => keyOf(named(NAMESPACE, '', namespace));

/** The keys of an object's Namespace and CRD, and of what it `depends-on` if its deployer reads that. */
export const needsOf = (
  id: ObjectId,
  object: KubeObject | undefined,
  crd: ObjectId | undefined,
  rules: DeployerRules,
): string[] => [
  ...(id.namespace ? [namespaceKey(id.namespace)] : []),
  ...(crd ? [keyOf(crd)] : []),
  ...(rules.traits.isNative ? declaredDependencies(object).ids.map(keyOf) : []),
];

export const needsFailed = (need: ObjectId): Skip =>
  skipResult('dependency', `It needs ${describeId(need)}, which cannot be applied. Fix that first.`);

function declarationProblem(action: Action, known: ReadonlySet<string>): string | undefined {
  const { ids, malformed } = declaredDependencies(action.desired);
  if (malformed.length > 0)
    return `cannot read "${malformed[0]}". Write GROUP/namespaces/NAMESPACE/KIND/NAME or GROUP/KIND/NAME`;
  const repeated = ids.find((id, index) => ids.findIndex((other) => keyOf(other) === keyOf(id)) !== index);
  if (repeated) return `it names ${describeId(repeated)} twice. Remove one`;
  const outside = ids.find((id) => !known.has(keyOf(id)));
  return outside && `${describeId(outside)} is not in the package. Add it, or remove the reference`;
}

const tooLate = (need: ObjectId, { name }: DeployerRules): Failed =>
  errorResult(
    isKind(need, NAMESPACE) ? 'missing-namespace' : isKind(need, SERVICE) ? 'collision' : 'invalid',
    `The server refuses it until ${describeId(need)} is applied, and ${name} applies that later. Put that first, or deploy it in an earlier change.`,
  );

/** Skips the applies that need an object which has left the package, and so those that need them. `applies` are in order. */
export function skipUsersOf(prunes: readonly Action[], applies: readonly Action[]): Action[] {
  const missing = new Map(
    prunes.filter((action) => hasReason(action, 'in-use', 'dependency')).map(({ id }) => [keyOf(id), id]),
  );
  return applies.map((action) => {
    const need = action.needs.map((key) => missing.get(key)).find(Boolean);
    if (!need || action.type === 'Error') return action;
    missing.set(keyOf(action.id), action.id);
    return withResult(
      action,
      skipResult(
        'dependency',
        `It needs ${describeId(need)}, which is not applied. Put back what has left the package.`,
      ),
    );
  });
}

function describeCycle(cycle: readonly Action[]): string {
  const names = cycle.map(({ id }) => describeId(id));
  return names.length > 8 ? enumerate(names) : [...names, names[0]].join(' → ');
}

/**
 * Puts the applies in order. A bad `depends-on` or a cycle is an Error; an object whose need fails is a Skip.
 * `known` has the keys of everything in the package, and of what has left it but still exists.
 */
export function orderApplies(
  actions: readonly Action[],
  known: ReadonlySet<string>,
  rules: DeployerRules,
): Action[] {
  const { ordered, cycles } = rules.order(actions);
  const cycleOf = new Map(
    cycles.flatMap((cycle) => {
      const text = describeCycle(cycle);
      return cycle.map((action) => [action, text] as const);
    }),
  );
  const settled = indexBy(actions, ({ id }) => keyOf(id));
  const stages = new Map(ordered.map(({ node, stage }) => [keyOf(node.id), stage]));
  const comesTooLate = (need: Action | undefined, action: Action): boolean =>
    need !== undefined &&
    isWrite(need) &&
    (stages.get(keyOf(need.id)) ?? 0) > (stages.get(keyOf(action.id)) ?? 0) &&
    !(need.live && (isKind(need.id, NAMESPACE) || isKind(need.id, CRD)));

  const judge = (action: Action): Action => {
    const cycle = cycleOf.get(action);
    if (cycle)
      return withResult(
        action,
        errorResult('invalid', `Its dependencies form a cycle: ${cycle}. Remove one ${DEPENDS_ON}.`),
      );
    const problem = rules.traits.isNative && declarationProblem(action, known);
    if (problem) return withResult(action, errorResult('invalid', `${DEPENDS_ON}: ${problem}.`));
    if (!isWrite(action)) return action;
    const late = action.needs.map((key) => settled.get(key)).find((need) => comesTooLate(need, action));
    if (late && cycles.length === 0) return withResult(action, tooLate(late.id, rules));
    const declared = declaredDependencies(action.desired).ids.map(keyOf);
    // A Namespace or CRD that exists already serves its objects, even if it cannot be updated.
    const failed = action.needs
      .map((key) => settled.get(key))
      .find(
        (need) =>
          (need?.type === 'Error' ||
            (need?.type === 'Skip' &&
              need.reason !== 'unreadable' &&
              (need.reason !== 'ignored' || !need.live))) &&
          (!need.live || declared.includes(keyOf(need.id))),
      );
    return failed ? withResult(action, needsFailed(failed.id)) : action;
  };
  return ordered.map(({ node, stage }) => {
    const action = { ...judge(node), stage };
    settled.set(keyOf(action.id), action);
    return action;
  });
}
