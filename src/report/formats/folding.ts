// Folds the noise out of a plan: what repeats is told once, and a CRD's schema is summed up.
import type { Change } from '../../objects/diff/changes.ts';
import { groupBy, oncePer, unique } from '../../model/collections.ts';
import type { Finding } from '../../model/finding.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { textAt } from '../../model/json.ts';
import type { ReportAction } from '../report.ts';
import { MASK } from '../../objects/secrets/secret-values.ts';
import type { ShownChange } from './change-lines.ts';
import { type CrdSummary, isSummedUp, summariseCrd } from './crd-summary.ts';
import { expandEmbedded } from './embedded.ts';
import { needsAttention } from './risk.ts';

/** Something that several objects have in common. */
export interface Repeated<T> {
  readonly item: T;
  readonly actions: readonly ReportAction[];
}

/** What is left to say about one object. */
export interface ObjectDetails {
  readonly changes: readonly ShownChange[];
  readonly findings: readonly Finding[];
  readonly crd?: CrdSummary;
}

export interface FoldedPlan {
  readonly repeatedChanges: readonly Repeated<ShownChange>[];
  readonly repeatedFindings: readonly Repeated<Finding>[];
  /** One object by itself, with nothing taken out that it shares with others. */
  wholeOf(action: ReportAction): ObjectDetails;
  ownDetailsOf(action: ReportAction): ObjectDetails;
}

const FEWEST_REPEATS = 3;

const keyOfChange = ({ path, before, after }: Change): string =>
  stringifyJson([path, before, before === undefined, after, after === undefined]);

/** Two masked values look alike whether or not they are. */
const isMasked = ({ before, after }: Change): boolean =>
  [before, after].some((value) => textAt(value)?.startsWith(MASK));

/** The same change in many items of an embedded file's list, such as a dashboard's panels, becomes one with `[*]`. */
function mergeItems(changes: readonly Change[]): ShownChange[] {
  const anyItem = (path: string): string => path.replace(/\[\d+\](?=[.[])/g, '[*]');
  return [
    ...groupBy(changes, (change) => keyOfChange({ ...change, path: anyItem(change.path) })).values(),
  ].flatMap((same): ShownChange[] =>
    same.length < FEWEST_REPEATS ? same : [{ ...same[0], path: anyItem(same[0].path), places: same.length }],
  );
}

function ownDetailsOf(action: ReportAction, folds: boolean): ObjectDetails {
  const { changes = [], findings } = action;
  if (!folds) return { changes: changes.flatMap(expandEmbedded), findings };
  const crd = summariseCrd(action);
  return {
    changes: changes
      .filter((change) => !crd || !isSummedUp(change))
      .flatMap((change) => mergeItems(expandEmbedded(change))),
    findings,
    crd,
  };
}

function repeatsAmong<T>(
  actions: readonly ReportAction[],
  itemsOf: (action: ReportAction) => readonly T[],
  keyOf: (item: T) => string,
): { readonly repeated: Repeated<T>[]; readonly told: ReadonlySet<T> } {
  const all = actions.flatMap((action) => itemsOf(action).map((item) => ({ action, item })));
  const groups = [...groupBy(all, ({ item }) => keyOf(item)).values()]
    .map((group) => ({ group, actions: unique(group.map(({ action }) => action)) }))
    .filter(({ actions: { length } }) => length >= FEWEST_REPEATS)
    .sort((a, b) => b.actions.length - a.actions.length);
  return {
    repeated: groups.map(({ group, actions: sharing }) => ({ item: group[0].item, actions: sharing })),
    told: new Set(groups.flatMap(({ group }) => group.map(({ item }) => item))),
  };
}

export function foldActions(actions: readonly ReportAction[], folds: boolean): FoldedPlan {
  const wholeOf = oncePer((action: ReportAction) => ownDetailsOf(action, folds));
  const foldable = folds
    ? actions.filter((action) => !needsAttention(action) && action.cause !== 'drift')
    : [];
  const changes = repeatsAmong(
    foldable.filter(({ type }) => type === 'Update'),
    (action) => wholeOf(action).changes.filter((change) => !isMasked(change)),
    (change) => `${change.places} ${keyOfChange(change)}`,
  );
  const findings = repeatsAmong(
    foldable,
    (action) => action.findings,
    ({ code, message }) => `${code} ${message}`,
  );
  return {
    repeatedChanges: changes.repeated,
    repeatedFindings: findings.repeated,
    wholeOf,
    ownDetailsOf(action) {
      const own = wholeOf(action);
      return needsAttention(action)
        ? own
        : {
            ...own,
            changes: own.changes.filter((change) => !changes.told.has(change)),
            findings: own.findings.filter((finding) => !findings.told.has(finding)),
          };
    },
  };
}
