// The least rights for planning a package, and a policy that confines them to dry-runs.
import { createHash } from 'node:crypto';

import { groupBy, unique } from '../../model/collections.ts';
import { compareText, isKind, type ObjectId, type Resource } from '../../model/identity.ts';
import { type Json, textAt } from '../../model/json.ts';
import {
  ADMISSION_GROUP,
  CLUSTER_ROLE,
  NAMESPACE,
  POLICY,
  POLICY_BINDING,
  QUOTA,
  RBAC_GROUP,
  ROLE,
  SERVICE,
} from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { clusterIpsOf } from '../../model/services.ts';

export interface Right {
  /** Empty for the whole cluster. */
  readonly namespace: string;
  readonly resource: Pick<Resource, 'group' | 'plural'>;
  readonly verbs: readonly string[];
  readonly name?: string;
}

export type Grantee =
  | { readonly kind: 'User'; readonly name: string }
  | { readonly kind: 'ServiceAccount'; readonly namespace: string; readonly name: string };

export interface Needs {
  readonly objects: readonly {
    readonly id: ObjectId;
    readonly resource: Resource;
    readonly manifest?: KubeObject;
  }[];
  /** Rights to other things, such as the inventory. */
  readonly reads: readonly Right[];
  readonly deletes: boolean;
  /** A Role cannot be made in a namespace that does not exist yet, so its rights are granted for the cluster. */
  readonly absentNamespaces: ReadonlySet<string>;
  /** API groups on whose writes a policy has no say. */
  readonly unguardedGroups: ReadonlySet<string>;
}

export function rightsFor({ objects, reads, deletes, absentNamespaces, unguardedGroups }: Needs): Right[] {
  const rights = objects.flatMap(({ id, resource, manifest }): Right[] => {
    const { namespace } = id;
    if (unguardedGroups.has(id.group)) return [{ namespace, resource, verbs: ['get'] }];
    const roleKind = id.group === RBAC_GROUP ? textAt(manifest, 'roleRef', 'kind') : undefined;
    const isRole = isKind(id, ROLE) || isKind(id, CLUSTER_ROLE);
    return [
      {
        namespace,
        resource,
        verbs: [
          'get',
          ...(manifest ? ['create', 'patch'] : []),
          ...(deletes ? ['delete'] : []),
          ...(manifest && isRole ? ['escalate'] : []),
        ],
      },
      ...(roleKind
        ? [
            {
              namespace,
              resource: roleKind === 'Role' ? ROLE : CLUSTER_ROLE,
              verbs: ['bind'],
              name: textAt(manifest, 'roleRef', 'name'),
            },
          ]
        : []),
      ...(namespace && manifest
        ? [
            { namespace, resource: QUOTA, verbs: ['list'] },
            { namespace: '', resource: NAMESPACE, verbs: ['get'], name: namespace },
          ]
        : []),
      ...(isKind(id, SERVICE) && clusterIpsOf(manifest).length > 0
        ? [{ namespace: '', resource: SERVICE, verbs: ['list'] }]
        : []),
    ];
  });
  return [...rights, ...reads].map((right) =>
    absentNamespaces.has(right.namespace) ? { ...right, namespace: '' } : right,
  );
}

function rulesOf(rights: readonly Right[]): Json[] {
  const byResource = groupBy(
    rights,
    ({ resource, name, verbs }) =>
      `${resource.group}/${resource.plural}/${name === undefined ? '' : verbs.join()}`,
  );
  return [...byResource]
    .sort(([a], [b]) => compareText(a, b))
    .map(([, same]) => ({
      apiGroups: [same[0].resource.group],
      resources: [same[0].resource.plural],
      ...(same[0].name !== undefined && { resourceNames: unique(same.map(({ name }) => name ?? '')).sort() }),
      verbs: unique(same.flatMap(({ verbs }) => verbs)).sort(),
    }));
}

/** The policy comes first, so that applying the stream never grants a right that is not yet confined. */
export function identityObjects(grantee: Grantee, rights: readonly Right[]): KubeObject[] {
  const writes = rights.some(({ verbs }) => verbs.some((verb) => verb !== 'get' && verb !== 'list'));
  const user =
    grantee.kind === 'User' ? grantee.name : `system:serviceaccount:${grantee.namespace}:${grantee.name}`;
  // The digest keeps two identities whose names differ only in punctuation from sharing one policy.
  const name = `kubeplan-${writes ? '' : 'reader-'}${grantee.name
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '-')
    .slice(0, 40)}-${createHash('sha256').update(user).digest('hex').slice(0, 8)}`;
  const policy = {
    failurePolicy: 'Fail',
    matchConstraints: {
      resourceRules: [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: ['*/*'] }],
    },
    matchConditions: [
      { name: 'planner', expression: `request.userInfo.username == ${JSON.stringify(user)}` },
    ],
    validations: [
      {
        expression: 'has(request.dryRun) && request.dryRun == true',
        reason: 'Forbidden',
        message: 'this identity may only plan: its requests must be dry-runs',
      },
    ],
  };
  const [admission, rbac] = [`${ADMISSION_GROUP}/v1`, `${RBAC_GROUP}/v1`];
  const roles = [...groupBy(rights, ({ namespace }) => namespace)]
    .sort(([a], [b]) => compareText(a, b))
    .flatMap(([namespace, held]): KubeObject[] => {
      const [kind, metadata] = namespace ? ['Role', { name, namespace }] : ['ClusterRole', { name }];
      const subjects = [grantee.kind === 'User' ? { apiGroup: RBAC_GROUP, ...grantee } : grantee];
      return [
        { apiVersion: rbac, kind, metadata, rules: rulesOf(held) },
        {
          apiVersion: rbac,
          kind: `${kind}Binding`,
          metadata,
          roleRef: { apiGroup: RBAC_GROUP, kind, name },
          subjects,
        },
      ];
    });
  const confinement = [
    { apiVersion: admission, kind: POLICY.kind, metadata: { name }, spec: policy },
    {
      apiVersion: admission,
      kind: POLICY_BINDING.kind,
      metadata: { name },
      spec: { policyName: name, validationActions: ['Deny'] },
    },
  ];
  return [
    ...(writes ? confinement : []),
    ...(grantee.kind === 'ServiceAccount'
      ? [
          {
            apiVersion: 'v1',
            kind: grantee.kind,
            metadata: { name: grantee.name, namespace: grantee.namespace },
          },
        ]
      : []),
    ...roles,
  ];
}
