// `-o gitlab`: a Code Quality report, which GitLab shows on a merge request without a token.
import { digestOf } from '../../model/digest.ts';
import type { Report } from '../document.ts';
import { annotationsOf } from './annotations.ts';
import { formatJson } from './json.ts';
import type { FormatOptions } from './style.ts';
import { printable } from './text.ts';

const SEVERITIES = { error: 'critical', warning: 'minor', note: 'info' } as const;

export function formatGitlab(report: Report, { files }: Pick<FormatOptions, 'files'> = {}): string {
  const seen = new Map<string, number>();
  const issues = annotationsOf(report, files).map(({ rule, level, message, subject, source }) => {
    // GitLab shows equal fingerprints once, and tells new issues from old by them, so no line or wording goes in.
    const key = `${subject.key} ${rule}`;
    seen.set(key, (seen.get(key) ?? 0) + 1);
    return {
      description: printable(message),
      check_name: `kubeplan/${rule}`,
      fingerprint: digestOf(`${key} ${seen.get(key)}`),
      severity: SEVERITIES[level],
      // GitLab refuses the whole report if one issue has no location.
      location: { path: source?.file ?? '.', lines: { begin: source?.line ?? 1 } },
    };
  });
  return formatJson(issues, 2);
}
