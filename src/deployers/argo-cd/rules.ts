// How Argo CD syncs an Application, prunes what has left it, and deletes its objects with it.
// Follows gitops-engine/pkg/sync/{sync_context,sync_tasks}.go and controller/{sync,appcontroller}.go of Argo CD 3.4.3.
import { rejectionOf } from '../../cluster/rejection.ts';
import { errorResult, skipResult } from '../../model/action.ts';
import { unique } from '../../model/collections.ts';
import { compareText, idOf, isKind, keyOf } from '../../model/identity.ts';
import { textAt, textsAt } from '../../model/json.ts';
import { CRD, NAMESPACE, RBAC_GROUP } from '../../model/kinds.ts';
import { annotationOf, type KubeObject, type Manifest, withTextMarks } from '../../model/object.ts';
import { CLIENT_SIDE_MANAGER } from '../../objects/ssa/last-applied.ts';
import { clientSideEntries } from '../../objects/ssa/managed-fields.ts';
import type { Node } from '../../plan/order.ts';
import type { DeployerRules } from '../../plan/rules.ts';
import { serverSideRules } from '../../plan/server-side.ts';
import { leftAlone, leftInPlace, pruneGuardsFor } from '../common-rules.ts';
import type { App } from '../deployer.ts';
import { rankInHelm } from '../helm/rules.ts';
import { IN_CLUSTER } from './clusters.ts';
import { withIgnoredRespected } from './ignore-differences.ts';
import { ARGO_PREFIX, RESOURCES_FINALIZER } from './kinds.ts';
import { projectRefusal } from './project.ts';
import { excluderOf } from './settings.ts';
import { automationOf, optionsOn, sparingOption, syncOptionsOf, waveOf } from './sync-options.ts';
import { concludedSync, type SyncFacts } from './sync-outcome.ts';
import { trackingFor } from './tracking.ts';

const MANAGER = 'argocd-controller';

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
  const option = sparingOption(live, application, intent === 'destroy' ? 'Delete' : 'Prune');
  if (option) return option;
  const policy = 'helm.sh/resource-policy';
  return intent === 'destroy' && annotationOf(live, policy) === 'keep' ? `${policy}: keep` : undefined;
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
      if (refusal) return errorResult('forbidden', `${refusal}, which fails the sync. Allow it there.`);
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
          ? withIgnoredRespected(desired, live, ignoredIn)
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
        foreign(live) {
          if (isKind(idOf(live), CRD))
            return skipResult('not-owned', 'Argo CD marks no CRD as its own, and so never deletes one.');
          const refusal = projectRefusal(project, idOf(live));
          return (
            leftInPlace('Argo CD', ownerOf(live)) ??
            (refusal ? skipResult('ignored', `${refusal}, so Argo CD leaves it in place.`) : undefined)
          );
        },
        keptBy: (live) => keptBy(live, application, intent),
        disabledBy: disabledBy(facts, intent),
      },
      overrides,
    ),
    conclude: (actions) => (intent === 'destroy' ? actions : concludedSync(actions, facts)),
  });
}
