// Shows a change that is the same in several clusters once, under all their names.
import { blocksApply } from '../../model/action.ts';
import { groupBy, unique } from '../../model/collections.ts';
import type { Finding } from '../../model/finding.ts';
import { keyOf } from '../../model/identity.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { enumerate } from '../../model/words.ts';
import type { Report, ReportAction, ReportApp } from '../document.ts';
import { isWorthListing } from './phrases.ts';

const isNote = ({ severity }: Finding): boolean => severity === 'info';

/** All that the table and the comment say about an action, but for its app, its file and its notes. */
const contentOf = (action: ReportAction): string =>
  stringifyJson({
    ...action,
    app: undefined,
    source: blocksApply(action) ? action.source : undefined,
    original: undefined,
    patch: undefined,
    updated: action.changes ? undefined : action.updated,
    findings: action.findings.filter((finding) => !isNote(finding)),
  });

/** Where there are several clusters, an app's name is `CLUSTER:NAME`. */
const clusterOf = (app: string): string => app.slice(0, app.lastIndexOf(':') + 1).slice(0, -1) || app;

/** `prod, staging:shop` for `prod:shop` and `staging:shop`. */
function jointName(apps: readonly string[]): string {
  const [ending = '', other] = unique(apps.map((app) => app.slice(clusterOf(app).length)));
  return other === undefined ? apps.map(clusterOf).join(', ') + ending : apps.join(', ');
}

/** The parent, under the same clusters as its joint child. */
const jointParentOf = (name: string, { parent }: ReportApp): string | undefined =>
  parent &&
  (parent.includes(':') ? clusterOf(name) + parent.slice(clusterOf(parent).length) : clusterOf(name));

/** A note that holds only in some of the clusters, such as the number of pods that restart, names those. */
function jointNotes(same: readonly ReportAction[]): Finding[] {
  const notes = same.flatMap(({ app = '', findings }) =>
    findings.filter(isNote).map((note) => ({ app, note })),
  );
  return [...groupBy(notes, ({ note }) => note.message).values()].map((group) => {
    const [{ note }, clusters] = [group[0], unique(group.map(({ app }) => clusterOf(app)))];
    return group.length >= same.length
      ? note
      : { ...note, message: `In ${enumerate(clusters)}: ${note.message}` };
  });
}

/** An action that several clusters share moves to an app that is made up for them, which stands before the first. */
export function withClustersJoined<View extends Report>(view: View): View {
  const { apps, actions } = view;
  if (!apps) return view;
  const groups = [...groupBy(actions.filter(isWorthListing), keyOf).values()]
    .flatMap((namesakes) => (namesakes.length > 1 ? [...groupBy(namesakes, contentOf).values()] : []))
    .map((same) => ({ same, owners: unique(same.map(({ app = '' }) => app)) }))
    .filter(({ same, owners }) => same.length > 1 && owners.length === same.length);
  const replacements = new Map(
    groups.flatMap(({ same, owners }) => {
      const findings = [...same[0].findings.filter((finding) => !isNote(finding)), ...jointNotes(same)];
      return same.map(
        (action, index) =>
          [action, index === 0 ? [{ ...action, app: jointName(owners), findings }] : []] as const,
      );
    }),
  );
  const byFirstOwner = groupBy(groups, ({ owners: [first = ''] }) => first);
  const jointApps = (first: ReportApp): ReportApp[] =>
    unique((byFirstOwner.get(first.name) ?? []).map(({ owners }) => jointName(owners))).map((name) => ({
      ...first,
      name,
      parent: jointParentOf(name, first),
      cluster: undefined,
      notices: [],
    }));
  return {
    ...view,
    apps: apps.flatMap((app) => [...jointApps(app), app]),
    actions: actions.flatMap((action) => replacements.get(action) ?? [action]),
  };
}
