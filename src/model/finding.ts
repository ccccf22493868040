export const SEVERITIES = ['info', 'warning', 'danger'] as const;
export type Severity = (typeof SEVERITIES)[number];

export const FINDING_SEVERITY = {
  unverified: 'info',
  'exported-metadata': 'info',
  rollout: 'info',
  'server-warning': 'warning',
  'field-stays': 'warning',
  'other-manager': 'warning',
  'port-range': 'warning',
  'too-large': 'warning',
  'deprecated-api': 'warning',
  'scale-down': 'warning',
  privilege: 'warning',
  'missing-reference': 'warning',
  'stale-config': 'warning',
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
  readonly message: string;
}

/** A remark about the whole plan, where a finding is about one object. */
export interface Notice {
  readonly code: string;
  readonly message: string;
}

/** A list with the notice if the condition holds, for spreading into others. */
export const noticeIf = (condition: unknown, code: string, message: string): Notice[] =>
  condition ? [{ code, message }] : [];

export const finding = (code: FindingCode, message: string): Finding => ({
  code,
  severity: FINDING_SEVERITY[code],
  message,
});
