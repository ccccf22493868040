// Makes a filled sandbox ready for one plan: the branch's, or the base's own.
import type { Cluster } from '../../cluster/cluster.ts';
import { type Action, type Unchanged, type Verified, withResult } from '../../model/action.ts';
import { groupBy } from '../../model/collections.ts';
import { noticeIf } from '../../model/finding.ts';
import { idOf, isKind, keyOf, kindKey, type ObjectId } from '../../model/identity.ts';
import { isEqual } from '../../model/json.ts';
import { CRD } from '../../model/kinds.ts';
import { annotationOf, MUTATION } from '../../model/object.ts';
import { hasSayOn } from '../../plan/admission-match.ts';
import { classify } from '../../plan/classify.ts';
import { type DesiredObject, resolveDesiredObjects } from '../../plan/desired-objects.ts';
import type { PreparedPackage } from '../../plan/draft.ts';
import type { PackageSource } from '../../plan/package-source.ts';
import { type DeployerRules, type Package, withRules } from '../../plan/rules.ts';
import { uncheckedRights } from '../../plan/service-account.ts';
import type { Prepared } from '../environment.ts';
import {
  excuseInSandbox,
  whyIncomparable,
  withExpiredJob,
  withMutatingWebhooks,
  withVersionChange,
} from './blind-spots.ts';
import { writeOf } from './contents.ts';
import type { FilledSandbox } from './fill.ts';
import { asManifestChange, manifestRemoval } from './manifest-comparison.ts';
import type { SchemaCheck } from './schema-check.ts';
import type { Seeded } from './seed.ts';

const unchanged = (verified: Verified): Unchanged => ({ type: 'Unchanged', verified, findings: [] });

/**
 * Whether the server's answer to the base's version of an object holds for the branch's too. A dry-run is judged by the
 * base's quotas, namespaces and references in any case, and the planner's other checks see the object as usual.
 */
function isAnswered(
  after: DesiredObject,
  given: Package,
  all: readonly Seeded[],
  app: string,
  { kinds, policies }: FilledSandbox,
): boolean {
  if (isKind(after.id, CRD) && kinds.leftAlone.has(after.id.name)) return true;
  const before = all.find((each) => each.app === app);
  if (!before || before.problem || after.problem) return false;
  const { resource, object } = after;
  return (
    all.length === 1 &&
    !before.hasWarnings &&
    !kinds.changing.has(kindKey(after.id)) &&
    annotationOf(object, MUTATION) === undefined &&
    // The policies came into force after the objects were deployed.
    !policies.some((policy) => resource && hasSayOn(policy, [resource])) &&
    isEqual(writeOf(before.package, before.desiredObject.object), writeOf(given, object))
  );
}

/** The rules, without the requests whose answers are known. */
function withKnownAnswers(
  rules: DeployerRules,
  answered: ReadonlySet<string>,
  { kinds, isInTheWay }: FilledSandbox,
): DeployerRules {
  return withRules(rules, {
    request(desired, live) {
      const id = idOf(desired);
      if (isInTheWay(desired)) return classify(undefined, desired, 'none');
      if (!answered.has(keyOf(id))) return rules.request(desired, live);
      // What etcd has of such a CRD, if anything, is too little to compare it with.
      const isStored = isKind(id, CRD) && kinds.leftAlone.has(id.name);
      const request = rules.request(desired, isStored ? desired : live);
      if ('verified' in request) return request;
      if (isStored) return unchanged('local');
      return live && request.type !== 'replace' ? unchanged('server') : request;
    },
  });
}

/** The cluster had no such CRD at the base, as far as the repository knows. */
const asNewCrd = (action: Action, { kinds }: FilledSandbox): Action =>
  action.type === 'Update' &&
  isKind(action.id, CRD) &&
  kinds.forerunners.some((each) => each.package.manifests[0]?.object.metadata.name === action.id.name)
    ? withResult(action, {
        type: 'Create',
        verified: action.verified,
        updated: action.updated,
        findings: action.findings,
      })
    : action;

export function planningIn(
  sandbox: FilledSandbox,
  checkSchemas: SchemaCheck,
): Pick<Prepared, 'cluster' | 'finish' | 'packageFor'> {
  const { session, contents, seeded, baseErrors } = sandbox;
  const cluster: Cluster = {
    ...session.cluster,
    excuse: (_resource, failure, object) => excuseInSandbox(failure, object, sandbox),
  };
  const byKey = groupBy(seeded, ({ desiredObject }) => keyOf(desiredObject.id));
  const byApp = groupBy(seeded, ({ app }) => app ?? '');
  const isHeld = (id: ObjectId): boolean => byKey.get(keyOf(id))?.some(({ problem }) => !problem) ?? true;
  /** The objects of all the apps that are planned, by key. */
  const wanted = new Map<string, DesiredObject>();

  function compared(action: Action): Action {
    const all = action.phases ? undefined : byKey.get(keyOf(action.id));
    const before = all?.find(({ problem }) => !problem) ?? all?.[0];
    if (!before) return action;
    const why = whyIncomparable(action, before, sandbox);
    if (why) return asManifestChange(action, before, wanted.get(keyOf(action.id)), why);
    return sandbox.kinds.standIns.has(kindKey(action.id)) ? withVersionChange(action, before) : action;
  }

  const finish: Prepared['finish'] = (actions) =>
    checkSchemas(
      withMutatingWebhooks(actions, sandbox).map((action) =>
        withExpiredJob(asNewCrd(compared(action), sandbox)),
      ),
      sandbox.kinds.standIns,
    );

  /** A sandbox has none of the cluster's roles, and cannot be asked about the members that it does not hold. */
  const forSandbox = (given: Package): Package => ({
    ...given,
    serviceAccount: undefined,
    inventory: {
      ...given.inventory,
      members: given.inventory.members.filter((id) => cluster.mapper.preferred(id) && isHeld(id)),
    },
  });

  async function packageFor(rendered: PackageSource): Promise<PreparedPackage> {
    const { name, intent } = rendered.app;
    const [base, baseError] = [
      contents.deployed.find(({ app }) => app === name)?.package,
      baseErrors.get(name),
    ];
    const own = (byApp.get(name) ?? []).filter(({ desiredObject }) => !desiredObject.implied);
    const previous = own.filter(({ problem }) => !problem).map(({ desiredObject }) => desiredObject);
    const made = await rendered.assumeInventory(base || baseError ? previous : undefined, cluster, base);
    const objects = intent === 'apply' ? await resolveDesiredObjects(made, cluster.mapper) : [];
    for (const each of objects) wanted.set(keyOf(each.id), each);
    const answered = objects.filter((each) =>
      isAnswered(each, made, byKey.get(keyOf(each.id)) ?? [], name, sandbox),
    );
    return {
      package: {
        ...forSandbox(made),
        rules: withKnownAnswers(made.rules, new Set(answered.map(({ id }) => keyOf(id))), sandbox),
        predecessor: made.predecessor && forSandbox(made.predecessor),
        notices: [
          ...noticeIf(
            baseError,
            'base-not-applied',
            `The base's version could not be applied in the sandbox: ${baseError?.message}`,
          ),
          ...made.notices,
          ...(made.serviceAccount ? [uncheckedRights(made.serviceAccount, 'this is a sandbox')] : []),
        ],
      },
      finish(actions) {
        const planned = new Set(actions.map(({ id }) => keyOf(id)));
        const removed = own.filter(
          ({ desiredObject: { id } }) => !isHeld(id) && !wanted.has(keyOf(id)) && !planned.has(keyOf(id)),
        );
        const { pruneGuards } = (made.predecessor ?? made).rules;
        return [...finish(actions), ...removed.map((before) => manifestRemoval(before, pruneGuards))];
      },
    };
  }

  return { cluster, finish, packageFor };
}
