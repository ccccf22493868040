// What a pull-request comment holds, and in which order. markdown.ts fits it to a comment's limit.
import { groupBy } from '../../model/collections.ts';
import { isKind, keyOf } from '../../model/identity.ts';
import { CRD } from '../../model/kinds.ts';
import { podTemplateOf } from '../../model/workloads.ts';
import type { Report, ReportAction } from '../document.ts';
import { replacedImagesIn } from '../images.ts';
import { declarationsAmong, touchedApps } from './apps.ts';
import { foldActions } from './folding.ts';
import {
  ACTION_TABLE_HEAD,
  actionRow,
  APP_TABLE_HEAD,
  appRow,
  attentionItem,
  type CommentItem,
  detailOf,
  failedAppItem,
  IMAGE_TABLE_HEAD,
  imageRow,
  repeatedChangeItem,
  repeatedFindingItem,
  sharedMessageItem,
} from './markdown-items.ts';
import { code } from './markdown-text.ts';
import { isWorthListing } from './phrases.ts';
import { byRisk, hasWarning, needsAttention } from './risk.ts';
import type { DetailOptions } from './style.ts';
import { acceptedIn, gapsOf, oldFaultsOf, type ReportView, viewOf } from './view.ts';

export interface Section {
  readonly heading: string;
  /** Each is made only if there may be room for it. */
  readonly items: readonly (() => CommentItem)[];
  /** A long list of the unremarkable is itself folded. */
  readonly isMinor?: boolean;
  readonly isAlwaysFolded?: boolean;
  /** It takes all the room that it needs, before any later section. */
  readonly isGrave?: boolean;
  readonly most?: number;
  /** The items are the rows of a table with this head. */
  readonly head?: string;
}

const MOST_LISTED = 25;

const each = <T>(items: readonly T[], make: (item: T) => string | CommentItem): Section['items'] =>
  items.map((item) => () => {
    const made = make(item);
    return typeof made === 'string' ? { text: made } : made;
  });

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

type Topic = 'main' | 'hook' | 'declaration' | 'new' | 'other' | 'crd' | 'same' | 'drift';

function topicOf(action: ReportAction): Topic {
  if (action.cause === 'drift') return 'drift';
  if (action.phases) return 'hook';
  if (action.type === 'Create' && !action.renamedFrom) return 'new';
  if (isKind(action, CRD)) return 'crd';
  if (action.type === 'Skip' || action.type === 'Unchanged') return 'same';
  const isMain =
    podTemplateOf(action.updated) ||
    needsAttention(action) ||
    hasWarning(action) ||
    replacedImagesIn([action]).length > 0;
  return isMain ? 'main' : 'other';
}

/** `budget` is the size of the whole comment. */
export function sectionsOf(
  report: Report,
  view: ReportView,
  { detail, only }: DetailOptions,
  budget: number,
): Section[] {
  const ranked = worthAMention(view.actions);
  const apps = touchedApps(only ? viewOf(report, { detail }) : view);
  const declarations = declarationsAmong(view);
  const gaps = { heading: 'Not planned', most: MOST_LISTED, items: each(gapsOf(report), sharedMessageItem) };
  const accepted = {
    heading: 'Accepted',
    most: MOST_LISTED,
    items: each(acceptedIn(report), (name) => `- ${code(name)}`),
  };
  const appTable = {
    heading: 'Apps',
    head: APP_TABLE_HEAD,
    isMinor: apps.length > 15,
    most: 2 * MOST_LISTED,
    items: each(apps, appRow),
  };
  if (detail === 'summary')
    return [
      appTable,
      gaps,
      accepted,
      { heading: 'Objects', head: ACTION_TABLE_HEAD, items: each(ranked, actionRow) },
    ];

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
  const topics = groupBy(detailed, (action) => (declarations.has(action) ? 'declaration' : topicOf(action)));
  // No object's diff crowds out the others'.
  const share = budget === Infinity ? budget : Math.max(400, Math.min(6000, budget / 2 / detailed.length));
  const details = (...names: Topic[]): Section['items'] =>
    each(
      names.flatMap((name) => topics.get(name) ?? []),
      (action) =>
        detailOf(
          action,
          folding.ownDetailsOf(action),
          names.includes('main') || names.includes('hook') ? Math.max(share, 3000) : share,
        ),
    );
  const failed = apps.map(({ app }) => app).filter(({ state }) => state === 'failed');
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
      items: [...each(failed, failedAppItem), ...each(ranked.filter(needsAttention), remarksOn)],
    },
    gaps,
    accepted,
    {
      heading: 'Images',
      head: IMAGE_TABLE_HEAD,
      most: 2 * MOST_LISTED,
      items: each(replacedImagesIn(ranked.filter((action) => !declarations.has(action))), imageRow),
    },
    {
      heading: 'Warnings',
      most: 2 * MOST_LISTED,
      items: [...repeatedFindings('warning'), ...each(warned, remarksOn)],
    },
    { heading: 'Hooks', items: details('hook') },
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
    { heading: 'The objects that declare these apps', isAlwaysFolded: true, items: details('declaration') },
    { heading: 'CRD changes', isMinor: true, items: details('crd') },
    { heading: 'Left as they are', isMinor: true, items: details('same') },
    { heading: 'Drift, not from this branch', isMinor: true, items: details('drift') },
    {
      heading: 'Also fails at the base',
      isAlwaysFolded: true,
      most: MOST_LISTED,
      items: each(oldFaultsOf(view), sharedMessageItem),
    },
  ];
}
