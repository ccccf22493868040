// How Argo CD syncs an Application, prunes what has left it, and deletes its objects with it.
// Follows gitops-engine/pkg/sync/{sync_context,sync_tasks}.go and controller/{sync,appcontroller}.go of Argo CD 3.4.3.
import { rejectionOf } from '../../cluster/rejection.ts';
import { type Action, errorResult, isChange, skipResult, withResult } from '../../model/action.ts';
import { unique } from '../../model/collections.ts';
import { compareText, idOf, isKind, keyOf } from '../../model/identity.ts';
import { tryParseJson } from '../../model/json-text.ts';
import {
  at,
  entriesOf,
  isEqual,
  isList,
  isRecord,
  type Json,
  type JsonObject,
  listAt,
  textAt,
  textsAt,
} from '../../model/json.ts';
import { CRD, isBuiltInGroup, NAMESPACE, RBAC_GROUP } from '../../model/kinds.ts';
import {
  annotationOf,
  type KubeObject,
  LAST_APPLIED,
  type Manifest,
  withTextMarks,
} from '../../model/object.ts';
import { changesBetween } from '../../objects/diff/changes.ts';
import { normalise } from '../../objects/diff/normalise.ts';
import { withoutStringData } from '../../objects/secrets/secret-values.ts';
import { CLIENT_SIDE_MANAGER, withLastApplied } from '../../objects/ssa/last-applied.ts';
import { clientSideEntries } from '../../objects/ssa/managed-fields.ts';
import type { Node } from '../../plan/order.ts';
import type { DeployerRules } from '../../plan/rules.ts';
import { serverSideRules } from '../../plan/server-side.ts';
import { leftAlone, leftInPlace, pruneGuardsFor } from '../common-rules.ts';
import type { App } from '../deployer.ts';
import { rankInHelm } from '../helm/rules.ts';
import { IN_CLUSTER } from './clusters.ts';
import { type IgnoredIn, withIgnoredFromLive, withoutPlaces } from './ignore-differences.ts';
import { ARGO_PREFIX, RESOURCES_FINALIZER } from './kinds.ts';
import { projectRefusal } from './project.ts';
import { type ArgoSettings, excluderOf } from './settings.ts';
import { trackingFor } from './tracking.ts';

const MANAGER = 'argocd-controller';

export interface SyncFacts {
  readonly application: KubeObject;
  readonly settings: ArgoSettings;
  readonly project: KubeObject | undefined;
  readonly ignoredIn: IgnoredIn;
  readonly manifests: readonly Manifest[];
}

const optionsOn = (object: KubeObject | undefined): string[] =>
  annotationOf(object, `${ARGO_PREFIX}sync-options`)
    ?.split(',')
    .map((option) => option.trim()) ?? [];

export const syncOptionsOf = (application: KubeObject): string[] =>
  textsAt(application, 'spec', 'syncPolicy', 'syncOptions');

/** Undefined if a person has to start each sync. */
export function automationOf(application: KubeObject): JsonObject | undefined {
  const automated = at(application, 'spec', 'syncPolicy', 'automated');
  return isRecord(automated) && automated.enabled !== false ? automated : undefined;
}

const waveOf = (object: KubeObject | undefined): number =>
  [`${ARGO_PREFIX}sync-wave`, 'helm.sh/hook-weight']
    .map((key) => Number(annotationOf(object, key)))
    .find(Number.isInteger) ?? 0;

/** A wave is tried again until it works, so only the waves are a strict order. Namespaces and CRDs precede their users. */
function inWaves(manifests: readonly Manifest[]): DeployerRules['order'] {
  const waves = new Map(
    manifests.map(({ object }) => [keyOf({ ...idOf(object), namespace: '' }), waveOf(object)]),
  );
  const stageOf = ({ id, live }: Node & { readonly live?: KubeObject }): number =>
    isKind(id, NAMESPACE) || isKind(id, CRD)
      ? Number.MIN_SAFE_INTEGER
      : (waves.get(keyOf({ ...id, namespace: '' })) ?? waveOf(live));
  return (nodes) => ({
    ordered: nodes
      .map((node) => ({ node, stage: stageOf(node) }))
      .sort(
        (a, b) =>
          a.stage - b.stage ||
          rankInHelm(a.node.id) - rankInHelm(b.node.id) ||
          compareText(a.node.id.name, b.node.id.name),
      ),
    cycles: [],
  });
}

function disabledBy({ application, manifests }: SyncFacts, intent: App['intent']): string | undefined {
  const automated = automationOf(application);
  if (intent === 'destroy')
    return textsAt(application, 'metadata', 'finalizers').some((name) => name.startsWith(RESOURCES_FINALIZER))
      ? undefined
      : `the Application does not have the finalizer ${RESOURCES_FINALIZER}`;
  if (!automated) return 'a sync by hand prunes only if it is asked to';
  if (automated.prune !== true) return "the Application's automated.prune is off";
  return automated.allowEmpty === true || manifests.some(({ implied }) => !implied)
    ? undefined
    : 'Argo CD prunes everything only with automated.allowEmpty';
}

function keptBy(live: KubeObject, application: KubeObject, intent: App['intent']): string | undefined {
  const prefix = intent === 'destroy' ? 'Delete=' : 'Prune=';
  const option = [...optionsOn(live), ...syncOptionsOf(application)].find((each) => each.startsWith(prefix));
  const isApproved = annotationOf(application, `${ARGO_PREFIX}deletion-approved`) !== undefined;
  if (option === `${prefix}false` || (option === `${prefix}confirm` && !isApproved)) return option;
  const policy = 'helm.sh/resource-policy';
  return intent === 'destroy' && annotationOf(live, policy) === 'keep' ? `${policy}: keep` : undefined;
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

/**
 * A sync also overwrites the fields of `ignoreDifferences`, but a difference in those alone starts no automated sync.
 * So such an Update is Unchanged if nothing else changes in the app, or if ApplyOutOfSyncOnly limits the sync to
 * objects that differ.
 */
function concluded(actions: readonly Action[], { application, ignoredIn }: SyncFacts): readonly Action[] {
  const quiet = new Set(actions.filter((action) => looksSynced(action, ignoredIn)));
  const isSynced =
    !automationOf(application) || actions.some((action) => isChange(action) && !quiet.has(action));
  if (isSynced && !syncOptionsOf(application).includes('ApplyOutOfSyncOnly=true')) return actions;
  return actions.map((action) =>
    quiet.has(action)
      ? withResult(action, { type: 'Unchanged', verified: action.verified, findings: [] })
      : action,
  );
}

export function argoRules(
  facts: SyncFacts,
  { overrides, intent }: Pick<App, 'overrides' | 'intent'>,
): DeployerRules {
  const { application, settings, project, ignoredIn, manifests } = facts;
  const { manager = MANAGER } = overrides;
  const options = syncOptionsOf(application);
  const has = (option: string, ...objects: (KubeObject | undefined)[]): boolean =>
    objects.flatMap(optionsOn).includes(option);
  const isServerSide = (desired: KubeObject): boolean =>
    !has('ServerSideApply=false', desired) &&
    (options.includes('ServerSideApply=true') || has('ServerSideApply=true', desired));
  const { mark, ownerOf } = trackingFor(application, settings);
  const isExcluded = excluderOf(
    settings,
    textAt(application, 'spec', 'destination', 'server') ?? IN_CLUSTER.server,
  );
  const namespace = manifests.find(({ implied }) => implied)?.object;
  const isImplied = (object: KubeObject): boolean =>
    namespace !== undefined && keyOf(idOf(object)) === keyOf(idOf(namespace));
  const migrated = options.includes('ClientSideApplyMigration=false')
    ? undefined
    : (annotationOf(application, `${ARGO_PREFIX}client-side-apply-migration-manager`) ?? CLIENT_SIDE_MANAGER);
  const skipsUnknownKinds = (option = 'SkipDryRunOnMissingResource=true'): boolean =>
    options.includes(option) || manifests.some(({ object }) => has(option, object));

  return serverSideRules('Argo CD', manager, true, {
    traits: { retries: true },
    mark: (object) =>
      isImplied(object) ? object : mark(withTextMarks(withTextMarks(object, 'labels'), 'annotations')),
    ownerOf,
    request(desired, live) {
      const [id, owner] = [idOf(desired), live && ownerOf(live)];
      if (isExcluded(id)) return leftAlone('Argo CD', 'resource.exclusions');
      if (annotationOf(desired, `${ARGO_PREFIX}hook`) === 'Skip')
        return leftAlone('Argo CD', `${ARGO_PREFIX}hook: Skip`);
      const refusal = projectRefusal(project, id);
      if (refusal) return errorResult('forbidden', refusal);
      if (owner?.is === 'other' && options.includes('FailOnSharedResource=true'))
        return skipResult(
          'owned-by-other',
          `It belongs to ${owner.name}, and FailOnSharedResource fails the sync. Remove it from one of the two.`,
        );
      if (options.includes('Replace=true') || has('Replace=true', desired, live))
        return {
          type: 'replace',
          manager,
          recreates: has('Force=true', desired, live) && !isKind(id, CRD) && !isKind(id, NAMESPACE),
        };
      return isServerSide(desired)
        ? { type: 'apply', manager, force: true }
        : { type: 'client-side', manager, validation: 'Warn' };
    },
    awaitsCrd: (crd) =>
      skipsUnknownKinds() ||
      manifests.some(({ object }) => isKind(idOf(object), CRD) && object.metadata.name === crd.name),
    update: {
      keepLive: (desired, live) =>
        options.includes('RespectIgnoreDifferences=true')
          ? withIgnoredFromLive(desired, live, ignoredIn)
          : desired,
      replaces(failure, desired, live) {
        // `kubectl auth reconcile` goes first, and makes a binding anew if its role changes.
        const isRebound = idOf(desired).group === RBAC_GROUP && rejectionOf(failure).type === 'immutable';
        const isForced = has('Force=true', desired, live) && [409, 422].includes(failure.status);
        return !isServerSide(desired) && (isRebound || isForced);
      },
      absorbedManagers: (entries) =>
        unique([
          ...clientSideEntries(entries),
          ...entries.filter(
            (entry) => entry.manager === migrated && entry.operation === 'Update' && !entry.subresource,
          ),
        ]),
    },
    order: inWaves(manifests),
    pruneGuards: pruneGuardsFor(
      {
        foreign: (live) =>
          isKind(idOf(live), CRD)
            ? skipResult('not-owned', 'Argo CD marks no CRD as its own, and so never deletes one.')
            : leftInPlace('Argo CD', ownerOf(live)),
        keptBy: (live) => keptBy(live, application, intent),
        disabledBy: disabledBy(facts, intent),
      },
      overrides,
    ),
    conclude: (actions) => concluded(actions, facts),
  });
}
