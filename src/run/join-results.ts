// The apps' plans as one. A run with one app is that app's plan, and its fault is the run's.
import { declaringKindOf } from '../deployers/registry.ts';
import { type Action, isChange, withFindings } from '../model/action.ts';
import { indexBy } from '../model/collections.ts';
import { orUserError, Unrendered, UserError } from '../model/errors.ts';
import { type Finding, finding, type Notice, noticeIf } from '../model/finding.ts';
import { describeId, idOf, keyOf } from '../model/identity.ts';
import { type AppOutcome, type ClusterInfo, type Plan, withNotices } from '../model/plan.ts';
import { count, enumerate } from '../model/words.ts';
import type { AppNode } from './app-tree.ts';

export interface AppResult {
  readonly node: AppNode;
  /** Undefined for an app that the branch leaves untouched. */
  readonly outcome: Plan | UserError | undefined;
  readonly notices: readonly Notice[];
}

function followNotices(
  { app, entry, parent }: AppNode,
  { actions, inventory }: Plan,
  hasBase: boolean,
): Notice[] {
  const declarations = entry.app.follow
    ? []
    : actions.filter((action) => isChange(action) && declaringKindOf(action.id));
  return [
    ...noticeIf(
      declarations.length > 0,
      'not-followed',
      `The plan does not show the objects that are deployed by ${enumerate(
        declarations.map(({ id }) => describeId(id)),
        3,
      )}. Pass --follow to plan those too.`,
    ),
    ...noticeIf(
      entry.app.follow && !parent && !app.declaration && !inventory && !hasBase,
      'removals-unseen',
      `Apps that were removed from ${app.name} cannot be seen, since nothing records what it had. Pass --base or --inventory.`,
    ),
  ];
}

function outcomeOf({ node, outcome, notices }: AppResult): AppOutcome {
  const { app, parent } = node;
  const facts = {
    name: app.name,
    parent: parent?.app.name,
    deployer: app.deployer,
    source: app.intent === 'apply' && parent ? app.declaration?.source : undefined,
    notices,
  };
  if (outcome instanceof UserError)
    return {
      ...facts,
      state: outcome instanceof Unrendered ? 'unrendered' : 'failed',
      message: outcome.message,
    };
  if (!outcome)
    return {
      ...facts,
      state: 'untouched',
      message:
        node.outcome instanceof UserError ? `As before the branch: ${node.outcome.message}` : undefined,
    };
  return {
    ...facts,
    state: 'planned',
    cluster: outcome.cluster,
    inventory: outcome.inventory,
    notices: [...notices, ...outcome.notices],
  };
}

/** What the object that declares an app has to say about that app. */
function declarationFindings({ outcome }: AppResult, deleted: readonly Action[]): Finding[] {
  if (outcome instanceof Unrendered)
    return [finding('unverified', `What it deploys is not shown: ${outcome.message}`)];
  const names = enumerate(deleted.map(({ id }) => describeId(id)));
  return deleted.length > 0
    ? [finding('cascade', `Deleting it also deletes ${count(deleted.length, 'object')}: ${names}.`)]
    : [];
}

const distinct = (notices: readonly Notice[]): Notice[] => [
  ...indexBy(notices, ({ message }) => message).values(),
];

export async function joinResults(
  given: readonly AppResult[],
  notices: { readonly first: readonly Notice[]; readonly last: readonly Notice[] },
  hasBase: boolean,
  infoOf: (node: AppNode) => Promise<ClusterInfo>,
): Promise<Plan> {
  const planOf = ({ outcome }: AppResult): Plan | undefined =>
    outcome instanceof UserError ? undefined : outcome;
  const results = given.map((result) => {
    const plan = planOf(result);
    return plan
      ? { ...result, outcome: withNotices(plan, followNotices(result.node, plan, hasBase)) }
      : result;
  });
  const [first, second] = results;
  if (!first) throw new UserError('there is no app to plan.');
  if (!second && first.outcome instanceof UserError) throw first.outcome;
  const lead = planOf(first);
  if (!second && lead)
    return {
      ...lead,
      notices: distinct([...notices.first, ...first.notices, ...lead.notices, ...notices.last]),
    };

  const declared = new Map(
    results.flatMap((result) => {
      const { app, parent } = result.node;
      return app.declaration
        ? [[`${parent?.app.name} ${keyOf(idOf(app.declaration.object))}`, result] as const]
        : [];
    }),
  );
  const deletedWith = (result: AppResult | undefined): Action[] =>
    result?.node.app.intent !== 'destroy'
      ? []
      : (planOf(result)?.actions ?? [])
          .filter(({ type }) => type === 'Delete')
          .flatMap((action) => {
            const child = declared.get(`${result.node.app.name} ${keyOf(action.id)}`);
            return [action, ...(child === result ? [] : deletedWith(child))];
          });
  const actions = results.flatMap((result) => {
    const app = result.node.app.name;
    return (planOf(result)?.actions ?? []).map((action) => {
      const child = declared.get(`${app} ${keyOf(action.id)}`);
      return withFindings({ ...action, app }, child ? declarationFindings(child, deletedWith(child)) : []);
    });
  });
  const reached =
    lead ??
    (await orUserError(infoOf(first.node)).then((cluster) =>
      cluster instanceof UserError ? results.map(planOf).find(Boolean) : { cluster },
    ));
  return {
    apps: results.map(outcomeOf),
    settings: lead?.settings ?? { manager: '', force: false, destroy: false },
    cluster: reached?.cluster ?? { context: '', server: '', version: '' },
    inventory: lead?.inventory ?? null,
    notices: distinct([...notices.first, ...notices.last]),
    actions,
  };
}
