// The API server has few codes for why it refuses a request: most causes differ only in their wording. All matching of
// that wording is here, and test/e2e/rejections.test.ts holds it to several versions of the server.
import type { Conflict } from '../model/action.ts';
import { unique } from '../model/collections.ts';
import type { GroupKind } from '../model/identity.ts';
import { textAt } from '../model/json.ts';
import { PRIORITY_CLASS, RUNTIME_CLASS, SERVICE_ACCOUNT } from '../model/kinds.ts';
import type { KubeObject } from '../model/object.ts';
import { parseQuantity } from '../model/quantity.ts';
import type { Cause, Failure } from './failure.ts';

export type Rejection =
  /** No answer, or one that says nothing about the request. */
  | { readonly type: 'unavailable' | 'unauthenticated' }
  /** `names` are the webhook's, or the policy's and its binding's. */
  | { readonly type: 'admission' | 'webhook-failed' | 'no-dry-run'; readonly names: readonly string[] }
  /** `escalation`: a role or binding would grant more than the identity holds. */
  | { readonly type: 'rbac' | 'escalation' | 'pod-security' | 'limit-range' | 'not-expandable' | 'forbidden' }
  | { readonly type: 'quota'; readonly name: string; readonly requested: Amounts; readonly used: Amounts }
  /** The quota counts `resources`, so every container has to state them. */
  | { readonly type: 'quota-unspecified'; readonly name: string; readonly resources: readonly string[] }
  | { readonly type: 'missing-namespace' | 'terminating' | 'not-found' | 'already-exists' | 'stale' }
  | { readonly type: 'missing-reference'; readonly kind: GroupKind; readonly name: string }
  | { readonly type: 'field-conflict'; readonly conflicts: readonly Conflict[] }
  | { readonly type: 'port-taken' | 'address-taken' }
  /** The PriorityClass `name` is the default already. */
  | { readonly type: 'default-taken'; readonly name: string }
  | { readonly type: 'immutable' | 'invalid'; readonly fields: readonly string[] }
  /** The manifest does not fit the schema. */
  | { readonly type: 'malformed' }
  /** The live object has fields, or field owners, from a version whose schema differs. */
  | { readonly type: 'old-managed-fields' }
  /** `strategy.rollingUpdate` was defaulted once, and is in the way of another type of strategy. */
  | { readonly type: 'defaulted-field' };

type Amounts = ReadonlyMap<string, bigint>;

/** Server-side apply answers 500 to these, although the fault is not the server's. */
const OLD_MANAGED_FIELDS =
  /failed to (?:prune|merge|update ManagedFields)|failed to create typed live object/;
const MALFORMED =
  /failed to create typed patch object|field not declared in schema|duplicate entries for key|failed to convert new object|cannot unmarshal|illegal base64|quantities must match|unable to parse quantity/;
const ALLOCATED = /(port|IP) is already allocated/;

const IMMUTABLE =
  /immutable|cannot change roleRef|may not change|may not be changed|updates to .* are forbidden|cannot be (?:changed|modified|updated)|self == oldSelf|pod updates may not/i;

const NAME = '[a-z0-9.-]+';
/** What the server puts before its own words. A pattern that is anchored there cannot match a webhook's or a user's text. */
const opening = (pattern: string): RegExp =>
  new RegExp(String.raw`^(?:Internal error occurred: |\S+(?: "[^"]*")? is forbidden: )?(${pattern})`);

const ADMISSION = opening(
  `admission webhook "(${NAME})" denied the request|ValidatingAdmissionPolicy '(${NAME})'(?: with binding '(${NAME})')? denied request`,
);
const NO_DRY_RUN = opening(`admission webhook "(${NAME})" does not support dry run`);
const WEBHOOK_FAILED = opening(`failed calling webhook "(${NAME})"`);
const RBAC = opening(
  String.raw`User "[^"]*" cannot \w+ resource "[\w/]+"(?: in API group "[\w.-]*")?(?: in the namespace "${NAME}")?`,
);
const QUOTA = opening(`(?:exceeded|failed|insufficient) quota: (${NAME})`);

const REFERENCES: readonly (readonly [RegExp, GroupKind])[] = [
  [/error looking up service account [^/]+\/([^:]+):/, SERVICE_ACCOUNT],
  [/no PriorityClass with name (\S+)/, PRIORITY_CLASS],
  [/RuntimeClass "(.*?)" not found/, RUNTIME_CLASS],
];

const FORBIDDEN = [
  [RBAC, 'rbac'],
  [/attempting to grant RBAC/, 'escalation'],
  [/violates PodSecurity/, 'pod-security'],
  [/usage per \w+ is|limit to request ratio per/, 'limit-range'],
  [/must support resize/, 'not-expandable'],
] as const;

const amountsIn = (list: string | undefined): Amounts =>
  new Map(list?.split(',').map((pair) => [pair.split('=')[0] ?? '', parseQuantity(pair.split('=')[1])]));

function forbidden(message: string): Rejection {
  if (/(?:exceeded|failed|insufficient) quota/.test(message)) {
    const name = QUOTA.exec(message)?.[2] ?? '';
    const [, requested, used] = /requested: (\S+), used: (\S+),/.exec(message) ?? [];
    const resources = [...message.matchAll(/(\S+) for: /g)].map(([, resource = '']) => resource);
    return message.includes('must specify')
      ? { type: 'quota-unspecified', name, resources }
      : { type: 'quota', name, requested: amountsIn(requested), used: amountsIn(used) };
  }
  const [, defaultClass] = /PriorityClass (\S+) is already marked as default/.exec(message) ?? [];
  if (defaultClass) return { type: 'default-taken', name: defaultClass };
  for (const [pattern, kind] of REFERENCES) {
    const name = pattern.exec(message)?.[1];
    if (name) return { type: 'missing-reference', kind, name };
  }
  return { type: FORBIDDEN.find(([pattern]) => pattern.test(message))?.[1] ?? 'forbidden' };
}

function conflict({ reason, causes }: Failure): Rejection {
  const conflicts = causes
    .filter((cause) => cause.reason === 'FieldManagerConflict')
    .map(({ field, message }) => ({
      path: field,
      manager: /"((?:[^"\\]|\\.)*)"/.exec(message)?.[1] ?? message,
    }));
  return conflicts.length > 0
    ? { type: 'field-conflict', conflicts }
    : { type: reason === 'AlreadyExists' ? 'already-exists' : 'stale' };
}

function invalid({ status, message, causes }: Failure): Rejection {
  const fieldsOf = (some: readonly Cause[]): string[] => unique(some.map(({ field }) => field));
  const immutable = fieldsOf(causes.filter((cause) => status === 422 && IMMUTABLE.test(cause.message)));
  const taken = ALLOCATED.exec(message)?.[1];
  if (immutable.length > 0) return { type: 'immutable', fields: immutable };
  if (taken) return { type: taken === 'port' ? 'port-taken' : 'address-taken' };
  if (/rollingUpdate: Forbidden: may not be specified/.test(message)) return { type: 'defaulted-field' };
  if (OLD_MANAGED_FIELDS.test(message)) return { type: 'old-managed-fields' };
  if (MALFORMED.test(message)) return { type: 'malformed' };
  return status >= 500 ? { type: 'unavailable' } : { type: 'invalid', fields: fieldsOf(causes) };
}

export function rejectionOf(failure: Failure): Rejection {
  const { status, message, details, causes, deniedVerb } = failure;
  if (deniedVerb) return { type: 'rbac' };
  for (const [pattern, type] of [
    [ADMISSION, 'admission'],
    [NO_DRY_RUN, 'no-dry-run'],
    [WEBHOOK_FAILED, 'webhook-failed'],
  ] as const) {
    const [, words, ...names] = pattern.exec(message) ?? [];
    if (words) return { type, names: names.filter(Boolean) };
  }
  if (status === 401) return { type: 'unauthenticated' };
  if ([0, 408, 429].includes(status) || status > 500) return { type: 'unavailable' };
  if (
    causes.some(({ reason }) => reason === 'NamespaceTerminating') ||
    /while custom resource definition is terminating/.test(message)
  )
    return { type: 'terminating' };
  if (status === 404) {
    const kind = textAt(details, 'kind');
    return { type: !kind ? 'unavailable' : kind === 'namespaces' ? 'missing-namespace' : 'not-found' };
  }
  return status === 403 ? forbidden(message) : status === 409 ? conflict(failure) : invalid(failure);
}

/** Whether the same request may well succeed later. */
export const isTransient = (failure: Failure): boolean =>
  [0, 408, 429].includes(failure.status) ||
  (failure.status >= 500 &&
    ['unavailable', 'webhook-failed', 'admission'].includes(rejectionOf(failure).type));

/** The message without the preamble that only repeats the object's name. */
export const withoutPreamble = (message: string): string =>
  message
    .replace(/^failed to create typed patch object \(.*?\): (?:errors:\s+)?/s, '')
    .replace(/^\S+ ".*?" is invalid: /, '');

const QUOTABLE = [
  ADMISSION,
  NO_DRY_RUN,
  WEBHOOK_FAILED,
  RBAC,
  QUOTA,
  opening(
    `namespaces "${NAME}" not found|unable to create new content in namespace ${NAME} because it is being terminated`,
  ),
  // Server-side apply names the field first, and may then quote its value.
  /^failed to create typed patch object \(.*?\): (?:errors:\s+)?(\.[\w./-]+: (?:field not declared in schema|expected (?:string|map|list|numeric|boolean)))/,
  /(illegal base64 data|cannot unmarshal|quantities must match|request is too large)/,
  /^(unknown field "[\w.[\]-]+")$/,
];

/** The part of a message or warning that is the server's own, and cannot hold a value from the object. */
export const quotablePart = (message: string): string | undefined =>
  QUOTABLE.map((pattern) => pattern.exec(message)?.[1]).find(Boolean);

/** Whether the identity lacks the right to a write. */
export const deniesWrite = ({ message, deniedVerb }: Failure): boolean =>
  ['patch', 'create', 'update', 'delete'].includes(
    deniedVerb ?? /cannot (\w+) resource/.exec(RBAC.exec(message)?.[1] ?? '')?.[1] ?? '',
  );

/** A quota refuses everything until its controller has counted what is in use, which takes a moment. */
export const isQuotaUncounted = ({ message }: Failure): boolean =>
  message.includes('status unknown for quota');

/** A pod's name is made up anew for each request, and the same plan has to give the same words. */
export const withoutPodName = (message: string): string =>
  message.replace(
    /^(?:Error creating: |create Pod \S+ in StatefulSet \S+ failed error: )?(?:pods(?: "[^"]*")? is forbidden: |Pod "[^"]*" is invalid: )?/,
    '',
  );

/** An admission policy refuses everything while the object or kind that it takes its parameters from is missing. */
export const lacksPolicyParameters = ({ message }: Failure): boolean =>
  /denied request: failed to configure (?:binding|policy): .*param/i.test(message);

export const isQuantityFault = (failure: Failure): boolean =>
  rejectionOf(failure).type === 'malformed' &&
  /quantities must match|unable to parse quantity/.test(failure.message);

export const isConversionFault = ({ message }: Failure): boolean =>
  /conversion webhook for \S+/.test(message);

/** What a warning says about this version of a kind, if it calls that deprecated. A CRD words its own warning. */
export function deprecationIn(
  warning: string,
  { apiVersion, kind }: Pick<KubeObject, 'apiVersion' | 'kind'>,
): { removedIn?: string; successor?: string } | undefined {
  if (!warning.includes(apiVersion) || !warning.includes(kind) || !/\bdeprecated\b/.test(warning))
    return undefined;
  return {
    removedIn: /unavailable in v(\d+\.\d+)/.exec(warning)?.[1],
    successor: /; use ([\w./-]+ [A-Z]\w*)/.exec(warning)?.[1],
  };
}

/** A warning that comes from the rules of the namespace that the object was tried in. */
export const isNamespaceWarning = (warning: string): boolean =>
  /PodSecurity|ValidatingAdmissionPolicy/.test(warning);
