export const SEVERITIES = ['info', 'warning', 'danger'] as const;
export type Severity = (typeof SEVERITIES)[number];

export const FINDING_SEVERITY = {
  unverified: 'info',
  'exported-metadata': 'info',
  rollout: 'info',
  'server-warning': 'warning',
  'schema-mismatch': 'warning',
  'field-stays': 'warning',
  'other-manager': 'warning',
  'port-range': 'warning',
  'too-large': 'warning',
  'deprecated-api': 'warning',
  'scale-down': 'warning',
  privilege: 'warning',
  'missing-reference': 'warning',
  'stale-config': 'warning',
  'sync-waits': 'warning',
  'no-endpoints': 'warning',
  'pod-refused': 'danger',
  'rollout-stuck': 'danger',
  'crd-affects-objects': 'danger',
  cascade: 'danger',
  'data-loss': 'danger',
  'still-referenced': 'danger',
} as const satisfies Record<string, Severity>;

export type FindingCode = keyof typeof FINDING_SEVERITY;

export interface Finding {
  readonly code: FindingCode;
  readonly severity: Severity;
  /** The base has this finding too, so it trips no gate. */
  readonly alsoAtBase?: true;
  readonly message: string;
}

/** docs/codes.md explains each. */
export const NOTICE_CODES = [
  'app-removed',
  'argo-hooks',
  'config-differs',
  'discovered',
  'guessed',
  'assumed-spec',
  'base-not-applied',
  'being-deleted',
  'dependency-cycle',
  'dependents',
  'helm-crds',
  'helm-hooks',
  'helm-values',
  'ignore-differs',
  'ignore-not-gated',
  'ignored',
  'impact-unknown',
  'input-error',
  'inventory-not-updated',
  'inventory-stays',
  'inventory-unreadable',
  'manual-sync',
  'new-inventory',
  'no-inventory',
  'no-resource-groups',
  'not-followed',
  'release-stays',
  'not-recursive',
  'not-selected',
  'not-upgraded',
  'nothing-selected',
  'only',
  'other-identity',
  'pods-unchecked',
  'reinstall',
  'removals-unseen',
  'repeated-object',
  'replica',
  'replica-incomplete',
  'replica-version',
  'sandbox',
  'schemas-unavailable',
  'simulated',
  'stale',
  'suspended',
  'try-read-only',
  'unknown-rule-kind',
  'unknown-values',
  'unread-files',
] as const;

export type NoticeCode = (typeof NOTICE_CODES)[number];

/** A remark about the whole plan, where a finding is about one object. */
export interface Notice {
  readonly code: NoticeCode;
  readonly message: string;
}

/** A list with the notice if the condition holds, for spreading into others. */
export const noticeIf = (condition: unknown, code: NoticeCode, message: string): Notice[] =>
  condition ? [{ code, message }] : [];

export const finding = (code: FindingCode, message: string): Finding => ({
  code,
  severity: FINDING_SEVERITY[code],
  message,
});
