import { marked } from 'marked';
import { describe, expect, it } from 'vitest';
import { finding } from '../../../../src/model/finding.ts';
import { formatMarkdown } from '../../../../src/report/formats/markdown.ts';
import { summaryLine } from '../../../../src/report/formats/phrases.ts';
import { formatTable } from '../../../../src/report/formats/table.ts';
import { toReport } from '../../../../src/report/report.ts';
import { claim, configMap, deployment, object, podSpec, withMeta } from '../../../support/objects.ts';
import { action, app, PLAIN, planOf } from '../../../support/plans.ts';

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

describe.each([
  ['table', (report) => formatTable(report, PLAIN)],
  ['markdown', formatMarkdown],
])('in %s', (_, format) => {
  const times = (text, part) => text.split(part).length - 1;

  it('a change in several clusters is shown once, with their names', () => {
    const contexts = ['prod', 'staging', 'lab'];
    const text = format(
      reportOf(
        contexts.map((context) =>
          app(`${context}:shop`, 'planned', { cluster: { context, server: '', version: 'v1' } }),
        ),
        contexts.map((context) => ({
          ...update('c', context === 'lab' ? 'other' : 'same'),
          app: `${context}:shop`,
          findings: [finding('rollout', `${context.length} pods restart.`)],
        })),
      ),
    );
    expect([times(text, '→ same'), times(text, '→ other')]).toEqual([1, 1]);
    expect(text).toMatch(/prod, staging:shop[^]*In prod: 4 pods restart[^]*In staging: 7 pods restart/);
    expect(text).toContain('Plan: 3 to update.');
  });

  it('a note is told once, and not of what the branch leaves alone', () => {
    const noted = (type, name, message, cause) =>
      action(type, configMap(name), undefined, { cause, findings: [finding('unverified', message)] });
    const text = format(
      reportOf(undefined, [
        noted('Delete', 'a', 'No CRD.', 'change'),
        noted('Delete', 'b', 'No CRD.', 'change'),
        noted('Unchanged', 'idle', 'Random.'),
      ]),
    );
    expect([times(text, 'No CRD.'), times(text, 'idle')]).toEqual([1, 0]);
  });

  it('a label with another value on each object is one change', () => {
    const labelled = (name, labels) => withMeta(configMap(name), { labels });
    const text = format(
      reportOf(
        undefined,
        ['a', 'b', 'c', 'd'].map((name) =>
          action('Update', labelled(name, { old: name }), labelled(name, { team: `of-${name}` })),
        ),
      ),
    );
    expect(times(text, 'labels.old')).toBe(1);
    expect(text).toMatch(/labels\.team, with 4 different values\n\+ +of-a\n\+ +of-b/);
  });
});

it("folds a HelmRelease whose chart's objects show its change", () => {
  const release = (image) =>
    object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'web', { spec: { values: { image } } });
  const web = (image) => deployment('web', podSpec({ image }));
  const declaration = action('Update', release('x:1'), release('x:2'), { app: 'apps', verified: 'none' });
  const comment = (...actions) =>
    formatMarkdown(
      reportOf(
        [app('apps'), app('helmrelease/shop/web', 'planned', { parent: 'apps' })],
        [declaration, ...actions],
      ),
    );
  const [open, folded] = comment(
    action('Update', web('x:1'), web('x:2'), { app: 'helmrelease/shop/web' }),
  ).split('#### The objects that declare these apps');
  expect([open.includes('HelmRelease'), folded.includes('HelmRelease')]).toEqual([false, true]);
  expect(comment()).toMatch(/#### Changes\n\n.*HelmRelease/);
});

it('tells once why an app is not planned, and not again on the object that declares it', () => {
  const release = object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'web');
  const findings = [finding('unverified', 'What it deploys is not shown: No chart.')];
  const apps = [
    app('apps'),
    app('helmrelease/shop/web', 'unrendered', { parent: 'apps', message: 'No chart.' }),
  ];
  const text = formatMarkdown(
    reportOf(apps, [action('Create', undefined, release, { app: 'apps', findings })]),
  );
  expect(text.match(/No chart/g)).toHaveLength(1);
});
