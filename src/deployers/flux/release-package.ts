// A HelmRelease as the planner takes it, for each thing that helm-controller can decide to do.
// Follows internal/reconcile/atomic_release.go and internal/action of helm-controller 1.5.5.
import { Mapper } from '../../cluster/mapper.ts';
import type { Address } from '../../cluster/paths.ts';
import { type Skip, skipResult } from '../../model/action.ts';
import { indexBy } from '../../model/collections.ts';
import { noticeIf } from '../../model/finding.ts';
import { idOf, keyOf } from '../../model/identity.ts';
import { at, isEqual, listAt, recordAt, textAt } from '../../model/json.ts';
import { annotationOf, type KubeObject, labelOf, type Manifest } from '../../model/object.ts';
import type { DeployerRules, Package } from '../../plan/rules.ts';
import type { App } from '../deployer.ts';
import { releasePackage, withoutCrds } from '../helm/package.ts';
import { NOTHING_RENDERED, type RenderedRelease } from '../helm/render.ts';
import { mayTarget, suspendedNotice } from './package.ts';
import {
  type ApplyDefault,
  type ReleaseNames,
  releaseNamesOf,
  type ReleaseRecord,
  stepFor,
  storageFor,
  usesServerSide,
} from './release-state.ts';

/** What has been released. */
export interface Deployed {
  /** Its `settings` are null if the controller is going to upgrade it in any case. */
  readonly record: ReleaseRecord;
  readonly manifests: readonly Manifest[];
  readonly isServerSide: boolean;
  readonly hooks?: readonly Manifest[];
}

export interface RenderedHelmRelease extends RenderedRelease {
  readonly record: ReleaseRecord;
  /** Why some of its values are missing. */
  readonly gap?: string;
}

export interface ReleaseContext {
  readonly declaration: Manifest;
  readonly applyDefault: ApplyDefault;
  readonly serviceAccount: Address | undefined;
  readonly staysSuspended: boolean;
  readonly mapper: Mapper;
}

function packageFor(
  rendered: RenderedRelease,
  names: ReleaseNames,
  deployed: Deployed | undefined,
  intent: App['intent'],
  context: ReleaseContext,
): Package {
  const {
    declaration: { object },
    applyDefault,
    serviceAccount,
    mapper,
  } = context;
  const phase = recordAt(object, 'spec', deployed ? 'upgrade' : 'install');
  // The API still has `install.skipCRDs`, and the controller no longer reads it.
  const crdPolicy = textAt(phase, 'crds') ?? 'Create';
  const isServerSide = usesServerSide(object, applyDefault, deployed?.isServerSide);
  const state = {
    ...names,
    storage: storageFor(names),
    deployed: deployed?.manifests,
    isServerSide,
    updatesCrds: crdPolicy === 'CreateReplace' || isServerSide,
  };
  const overrides = {
    manager: 'helm-controller',
    force: true,
    policy: phase.disableTakeOwnership === true ? 'strict' : 'force-adopt',
  } as const;
  const made = releasePackage(
    crdPolicy === 'Skip' ? withoutCrds(rendered) : rendered,
    state,
    { overrides, intent },
    mapper,
  );
  const isReplacing = deployed && phase.force === true && !isServerSide;
  const replaces = 'With upgrade.force it is replaced whole, which also removes what others have added.';
  return {
    ...made,
    manifests: isReplacing
      ? made.manifests.map((manifest) => ({ ...manifest, unverifiedReason: replaces }))
      : made.manifests,
    notices: [...suspendedNotice(object, intent, context.staysSuspended), ...made.notices],
    serviceAccount,
    previousHooks: deployed?.hooks,
  };
}

const withGuard = (made: Package, skip: Skip): Package => ({
  ...made,
  rules: { ...made.rules, pruneGuards: [() => skip] },
});

export function uninstallPackage(
  deployed: Deployed | undefined,
  context: ReleaseContext,
  isDeleted: boolean,
): Package {
  const { object } = context.declaration;
  const made = packageFor(
    NOTHING_RENDERED,
    deployed?.record.names ?? releaseNamesOf(object),
    deployed,
    'destroy',
    context,
  );
  return isDeleted && at(object, 'spec', 'suspend') === true
    ? withGuard(
        made,
        skipResult('prune-disabled', 'It stays, because a suspended HelmRelease is not uninstalled.'),
      )
    : made;
}

/** With no upgrade, the stored manifest stands, and drift is corrected only if the HelmRelease asks for that. */
function idlePackage(rendered: RenderedHelmRelease, deployed: Deployed, context: ReleaseContext): Package {
  const { object: release, source } = context.declaration;
  const fresh = indexBy(
    rendered.manifests.filter(({ implied }) => !implied),
    ({ object }) => keyOf(idOf(object)),
  );
  const stored = indexBy(deployed.manifests, ({ object }) => keyOf(idOf(object)));
  const corrects = textAt(release, 'spec', 'driftDetection', 'mode') === 'enabled';
  const ignores = (object: KubeObject): boolean =>
    listAt(release, 'spec', 'driftDetection', 'ignore').some((rule) => mayTarget(at(rule, 'target'), object));
  const manifests = [...stored].map(([key, { object }]): Manifest => ({
    object,
    source: fresh.get(key)?.source ?? source,
    hiddenFields: fresh.get(key)?.hiddenFields,
    unverifiedReason:
      corrects && ignores(object)
        ? "The HelmRelease's driftDetection.ignore may keep the live value of some of its fields."
        : undefined,
  }));
  const made = packageFor(
    { ...NOTHING_RENDERED, manifests },
    deployed.record.names,
    deployed,
    'apply',
    context,
  );

  const mark = `${idOf(release).group}/driftDetection`;
  const request: DeployerRules['request'] = (desired, live) =>
    corrects && ![labelOf(desired, mark), annotationOf(desired, mark)].includes('disabled')
      ? { type: 'apply', manager: made.rules.manager, force: true }
      : live
        ? { type: 'Unchanged', verified: 'local', findings: [] }
        : skipResult(
            'ignored',
            'It is missing, and Flux makes it again only with the next upgrade, or with driftDetection.',
          );
  const isEdited =
    fresh.size !== stored.size ||
    [...fresh].some(
      ([key, each]) =>
        !each.unknownFields && !each.unverifiedReason && !isEqual(each.object, stored.get(key)?.object),
    );
  const message = `The chart now renders otherwise, but its version (${deployed.record.version}) and values are the same, so Flux deploys nothing. Raise the version, or set reconcileStrategy: Revision.`;
  return {
    ...made,
    rules: { ...made.rules, request },
    // No hook runs without an upgrade.
    hooks: [],
    notices: [...made.notices, ...noticeIf(isEdited, 'not-upgraded', message)],
  };
}

export function helmReleasePackage(
  rendered: RenderedHelmRelease,
  deployed: Deployed | undefined,
  context: ReleaseContext,
): Package {
  const { record, gap } = rendered;
  const step = deployed ? stepFor(record, deployed.record, context.declaration.object) : 'install';
  if (deployed && step === 'nothing') return { ...idlePackage(rendered, deployed, context), record };
  const made = {
    ...packageFor(rendered, record.names, step === 'upgrade' ? deployed : undefined, 'apply', context),
    record,
  };
  if (step === 'reinstall') {
    const message =
      "The release's name, a namespace or its chart's name changes, so Flux uninstalls it and then installs it again.";
    return {
      ...made,
      predecessor: uninstallPackage(deployed, context, false),
      notices: [{ code: 'reinstall', message }, ...made.notices],
    };
  }
  return gap
    ? withGuard(made, {
        ...skipResult('unreadable', `The chart may still render it: ${gap}`),
        verified: 'none',
      })
    : made;
}
