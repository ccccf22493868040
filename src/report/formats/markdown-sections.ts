// What a pull-request comment holds, and in which order. markdown.ts fits it to a comment's limit.
import { groupBy } from '../../model/collections.ts';
import { isKind, keyOf } from '../../model/identity.ts';
import { CRD } from '../../model/kinds.ts';

import { podTemplateOf } from '../../model/workloads.ts';
import type { Report, ReportAction } from '../report.ts';
import { touchedApps, unrenderedByReason } from './apps.ts';
import { foldActions } from './folding.ts';
import { imageChangesIn } from '../images.ts';
import {
  ACTION_TABLE_HEAD,
  actionRow,
  APP_TABLE_HEAD,
  appRow,
  attentionItem,
  detailOf,
  IMAGE_TABLE_HEAD,
  imageRow,
  repeatedChangeItem,
  repeatedFindingItem,
  unplannedItem,
} from './markdown-items.ts';
import { isWorthListing } from './phrases.ts';
import { byRisk, hasWarning, needsAttention } from './risk.ts';
import type { DetailOptions } from './style.ts';

export interface Section {
  readonly heading: string;
  /** Each is made only if there may be room for it. */
  readonly items: readonly (() => string)[];
  /** A long list of the unremarkable is itself folded. */
  readonly isMinor?: boolean;
  /** It takes all the room that it needs, before any later section. */
  readonly isGrave?: boolean;
  readonly most?: number;
  /** The items are the rows of a table with this head. */
  readonly head?: string;
}

const MOST_LISTED = 25;

const each = <T>(items: readonly T[], make: (item: T) => string): Section['items'] =>
  items.map((item) => () => make(item));

/** The riskiest first. The Delete of a renamed object is left to its Create. */
function worthAMention(actions: readonly ReportAction[]): ReportAction[] {
  const renamed = new Set(
    actions.flatMap((action) =>
      action.renamedFrom ? [`${action.app} ${keyOf({ ...action, name: action.renamedFrom })}`] : [],
    ),
  );
  const isToldElsewhere = (action: ReportAction): boolean =>
    renamed.has(`${action.app} ${keyOf(action)}`) && action.findings.length === 0 && !action.gates;
  return byRisk(actions.filter((action) => isWorthListing(action) && !isToldElsewhere(action)));
}

type Topic = 'main' | 'new' | 'other' | 'crd' | 'same' | 'drift';

function topicOf(action: ReportAction): Topic {
  if (action.cause === 'drift') return 'drift';
  if (action.type === 'Create' && !action.renamedFrom) return 'new';
  if (isKind(action, CRD)) return 'crd';
  if (action.type === 'Skip' || action.type === 'Unchanged') return 'same';
  const isMain =
    podTemplateOf(action.updated) ||
    needsAttention(action) ||
    hasWarning(action) ||
    imageChangesIn([action]).length > 0;
  return isMain ? 'main' : 'other';
}

/** `actions` are those to list, and `budget` is the size of the whole comment. */
export function sectionsOf(
  report: Report,
  actions: readonly ReportAction[],
  { detail }: DetailOptions,
  budget: number,
): Section[] {
  const ranked = worthAMention(actions);
  const apps = touchedApps(report);
  const appTable = {
    heading: 'Apps',
    head: APP_TABLE_HEAD,
    most: 2 * MOST_LISTED,
    items: each(apps, appRow),
  };
  if (detail === 'summary')
    return [appTable, { heading: 'Objects', head: ACTION_TABLE_HEAD, items: each(ranked, actionRow) }];

  const folding = foldActions(ranked, detail !== 'full');
  const hasDetail = (action: ReportAction): boolean => {
    const { changes, findings, crd } = folding.ownDetailsOf(action);
    return (
      action.type === 'Create' ||
      changes.length > 0 ||
      crd !== undefined ||
      findings.some(({ severity }) => severity === 'info') ||
      (action.type === 'Skip' && !needsAttention(action))
    );
  };
  const places = new Map(apps.map(({ app }, place) => [app.name, place]));
  const placeOf = ({ app = '' }: ReportAction): number => places.get(app) ?? 0;
  const detailed = ranked.filter(hasDetail).sort((a, b) => placeOf(a) - placeOf(b));
  const topics = groupBy(detailed, topicOf);
  // No object's diff crowds out the others'.
  const share = budget === Infinity ? budget : Math.max(400, Math.min(6000, budget / 2 / detailed.length));
  const details = (...names: Topic[]): Section['items'] =>
    each(
      names.flatMap((name) => topics.get(name) ?? []),
      (action) =>
        detailOf(
          action,
          folding.ownDetailsOf(action),
          names.includes('main') ? Math.max(share, 3000) : share,
        ),
    );
  const touched = apps.map(({ app }) => app);
  const failed = touched.filter(({ state }) => state === 'failed');
  const remarksOn = (action: ReportAction): string =>
    attentionItem(action, folding.ownDetailsOf(action).findings);
  const warned = ranked.filter(
    (action) =>
      !needsAttention(action) &&
      folding.ownDetailsOf(action).findings.some(({ severity }) => severity === 'warning'),
  );
  const repeatedFindings = (severity: string): Section['items'] =>
    each(
      folding.repeatedFindings.filter(({ item }) => item.severity === severity),
      repeatedFindingItem,
    );
  const isSmall = details('main', 'other').length <= 10;
  return [
    appTable,
    {
      heading: 'Needs attention',
      isGrave: true,
      items: [
        ...each(failed, (app) => unplannedItem([app])),
        ...each(ranked.filter(needsAttention), remarksOn),
      ],
    },
    {
      heading: 'Images',
      head: IMAGE_TABLE_HEAD,
      most: 2 * MOST_LISTED,
      items: each(imageChangesIn(ranked), imageRow),
    },
    {
      heading: 'Warnings',
      most: 2 * MOST_LISTED,
      items: [...repeatedFindings('warning'), ...each(warned, remarksOn)],
    },
    {
      heading: 'Not rendered',
      isMinor: true,
      most: MOST_LISTED,
      items: each(unrenderedByReason(touched), unplannedItem),
    },
    { heading: 'Changes', items: isSmall ? details('main', 'other') : details('main') },
    {
      heading: 'The same change on many objects',
      isMinor: true,
      most: MOST_LISTED,
      items: each(folding.repeatedChanges, repeatedChangeItem),
    },
    {
      heading: 'The same finding on many objects',
      isMinor: true,
      most: MOST_LISTED,
      items: repeatedFindings('info'),
    },
    { heading: 'New objects', isMinor: true, items: details('new') },
    { heading: 'Other changes', isMinor: true, items: isSmall ? [] : details('other') },
    { heading: 'CRD changes', isMinor: true, items: details('crd') },
    { heading: 'Left as they are', isMinor: true, items: details('same') },
    { heading: 'Drift, not from this branch', isMinor: true, items: details('drift') },
  ];
}
