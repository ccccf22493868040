// A report as a flat list of things to say about places in files: what SARIF and workflow annotations share.
import { blocksApply, deletesObject } from '../../model/action.ts';
import { groupBy } from '../../model/collections.ts';
import { keyOf } from '../../model/identity.ts';
import type { Source } from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import type { Report, ReportAction, ReportApp } from '../report.ts';
import { isUnplanned } from './apps.ts';
import { locatorFor, type RepositoryFiles } from './locations.ts';
import { describeAction, verbOf } from './phrases.ts';

export interface Annotation {
  readonly rule: string;
  readonly level: 'error' | 'warning' | 'note';
  readonly message: string;
  /** The object or app that it is about. */
  readonly subject: { readonly name: string; readonly key: string };
  /** A place in the repository. */
  readonly source?: Source;
}

const LEVELS = { info: 'note', warning: 'warning', danger: 'error' } as const;

function ownAnnotation(action: ReportAction): Pick<Annotation, 'rule' | 'level' | 'message'>[] {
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

const appAnnotation = (
  { name, state, message, gates }: ReportApp,
  source: Source | undefined,
): Annotation => ({
  rule: state,
  level: state === 'failed' || gates ? 'error' : 'warning',
  message: `${name}: ${message}`,
  subject: { name, key: name },
  source,
});

/** The gravest first, because a workflow step shows only so many. */
export function annotationsOf(report: Report, files?: RepositoryFiles): Annotation[] {
  const { actions, apps = [] } = report;
  const locate = locatorFor(report, files);
  // A note that many unchanged objects share would otherwise mark files all over the repository.
  const quiet = actions
    .filter(({ type }) => type === 'Unchanged')
    .flatMap(({ findings }) => findings.filter(({ severity }) => severity === 'info'));
  const repeats = new Set(
    [...groupBy(quiet, ({ message }) => message).values()].flatMap((same) => same.slice(1)),
  );
  const onObjects = actions.flatMap((action) =>
    [
      ...ownAnnotation(action),
      ...(action.gates ?? []).map((message) => ({ rule: 'gate', level: 'error' as const, message })),
      ...action.findings
        .filter((finding) => !repeats.has(finding))
        .map(({ code, severity, message }) => ({ rule: code, level: LEVELS[severity], message })),
    ].map((remark) => ({
      ...remark,
      message: `${describeAction(action)}: ${remark.message}`,
      subject: { name: action.name, key: `${action.app ? `${action.app}:` : ''}${keyOf(action)}` },
      source: locate(action),
    })),
  );
  const remarks = [
    ...apps.filter(isUnplanned).map((app) => appAnnotation(app, locate({ app: app.name }))),
    ...onObjects,
  ];
  return ['error', 'warning', 'note'].flatMap((level) => remarks.filter((remark) => remark.level === level));
}
