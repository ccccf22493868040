// A report as a flat list of things to say about places in files: what SARIF and workflow annotations share.
import { deletesObject } from '../../model/action.ts';
import { groupBy } from '../../model/collections.ts';
import { keyOf } from '../../model/identity.ts';
import type { Source } from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import type { Report, ReportAction, ReportApp, ReportIncomplete } from '../document.ts';
import { failsPlan, hasFailed, isEdited } from '../verdict.ts';
import { locatorFor, type RepositoryFiles } from './locations.ts';
import { describeAction, findingMessage, verbOf } from './phrases.ts';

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
        level: failsPlan(action) ? 'error' : action.alsoAtBase && isEdited(action) ? 'warning' : 'note',
        message: `${action.message ?? ''}${action.alsoAtBase ? ' It also fails at the base.' : ''}`,
      },
    ];
  const paths = enumerate((action.changes ?? []).map(({ path }) => path));
  const level = deletesObject(action) && !action.phases ? 'warning' : 'note';
  return [
    {
      rule: verbOf(action),
      level,
      message: `${action.phases ? 'This hook' : 'It'} will be ${verbOf(action)}d${paths && `: ${paths}`}${action.cause === 'drift' ? ' (drift)' : ''}.`,
    },
  ];
}

const appAnnotation = (
  { name, state, message, gates }: ReportApp,
  source: Source | undefined,
): Annotation => ({
  rule: state === 'failed' ? state : 'gate',
  level: 'error',
  message: `${name}: ${state === 'failed' ? message : gates?.join(' ')}`,
  subject: { name, key: name },
  source,
});

const gapAnnotation = (
  { code, app, path, message, accepted }: ReportIncomplete,
  source: Source | undefined,
): Annotation => ({
  rule: code,
  level: accepted ? 'warning' : 'error',
  message: [app ?? path, message].filter(Boolean).join(': ') + (accepted ? ' This is accepted.' : ''),
  subject: { name: app ?? path ?? code, key: app ?? path ?? code },
  source,
});

/** The gravest first, because a workflow step shows only so many. */
export function annotationsOf(report: Report, files?: RepositoryFiles): Annotation[] {
  const { apps = [], incomplete } = report;
  const actions = [...report.actions, ...report.hooks];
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
      ...(action.accepted ?? []).map((message) => ({
        rule: 'accepted',
        level: 'note' as const,
        message: `${message} This is accepted.`,
      })),
      ...action.findings
        .filter((finding) => !repeats.has(finding))
        .map((finding) => ({
          rule: finding.code,
          level: LEVELS[finding.alsoAtBase ? 'info' : finding.severity],
          message: findingMessage(finding),
        })),
    ].map((remark) => ({
      ...remark,
      message: `${describeAction(action)}: ${remark.message}`,
      subject: { name: action.name, key: `${action.app ? `${action.app}:` : ''}${keyOf(action)}` },
      source: locate(action),
    })),
  );
  const remarks = [
    ...incomplete.map((gap) =>
      gapAnnotation(
        gap,
        locate({ app: gap.app, source: gap.path ? { file: gap.path, line: 1 } : undefined }),
      ),
    ),
    ...apps
      .filter((app) => hasFailed(app) || app.gates)
      .map((app) => appAnnotation(app, locate({ app: app.name }))),
    ...onObjects,
  ];
  return ['error', 'warning', 'note'].flatMap((level) => remarks.filter((remark) => remark.level === level));
}
