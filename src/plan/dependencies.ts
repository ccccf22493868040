// What each object needs, and what follows when a need cannot be met.
import { type Action, errorResult, isWrite, type Skip, skipResult, withResult } from '../model/action.ts';
import { indexBy } from '../model/collections.ts';
import { describeId, keyOf, named, type ObjectId } from '../model/identity.ts';
import { NAMESPACE } from '../model/kinds.ts';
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
  ...(rules.isNative ? declaredDependencies(object).ids.map(keyOf) : []),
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

  const judge = (action: Action): Action => {
    const cycle = cycleOf.get(action);
    if (cycle)
      return withResult(
        action,
        errorResult('invalid', `Its dependencies form a cycle: ${cycle}. Remove one ${DEPENDS_ON}.`),
      );
    const problem = rules.isNative && declarationProblem(action, known);
    if (problem) return withResult(action, errorResult('invalid', `${DEPENDS_ON}: ${problem}.`));
    if (!isWrite(action)) return action;
    const declared = declaredDependencies(action.desired).ids.map(keyOf);
    // A Namespace or CRD that exists already serves its objects, even if it cannot be updated.
    const failed = action.needs
      .map((key) => settled.get(key))
      .find(
        (need) =>
          (need?.type === 'Error' || (need?.type === 'Skip' && (need.reason !== 'ignored' || !need.live))) &&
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
