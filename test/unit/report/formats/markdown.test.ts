import fc from 'fast-check';
import { marked } from 'marked';
import { expect, it } from 'vitest';
import { formatGithub } from '../../../../src/report/formats/github.ts';
import { formatGitlab } from '../../../../src/report/formats/gitlab.ts';
import { prose } from '../../../../src/report/formats/markdown-text.ts';
import { formatMarkdown } from '../../../../src/report/formats/markdown.ts';
import { formatSarif } from '../../../../src/report/formats/sarif.ts';
import { remask } from '../../../../src/report/report.ts';
import { configMap, object, withMeta } from '../../../support/objects.ts';
import { action, reportFor } from '../../../support/plans.ts';

it('tells a change that many objects share once', () => {
  const at = (name, version) => withMeta(configMap(name), { labels: { version } });
  const text = formatMarkdown(
    reportFor(['a', 'b', 'c', 'd'].map((name) => action('Update', at(name, 'v1'), at(name, 'v2')))),
  );
  expect(text.match(/v1 → v2/g)).toHaveLength(1);
  expect(text).toContain('4 objects');
});

it('shows a renamed Secret as the keys that change, also from a stored report', () => {
  const generated = (hash, data) => object('v1', 'Secret', `creds-${hash}`, { data });
  const report = reportFor([
    action('Create', undefined, generated('k2h6t9bmcf', { a: 'eA==', b: 'eg==' })),
    action('Delete', generated('5g7dmt4h8c', { a: 'eA==', b: 'eQ==' })),
  ]);
  for (const each of [report, remask(report, { showSecrets: false })]) {
    expect(formatMarkdown(each)).toContain('```diff\n! data.b: *** (before) → *** (after)\n```');
    expect(formatMarkdown(each)).not.toContain('**Delete**');
  }
});

it('fits a comment, keeps the riskiest, and says what it left out', () => {
  const big = (index, fill) =>
    configMap(`c${index}`, { text: `${fill}${index} ${'x'.repeat(100)}\n`.repeat(50) });
  const many = Array.from({ length: 2000 }, (_, index) =>
    index % 2 ? action('Update', big(index, 'a'), big(index, 'b')) : action('Delete', big(index, 'a')),
  );
  const text = formatMarkdown(
    reportFor([
      ...many,
      action('Error', configMap('last'), undefined, { reason: 'invalid', message: 'Wrong.' }),
    ]),
  );
  expect(text.length).toBeLessThanOrEqual(65_536);
  expect(text).toMatch(/Needs attention\n\n- \*\*Error\*\* `ConfigMap shop\/last`/);
  expect(text.match(/^- \*\*Delete\*\*/gm)).toHaveLength(1000);
  expect(text).toMatch(/Left out to fit a comment:\*\* \d+ under "Other changes"\./);
});

it("keeps manifests' text inert", () => {
  const parts = [
    '`',
    '```',
    '\n',
    ' ',
    '<img src=x>',
    '</details>',
    '@team',
    '#12',
    '|',
    '[a](http://b)',
    'www.example.com',
    '**',
    '\\',
    'a@b.io',
    '<!--',
    '- ',
    '1. ',
    '&amp;',
  ];
  const hostile = fc
    .array(fc.constantFrom(...parts), { minLength: 1, maxLength: 6 })
    .map((chosen) => chosen.join(''));
  fc.assert(
    fc.property(hostile, (text) => {
      const findings = ['warning', 'info'].map((severity) => ({
        code: 'server-warning',
        severity,
        message: text,
      }));
      const updates = [1, 2, 3].map((n) =>
        action(
          'Update',
          configMap(text + n, { k: text }),
          configMap(text + n, { k: `${text}\n${n}`, [text]: text }),
          { findings },
        ),
      );
      const html = marked.parse(
        formatMarkdown(
          reportFor([
            ...updates,
            action('Error', configMap(text), undefined, {
              reason: 'invalid',
              message: text,
              source: { file: text, line: 1 },
            }),
          ]),
        ),
      );
      const outsideCode = html.replace(/<code[^>]*>[^<]*<\/code>/g, '');
      expect(outsideCode).not.toMatch(/<img|<a |<table|<!--|@|#12|`/);
      expect(outsideCode.match(/<details>/g).length).toBe(outsideCode.match(/<\/details>/g).length);
    }),
  );
});

it('points annotations and SARIF results at the manifest', () => {
  const report = reportFor([
    action('Error', configMap('c'), undefined, {
      reason: 'invalid',
      message: '100%\nwrong',
      source: { file: 'my dir/a,b.yaml', line: 12 },
    }),
  ]);
  expect(formatGithub(report)).toBe(
    'Failed: 1 object cannot be applied. A server checked 1 of 1 changed object.\n::error file=my dir/a%2Cb.yaml,line=12,title=kubeplan%3A invalid::ConfigMap shop/c: 100%25\\nwrong\nPlan: 1 error.\n',
  );
  expect(JSON.parse(formatSarif(report)).runs[0].results).toMatchObject([
    {
      ruleId: 'invalid',
      level: 'error',
      locations: [
        { physicalLocation: { artifactLocation: { uri: 'my%20dir/a%2Cb.yaml' }, region: { startLine: 12 } } },
      ],
    },
  ]);
});

it.each([
  ['Pass --crds.', 'Pass `--crds`.'],
  ['(see --full),', '(see `--full`),'],
  ['"a_b": f(x).', '"`a_b`": `f(x)`.'],
  ['/close @all ...', '`/close` `@all` `...`'],
])('keeps punctuation out of the code spans of %s', (text, expected) => expect(prose(text)).toBe(expected));

it('writes a Code Quality report whose fingerprints differ, and outlast a moved line', () => {
  const issuesAt = (line) => {
    const findings = ['One.', 'Two.'].map((message) => ({ code: 'privilege', severity: 'warning', message }));
    const rest = { reason: 'invalid', message: 'Wrong.', findings, source: { file: './a.yaml', line } };
    return JSON.parse(formatGitlab(reportFor([action('Error', configMap('c'), undefined, rest)])));
  };
  expect(issuesAt(4)[0]).toMatchObject({
    description: 'ConfigMap shop/c: Wrong.',
    check_name: 'kubeplan/invalid',
    severity: 'critical',
    location: { path: 'a.yaml', lines: { begin: 4 } },
  });
  expect(new Set([...issuesAt(4), ...issuesAt(9)].map(({ fingerprint }) => fingerprint)).size).toBe(3);
});
