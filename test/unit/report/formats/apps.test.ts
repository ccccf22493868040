import { marked } from 'marked';
import { describe, expect, it } from 'vitest';
import { finding } from '../../../../src/model/finding.ts';
import { formatMarkdown } from '../../../../src/report/formats/markdown.ts';
import { summaryLine } from '../../../../src/report/formats/phrases.ts';
import { formatTable } from '../../../../src/report/formats/table.ts';
import { toReport } from '../../../../src/report/report.ts';
import { claim, configMap } from '../../../support/objects.ts';
import { action, PLAIN, planOf } from '../../../support/plans.ts';

const app = (name, state = 'planned', rest = {}) => ({ name, deployer: 'flux', state, notices: [], ...rest });
const reportOf = (apps, actions) => toReport({ ...planOf(actions), apps }, { showSecrets: false });
const update = (name, a = '2') => action('Update', configMap(name), configMap(name, { a }), { app: name });

describe('a run of several apps', () => {
  const mixed = reportOf(
    [
      app('edited'),
      app('idle', 'untouched'),
      app('far', 'unrendered', { message: 'Pass --source.' }),
      app('db'),
      app('bad', 'failed', { message: 'a.yaml:1: invalid.' }),
    ],
    [
      update('edited'),
      action('Delete', claim('data'), undefined, {
        app: 'db',
        findings: [finding('data-loss', 'Its data goes.')],
      }),
    ],
  );

  it('starts the comment and the table with the touched apps, riskiest first', () => {
    const table = marked.lexer(formatMarkdown(mixed)).find(({ type }) => type === 'table');
    expect(table.rows.map(([{ text }]) => text.replace(/<.*?>/g, ''))).toEqual([
      'bad',
      'db',
      'far',
      'edited',
    ]);
    expect(formatTable(mixed, PLAIN)).toMatch(
      /^bad +failed\ndb +1 to delete +data-loss\nfar +unrendered\nedited +1 to update\n/m,
    );
  });

  it.each(['failed', 'unrendered'])('never reads "No changes" with an app that is %s', (state) => {
    expect(summaryLine(reportOf([app('a'), app('b', state)], []))).toBe(
      `Plan: incomplete. Apps: 1 planned, 1 ${state}.`,
    );
  });

  it('fits a comment with thousands of apps, whose names stay text', () => {
    const names = Array.from({ length: 3000 }, (_, index) => `a|<b>${index}`);
    const text = formatMarkdown(
      reportOf(
        names.map((name) => app(name)),
        names.map((name) => update(name, name)),
      ),
    );
    expect(text.length).toBeLessThan(65_000);
    expect(text).toContain('2950 under "Apps"');
    expect(marked.lexer(text).find(({ type }) => type === 'table').rows[0][1].text).toBe('1 to update');
  });
});
