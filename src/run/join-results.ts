// The apps' plans as one. A run with one app is that app's plan, and its fault is the run's.
import { declaringKindOf } from '../deployers/registry.ts';
import { isChange, withFindings } from '../model/action.ts';
import { indexBy } from '../model/collections.ts';
import { orUserError, Unrendered, UserError } from '../model/errors.ts';
import { finding, type Notice, noticeIf } from '../model/finding.ts';
import { describeId, idOf, keyOf } from '../model/identity.ts';
import { type AppOutcome, type ClusterInfo, type Plan, withNotices } from '../model/plan.ts';
import { enumerate } from '../model/words.ts';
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

  const unrendered = new Map(
    results.flatMap(({ node: { app, parent }, outcome }) =>
      outcome instanceof Unrendered && app.declaration
        ? [[`${parent?.app.name} ${keyOf(idOf(app.declaration.object))}`, outcome] as const]
        : [],
    ),
  );
  const actions = results.flatMap((result) => {
    const app = result.node.app.name;
    return (planOf(result)?.actions ?? []).map((action) => {
      const cause = unrendered.get(`${app} ${keyOf(action.id)}`);
      return withFindings(
        { ...action, app },
        cause ? [finding('unverified', `What it deploys is not shown: ${cause.message}`)] : [],
      );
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
