// A report as a flat list of things to say about places in files: what SARIF and workflow annotations share.
import { blocksApply, deletesObject } from '../model/action.ts';
import { describeId } from '../model/identity.ts';
import { enumerate } from '../model/words.ts';
import type { Report, ReportAction } from '../report/report.ts';
import { verbOf } from './phrases.ts';

export interface Remark {
  readonly rule: string;
  readonly level: 'error' | 'warning' | 'note';
  readonly message: string;
  readonly action: ReportAction;
}

const LEVELS = { info: 'note', warning: 'warning', danger: 'error' } as const;

function ownRemark(action: ReportAction): Omit<Remark, 'action'>[] {
  if (action.type === 'Unchanged') return [];
  if (action.reason)
    return [
      {
        rule: action.reason,
        level: blocksApply(action) || action.outcome === 'failed' ? 'error' : 'note',
        message: action.message ?? '',
      },
    ];
  const paths = enumerate((action.changes ?? []).map(({ path }) => path));
  const level = deletesObject(action) ? 'warning' : 'note';
  return [
    {
      rule: verbOf(action),
      level,
      message: `It will be ${verbOf(action)}d${paths && `: ${paths}`}${action.cause === 'drift' ? ' (drift)' : ''}.`,
    },
  ];
}

/** The gravest first, because a workflow step shows only so many. */
export function remarksOn({ actions }: Report): Remark[] {
  const remarks = actions.flatMap((action) =>
    [
      ...ownRemark(action),
      ...(action.gates ?? []).map((message) => ({ rule: 'gate', level: 'error' as const, message })),
      ...action.findings.map(({ code, severity, message }) => ({
        rule: code,
        level: LEVELS[severity],
        message,
      })),
    ].map((remark) => ({ ...remark, action, message: `${describeId(action)}: ${remark.message}` })),
  );
  return ['error', 'warning', 'note'].flatMap((level) => remarks.filter((remark) => remark.level === level));
}

/** The manifest's path with forward slashes; undefined for a pruned object, or one from stdin. */
export const fileOf = ({ source }: ReportAction): string | undefined =>
  source && source.file !== '<stdin>'
    ? source.file.replaceAll('\\', '/').replace(/^(?:\.\/)+/, '')
    : undefined;
