// `--only`: which objects a text format lists. The summary, the gates and the exit code see all of them.
import { isLike, takesIn } from '../../objects/diff/field-rules.ts';
import { noticeIf } from '../../model/finding.ts';
import type { ObjectId } from '../../model/identity.ts';
import { count } from '../../model/words.ts';
import type { Report } from '../report.ts';
import { isWorthListing } from './phrases.ts';
import { needsAttention } from './risk.ts';

/** `KIND/NAME` or `KIND/NAMESPACE/NAME`. One word alone is a kind or a name. */
function matches(pattern: string, id: ObjectId): boolean {
  const [kind = '', ...rest] = pattern.split('/');
  const [name, namespace = '*'] = rest.toReversed();
  return name === undefined
    ? takesIn({ kinds: [kind] }, id) || isLike(id.name, kind)
    : takesIn({ kinds: [kind], namespaces: [namespace], names: [name] }, id);
}

/** The report with only the matching actions, and a notice that counts the others. */
export function narrowed(report: Report, patterns: readonly string[] | undefined): Report {
  if (!patterns) return report;
  const isShown = (id: ObjectId): boolean => patterns.some((pattern) => matches(pattern, id));
  const actions = report.actions.filter(isShown);
  const hidden = report.actions.filter((action) => isWorthListing(action) && !isShown(action));
  const grave = hidden.filter(needsAttention).length;
  const message = [
    actions.length === 0 && '--only matches no object; it takes KIND/NAME, with * for any text.',
    hidden.length > 0 &&
      `--only hides ${count(hidden.length, 'object')}${grave > 0 ? `, ${grave} with an error, a deletion or a danger` : ''}.`,
  ]
    .filter(Boolean)
    .join(' ');
  return { ...report, actions, notices: [...report.notices, ...noticeIf(message, 'only', message)] };
}
