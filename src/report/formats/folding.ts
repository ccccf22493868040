// Folds the noise out of a plan: what repeats is told once, and a CRD's schema is summed up.
import { groupBy, indexBy, oncePer, unique } from '../../model/collections.ts';
import type { Finding } from '../../model/finding.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { textAt } from '../../model/json.ts';
import { count } from '../../model/words.ts';
import type { Change } from '../../objects/diff/changes.ts';
import { MASK } from '../../objects/secrets/secret-values.ts';
import type { ReportAction } from '../document.ts';
import { changeLines, type LineLimits, type ShownChange } from './change-lines.ts';
import { type CrdSummary, isSummedUp, summariseCrd } from './crd-summary.ts';
import { expandEmbedded } from './embedded.ts';
import { findingMessage } from './phrases.ts';
import { needsAttention } from './risk.ts';
import { printable } from './text.ts';

/** Something that several objects have in common. */
export interface Repeated<T> {
  readonly item: T;
  readonly actions: readonly ReportAction[];
  /** Every form of the item, if the objects differ in its value. */
  readonly variants?: readonly T[];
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

interface Occurrence<T> {
  readonly action: ReportAction;
  readonly item: T;
}

function repeatsAmong<T>(
  groups: Iterable<readonly [Occurrence<T>, ...Occurrence<T>[]]>,
  fewest: (item: T) => number,
  keyOf: (item: T) => string,
): { readonly repeated: Repeated<T>[]; readonly told: ReadonlySet<T> } {
  const large = [...groups]
    .map((group) => ({ group, actions: unique(group.map(({ action }) => action)) }))
    .filter(({ group, actions }) => actions.length >= fewest(group[0].item))
    .sort((a, b) => b.actions.length - a.actions.length);
  return {
    repeated: large.map(({ group, actions }) => {
      const variants = [...indexBy(group, ({ item }) => keyOf(item)).values()].map(({ item }) => item);
      return { item: group[0].item, actions, ...(variants.length > 1 && { variants }) };
    }),
    told: new Set(large.flatMap(({ group }) => group.map(({ item }) => item))),
  };
}

const keyOfShownChange = (change: ShownChange): string => `${change.places} ${keyOfChange(change)}`;

/** A label, or a field that is removed, makes the same change whatever its value on each object. */
function groupChanges(
  all: readonly Occurrence<ShownChange>[],
): [Occurrence<ShownChange>, ...Occurrence<ShownChange>[]][] {
  const byField = groupBy(all, ({ item }) =>
    stringifyJson([item.path, item.before === undefined, item.after === undefined]),
  );
  return [...byField.values()].flatMap((group) => {
    const { path, after } = group[0].item;
    const byValue = groupBy(group, ({ item }) => keyOfShownChange(item));
    const valueIsMinor =
      /(?:^|\.)metadata\.labels[.[]/.test(path) || (after === undefined && !/\[\d+\]$/.test(path));
    return valueIsMinor && byValue.size >= FEWEST_REPEATS ? [group] : [...byValue.values()];
  });
}

/** The lines of a repeated change. Of one with many values, the new ones are listed. */
export function repeatedChangeLines({ item, variants }: Repeated<ShownChange>, limits: LineLimits): string[] {
  if (!variants) return changeLines(item, limits);
  const sign = item.before === undefined ? '+' : item.after === undefined ? '-' : '~';
  const heading = `${sign} ${printable(item.path)}, with ${count(variants.length, 'different value')}`;
  if (sign === '-') return [heading];
  const steps = variants
    .slice(0, limits.lines)
    .map(
      ({ before, after }) =>
        `${sign}   ${printable([before ?? [], after ?? []].flat().map(String).join(' → '))}`,
    );
  const rest = variants.length - steps.length;
  return [heading, ...steps, ...(rest > 0 ? [`…   ${count(rest, 'more value')}`] : [])];
}

export function foldActions(actions: readonly ReportAction[], folds: boolean): FoldedPlan {
  const wholeOf = oncePer((action: ReportAction) => ownDetailsOf(action, folds));
  const candidates = folds ? actions.filter(({ cause }) => cause !== 'drift') : [];
  const changes = repeatsAmong(
    groupChanges(
      candidates
        .filter((action) => action.type === 'Update' && !needsAttention(action))
        .flatMap((action) =>
          wholeOf(action).changes.flatMap((item) => (isMasked(item) ? [] : [{ action, item }])),
        ),
    ),
    () => FEWEST_REPEATS,
    keyOfShownChange,
  );
  // A note is said once. A warning or a danger stays with an object that needs attention.
  const mayFold = (action: ReportAction, { severity }: Finding): boolean =>
    severity === 'info' || !needsAttention(action);
  const keyOfFinding = (finding: Finding): string => `${finding.code} ${findingMessage(finding)}`;
  const findings = repeatsAmong(
    groupBy(
      candidates.flatMap((action) =>
        action.findings.flatMap((item) => (mayFold(action, item) ? [{ action, item }] : [])),
      ),
      ({ item }) => keyOfFinding(item),
    ).values(),
    ({ code }) => (code === 'unverified' ? 2 : FEWEST_REPEATS),
    keyOfFinding,
  );
  return {
    repeatedChanges: changes.repeated,
    repeatedFindings: findings.repeated,
    wholeOf,
    ownDetailsOf(action) {
      const whole = wholeOf(action);
      return {
        ...whole,
        changes: whole.changes.filter((change) => needsAttention(action) || !changes.told.has(change)),
        findings: whole.findings.filter(
          (finding) => !mayFold(action, finding) || !findings.told.has(finding),
        ),
      };
    },
  };
}
