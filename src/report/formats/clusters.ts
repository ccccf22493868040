// Shows a change that is the same in several clusters once, under all their names.
import { blocksApply } from '../../model/action.ts';
import { groupBy, indexBy, unique } from '../../model/collections.ts';
import { stringifyJson } from '../../model/json-text.ts';
import type { Report, ReportAction, ReportApp } from '../document.ts';
import { isWorthListing } from './phrases.ts';

/** All that the table and the comment say about an action, but for its app and its file. */
const contentOf = (action: ReportAction): string =>
  stringifyJson({
    ...action,
    app: undefined,
    source: blocksApply(action) ? action.source : undefined,
    original: undefined,
    patch: undefined,
    updated: action.changes ? undefined : action.updated,
  });

/** `prod, staging:shop` for `prod:shop` and `staging:shop`. */
function jointName(apps: readonly ReportApp[]): string {
  const bare = unique(
    apps.map(({ name, cluster }) =>
      name.startsWith(`${cluster?.context}:`) ? name.slice(`${cluster?.context}:`.length) : undefined,
    ),
  );
  return bare.length === 1 && bare[0] !== undefined
    ? `${apps.map(({ cluster }) => cluster?.context).join(', ')}:${bare[0]}`
    : apps.map(({ name }) => name).join(', ');
}

/** An action that several clusters share moves to an app that is made up for them, which stands before the first. */
export function withClustersJoined<View extends Report>(view: View): View {
  const { apps = [], actions } = view;
  if (unique(apps.flatMap(({ cluster }) => cluster?.context ?? [])).length < 2) return view;
  const byName = indexBy(apps, ({ name }) => name);
  const jointApps = new Map<string, { readonly first: ReportApp; readonly app: ReportApp }>();
  const replacements = new Map<ReportAction, ReportAction[]>();
  for (const same of groupBy(actions.filter(isWorthListing), contentOf).values()) {
    const owners = same.flatMap(({ app = '' }) => byName.get(app) ?? []);
    const [first] = owners;
    if (
      !first ||
      same.length < 2 ||
      unique(owners.map(({ cluster }) => cluster?.context)).length < same.length
    )
      continue;
    const name = jointName(owners);
    jointApps.set(name, { first, app: { ...first, name, cluster: undefined, notices: [] } });
    for (const action of same) replacements.set(action, action === same[0] ? [{ ...action, app: name }] : []);
  }
  const before = groupBy(jointApps.values(), ({ first }) => first.name);
  return {
    ...view,
    apps: apps.flatMap((app) => [...(before.get(app.name) ?? []).map((joint) => joint.app), app]),
    actions: actions.flatMap((action) => replacements.get(action) ?? [action]),
  };
}
