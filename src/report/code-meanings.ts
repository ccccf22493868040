// What each code means, in Markdown. `npm run generate` writes docs/codes.md from these, and SARIF rules quote them.
import type { ErrorReason, SkipReason } from '../model/action.ts';
import type { FindingCode, NoticeCode } from '../model/finding.ts';
import type { Incomplete } from '../model/plan.ts';

export const ERROR_MEANINGS: Readonly<Record<ErrorReason, string>> = {
  invalid: 'The manifest is wrong',
  conflict: 'Another field manager owns a field that would change',
  immutable: 'A field cannot be changed in place. `--allow-replace` deletes and creates the object',
  forbidden: 'The identity lacks a right, or admission refuses the object',
  'unknown-kind': 'Neither the cluster nor the change defines the kind at that version',
  'missing-namespace': 'The namespace is neither live nor in the change',
  terminating: 'The object, its namespace or its CRD is being deleted',
  collision: 'A node port or cluster IP is taken, or another app wants the object otherwise',
  quota: 'A ResourceQuota would be exceeded',
  unavailable: 'The server gave no answer, so nothing is known',
};

export const SKIP_MEANINGS: Readonly<Record<SkipReason, string>> = {
  'not-owned':
    'The live object belongs to no inventory, and the [policy](apply.md#ownership) does not adopt it',
  'owned-by-other': 'The live object belongs to another inventory, release or app',
  keep: 'The object has left the manifests, but is marked to be kept',
  'in-use': 'A Namespace or CRD has left the manifests, but something that stays is in it',
  dependency: 'The object has left the manifests, but something that stays `depends-on` it',
  'prune-disabled': 'The object has left the manifests, but pruning is off',
  ignored: "An [ignore rule](config.md) or the deployer's own mark covers the whole object",
  unreadable: 'The object may exist, but could not be read',
};

export const FINDING_MEANINGS: Readonly<Record<FindingCode, string>> = {
  'pod-refused': 'The workload is accepted, but [its pods will be refused](impact.md#pod-refused)',
  'rollout-stuck': 'With [`--simulate`](impact.md#--simulate), the rollout does not finish',
  'crd-affects-objects': 'Existing objects lose fields or become invalid under a changed CRD',
  cascade:
    'Deleting a Namespace, CRD or Application also deletes objects that the change does not remove itself',
  'data-loss': 'A claim or volume goes, and its reclaim policy is not `Retain`',
  'still-referenced': 'A deleted object, or a removed key, is still needed after the plan',
  'missing-reference':
    'A created or updated object needs an object or key that will not exist after the plan',
  'no-endpoints': 'A Service [will select no pod](impact.md#no-endpoints)',
  'stale-config': 'Running pods took a changed key as environment or by `subPath`, and nothing restarts them',
  'sync-waits': "Argo CD's sync gets to the object only after someone has confirmed a prune",
  'scale-down': 'The number of replicas falls, also when `replicas` is only removed from the manifest',
  privilege:
    "A role or binding grants more, or a pod becomes privileged or gains a host path or the host's network",
  'field-stays': 'A field that is not in the manifest will stay, because another manager owns it',
  'other-manager': 'Another field manager or app applies the same object',
  'deprecated-api': "The server calls the object's API version deprecated",
  'port-range': 'A node port lies outside the default range; a cluster does not tell its own',
  'too-large': "The object is over 1.5 MiB, etcd's default limit, which a dry-run does not meet",
  'server-warning': 'The API server or a webhook sent a warning, or the deployer drops an unknown field',
  'schema-mismatch':
    'In a sandbox, a custom object does not fit the schema that a catalogue has for its kind',
  rollout: 'A pod template changes, so pods are restarted',
  unverified: 'A part of the result could not be checked; the message says which, and why',
  'exported-metadata': 'The manifest has fields that the server sets, as after `kubectl get -o yaml`',
};

export const INCOMPLETE_MEANINGS: Readonly<Record<Incomplete['code'], string>> = {
  unrendered: 'An app in scope cannot be rendered, or an app is removed and what goes with it is unknown',
  'base-unrendered': 'A touched app does not render at the base, so its Deletes are unknown',
  submodule: 'The branch moves a submodule that an app reads, and it is not checked out',
  'unknown-target':
    'Changed files lie in an app that follows another branch, and the target branch was only guessed. Pass `--target-branch`',
  unreadable: 'The branch changes an object that this identity may not read',
};

export const NOTICE_MEANINGS: Readonly<Record<NoticeCode, string>> = {
  sandbox: 'The plan is against a sandbox, not the live cluster',
  'schemas-unavailable': 'A catalogue of schemas could not be read, so some custom objects were not checked',
  'base-not-applied':
    "An app's base revision could not be rendered or deployed, so there is less to compare with",
  replica: 'The plan is against a [read-only replica](environments.md#what-a-replica-cannot-know)',
  'replica-incomplete': 'Some admission rules could not be read or run in the replica',
  'replica-version': 'The replica runs another Kubernetes version than the cluster',
  'try-read-only': 'The identity may not dry-run; `--read-only` needs no such right',
  'other-identity': 'The deployer acts as a ServiceAccount whose rights were not checked',
  'impact-unknown': 'Some kinds could not be read, so findings may be missing',
  'pods-unchecked': 'Pods could not be dry-run, so `pod-refused` may be missing',
  simulated: 'What `--simulate` ran, and what it could not read',
  'no-inventory': 'Nothing records what was deployed, so an apply prunes nothing',
  'new-inventory': 'The release or ApplySet does not exist yet',
  'inventory-unreadable': 'The members could not all be read, so Deletes may be missing',
  'no-resource-groups': "The cluster lacks kpt's ResourceGroup CRD",
  'being-deleted': 'Some members are already being deleted',
  'inventory-stays': '`destroy` left the inventory, because it still lists objects',
  'inventory-not-updated': '`apply` could not write the inventory at its end; apply again',
  'not-recursive': 'Nested manifests were not read, for want of `-R`',
  'nothing-selected': 'No manifest matches `-l`',
  'not-selected': 'Objects have left the manifests, but `-l` does not select them for pruning',
  only: '`--only` hides objects. It is never in the JSON report',
  ignored: 'Ignore rules keep the live value of some fields',
  'ignore-differs': "The branch changes the ignore rules, and the base's are used",
  'ignore-not-gated': 'A gate trips on a change that an ignore rule hides',
  'unknown-rule-kind': 'A rule in the config names no known kind',
  'not-followed': 'A changed object deploys others, which only `--follow` shows',
  'removals-unseen': 'Removed apps cannot be seen without `--base` or `--inventory`',
  'app-removed': 'The branch removes an app from the config, which deletes nothing',
  'dependency-cycle': "An app's `dependsOn` leads back to itself",
  dependents:
    'Objects that name a deleted object as their owner go with it; only in a plan that is applied or saved',
  'assumed-spec': "The deployer's settings could not be read, so defaults are assumed",
  'config-differs': "The branch changes settings that decide what is checked, and the plan uses the base's",
  discovered: 'The roots that were found in a repository whose config names no apps',
  guessed: 'Discovery had to guess, and the notice gives the config that settles it',
  'unread-files': "The branch changes manifests, or files in an app's directory, that no app reads",
  'unknown-values': 'Some values or variables could not be read',
  suspended: 'The Kustomization or HelmRelease is suspended, so the plan waits for its resumption',
  reinstall: 'Flux will uninstall the release and install it again',
  'not-upgraded': "A chart's files change but its version does not, so Flux does nothing",
  'release-stays': 'A release has left the helmfile or its `condition` is false, so it stays in the cluster',
  'helm-values': "No values were given, so the release's are used",
  'helm-crds': "Helm does not upgrade the chart's `crds/`",
  'helm-hooks': "A chart's hooks are checked, and only Helm would run them",
  'argo-hooks': "Only in reports of 0.1.0: Argo CD's hooks are named, and not planned",
  'manual-sync': 'The Application has no automated sync, so this is the plan of its next one',
  'repeated-object': 'An Application renders an object more than once, and the last one counts',
  stale: '`watch` has lost touch with the cluster',
  'input-error': '`watch` cannot use the changed files, and shows the last good plan',
};
