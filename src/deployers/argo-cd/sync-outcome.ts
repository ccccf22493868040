// What only all of an Application's actions together tell: whether a sync starts, and where it waits.
// Follows controller/{state,appcontroller}.go and gitops-engine/pkg/sync/sync_context.go of Argo CD 3.4.3.
import {
  type Action,
  hasReason,
  isChange,
  isWrite,
  skipResult,
  withFindings,
  withResult,
} from '../../model/action.ts';
import { indexBy, unique } from '../../model/collections.ts';
import { finding, type Finding } from '../../model/finding.ts';
import { describeId, idOf, isKind, keyOf } from '../../model/identity.ts';
import { tryParseJson } from '../../model/json-text.ts';
import { at, entriesOf, isEqual, isList, isRecord, type Json, listAt, valueAt } from '../../model/json.ts';
import { isBuiltInGroup, NAMESPACE, PV, PVC, SECRET } from '../../model/kinds.ts';
import { annotationOf, type KubeObject, LAST_APPLIED, type Manifest } from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import { podTemplateOf } from '../../model/workloads.ts';
import { changesBetween } from '../../objects/diff/changes.ts';
import { normalise } from '../../objects/diff/normalise.ts';
import { keysIn } from '../../objects/references/keys.ts';
import { referencesOf } from '../../objects/references/references.ts';
import { withoutStringData } from '../../objects/secrets/secret-values.ts';
import { withLastApplied } from '../../objects/ssa/last-applied.ts';
import { type IgnoredIn, listsKeptWhole, withoutPlaces } from './ignore-differences.ts';
import { APPLICATION, ARGO_PREFIX } from './kinds.ts';
import type { Project } from './project.ts';
import type { ArgoSettings } from './settings.ts';
import { automationOf, optionsOn, sparingOption, syncOptionsOf, waveOf } from './sync-options.ts';

export interface SyncFacts {
  readonly application: KubeObject;
  readonly settings: ArgoSettings;
  readonly project: Project | undefined;
  readonly ignoredIn: IgnoredIn;
  readonly manifests: readonly Manifest[];
}

/** Whether the live value has all that is wanted. */
const satisfies = (live: Json | undefined, wanted: Json): boolean =>
  isList(wanted)
    ? wanted.length === listAt(live).length &&
      wanted.every((item, index) => satisfies(listAt(live)[index], item))
    : isRecord(wanted)
      ? entriesOf(wanted).every(([key, value]) => satisfies(at(live, key), value))
      : wanted === null || String(wanted) === String(live ?? '') || (live === undefined && !wanted);

/** Whether Argo CD sees no difference, although a sync would change the object. */
function looksSynced(action: Action, ignoredIn: IgnoredIn): boolean {
  if (action.type !== 'Update') return false;
  const { original, updated, desired, live = original, request } = action;
  const compared = (object: KubeObject): KubeObject => withoutPlaces(object, ignoredIn(object, live));
  // Of a custom kind it compares only the fields that were last applied, even inside a list that a sync replaces whole.
  const appliedIn = (object: KubeObject): Json | undefined =>
    tryParseJson(annotationOf(object, LAST_APPLIED) ?? '');
  const isReapplied =
    request?.type === 'client-side' &&
    !isBuiltInGroup(action.id.group) &&
    desired !== undefined &&
    isEqual(appliedIn(live), appliedIn(withLastApplied(desired)));
  if (isReapplied && satisfies(compared(original), compared(normalise(desired)))) return true;
  if (request?.type === 'replace' && desired)
    return satisfies(compared(original), compared(normalise(withoutStringData(desired))));
  return changesBetween(compared(original), compared(updated)).every(({ before = {}, after = {} }) =>
    isEqual(before, after),
  );
}

const isExtraneous = ({ type, live }: Action): boolean =>
  (type === 'Delete' || type === 'Skip') &&
  (annotationOf(live, `${ARGO_PREFIX}compare-options`) ?? '')
    .split(',')
    .some((option) => option.trim() === 'IgnoreExtraneous');

/** Nobody reviews the later sync that deletes it, so the loss of data is told now. */
function leftForLater(action: Action): Action {
  const holdsData = [PVC, PV, NAMESPACE].some((kind) => isKind(action.id, kind));
  const skip = skipResult(
    'keep',
    'It has left the package, but "IgnoreExtraneous" starts no sync. The next sync that something else starts deletes it.',
  );
  const loss = finding('data-loss', "The Application's next sync deletes it, and its data may go with it.");
  return withResult(action, withFindings(skip, holdsData ? [loss] : []));
}

/**
 * A sync also overwrites the fields of `ignoreDifferences` and prunes what has `IgnoreExtraneous`, but neither starts an
 * automated one. ApplyOutOfSyncOnly spares the former even in a sync that something else has started.
 */
function withoutUnstartedSync(actions: readonly Action[], { application, ignoredIn }: SyncFacts): Action[] {
  const quiet = new Set(actions.filter((action) => looksSynced(action, ignoredIn)));
  // The apps that go with a declaration are planned by now, so its Delete has to stand.
  const isDeferred = (action: Action): boolean =>
    isExtraneous(action) && action.id.group !== APPLICATION.group;
  // An object that is to be pruned and is kept leaves the Application out of sync.
  const startsSync = (action: Action): boolean =>
    (isChange(action) || hasReason(action, 'keep')) && !quiet.has(action) && !isDeferred(action);
  const isSynced = !automationOf(application) || actions.some(startsSync);
  const sparesQuiet = !isSynced || syncOptionsOf(application).includes('ApplyOutOfSyncOnly=true');
  return actions.map((action) =>
    sparesQuiet && quiet.has(action)
      ? withResult(action, { type: 'Unchanged', verified: action.verified, findings: [] })
      : !isSynced && action.type === 'Delete' && isDeferred(action)
        ? leftForLater(action)
        : action,
  );
}

/** The edits that RespectIgnoreDifferences loses, because it keeps the whole live list for one ignored field in it. */
function lostEdits({ id, live }: Action, manifest: KubeObject | undefined, facts: SyncFacts): Finding[] {
  if (!live || !manifest || !syncOptionsOf(facts.application).includes('RespectIgnoreDifferences=true'))
    return [];
  const marked = { ...manifest, metadata: { ...manifest.metadata, namespace: id.namespace } };
  const [ours, theirs] = [marked, normalise(live)].map((each) =>
    withoutPlaces(each, facts.ignoredIn(each, live)),
  );
  return listsKeptWhole(live, facts.ignoredIn)
    .filter((place) => !satisfies(valueAt(theirs, place), valueAt(ours, place) ?? []))
    .map((place) =>
      finding(
        'field-stays',
        `The manifest's ${place.join('.')} differs from the live one, and never arrives: RespectIgnoreDifferences keeps a custom kind's whole list for one ignored field in it. Sync once without that option.`,
      ),
    );
}

/** A wave has to be healthy before the next one starts, so pods must not need what a later wave brings. */
function needsOfLaterWaves(action: Action, byKey: ReadonlyMap<string, Action>): Finding[] {
  if (!isWrite(action) || !podTemplateOf(action.updated) || action.id.kind === 'CronJob') return [];
  if (at(action.updated, 'spec', 'replicas') === 0) return [];
  const wave = waveOf(action.desired);
  const messages = referencesOf(action.updated).flatMap(({ id, optional, keys = [], needsKeys, place }) => {
    const target = byKey.get(keyOf(id));
    if (optional || !target || !isWrite(target) || waveOf(target.desired) <= wave) return [];
    // Pods start without a Secret for pulling images.
    if (isKind(id, SECRET) && place.includes('imagePullSecrets')) return [];
    const held = target.live && keysIn(target.live);
    return !target.live || (needsKeys && keys.some((key) => held?.includes(key) === false))
      ? `${describeId(id)}, which ${place} needs, comes in the sync wave ${waveOf(target.desired)}. Argo CD waits in the wave ${wave} until this is healthy, and so never gets there. Give it an earlier wave.`
      : [];
  });
  return unique(messages).map((message) => finding('missing-reference', message));
}

/** A prune that needs confirmation holds up its wave, and all later ones. */
function waitsForConfirmation(
  actions: readonly Action[],
  { application }: SyncFacts,
): (action: Action) => Finding[] {
  const isLast = (live: KubeObject | undefined): boolean =>
    [...optionsOn(live), ...syncOptionsOf(application)].includes('PruneLast=true');
  const prunes = actions.filter(({ source }) => !source);
  // Prunes run in the reverse order of their waves: the first and the last swap their places, and so on.
  const waves = unique(prunes.map(({ live }) => waveOf(live))).sort((a, b) => a - b);
  const turnOf = ({ source, desired, live }: Action): number =>
    source ? waveOf(desired) : isLast(live) ? Infinity : (waves.at(-1 - waves.indexOf(waveOf(live))) ?? 0);
  const unconfirmed = prunes.filter(
    (action) =>
      hasReason(action, 'keep') && sparingOption(action.live, application, 'Prune') === 'Prune=confirm',
  );
  return (action) => {
    const earlier = isChange(action) ? unconfirmed.filter((each) => turnOf(each) <= turnOf(action)) : [];
    const names = enumerate(
      earlier.map(({ id }) => describeId(id)),
      3,
    );
    return earlier.length > 0
      ? [finding('sync-waits', `The sync gets here only after someone has confirmed the prune of ${names}.`)]
      : [];
  };
}

export function concludedSync(planned: readonly Action[], facts: SyncFacts): Action[] {
  const actions = withoutUnstartedSync(planned, facts);
  const byKey = indexBy(actions, ({ id }) => keyOf(id));
  const manifests = indexBy(facts.manifests, ({ object }) => keyOf(idOf(object)));
  const manifestOf = ({ id, source }: Action): KubeObject | undefined =>
    source && (manifests.get(keyOf(id)) ?? manifests.get(keyOf({ ...id, namespace: '' })))?.object;
  const waits = waitsForConfirmation(actions, facts);
  return actions.map((action) =>
    withFindings(action, [
      ...lostEdits(action, manifestOf(action), facts),
      ...needsOfLaterWaves(action, byKey),
      ...waits(action),
    ]),
  );
}
