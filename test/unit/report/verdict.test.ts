import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { exitCodeOf } from '../../../src/cli/exit-codes.ts';
import { finding } from '../../../src/model/finding.ts';
import { parseConfig } from '../../../src/report/config/parse.ts';
import { formatReport, FORMATS, lacksVerdict, mayShowSecrets } from '../../../src/report/formats/registry.ts';
import { isAllClear, verdictLine } from '../../../src/report/formats/verdict-line.ts';
import { remask, toReport } from '../../../src/report/report.ts';
import { encodePlan } from '../../../src/report/saved-plan.ts';
import { parseStored, withStoredGates } from '../../../src/report/stored.ts';
import { patternsToAccept } from '../../../src/report/verdict.ts';
import { storedOptionsOf } from '../../../src/run/report.ts';
import { claim, configMap, deployment, podSpec, secret } from '../../support/objects.ts';
import { action, app, PLAIN, planOf } from '../../support/plans.ts';
import { ROOT } from '../../support/process.ts';
import { reportOf } from '../../support/report.ts';

const [one, two] = [configMap('c'), configMap('c', { a: '2' })];
const update = action('Update', one, two, { cause: 'change' });
const error = action('Error', one, undefined, { reason: 'invalid', message: 'Wrong.' });
const oldError = { ...error, cause: 'drift', alsoAtBase: true };
const editedOldError = { ...oldError, cause: 'both', original: update.original, updated: update.updated };
const danger = finding('data-loss', 'Data goes.');
const loss = action('Delete', claim('data'), undefined, { findings: [danger], app: 'prod:db' });
const oldDanger = action('Unchanged', one, undefined, { findings: [{ ...danger, alsoAtBase: true }] });
const hook = (base) => ({ ...base, phases: ['PreSync'] });
const skipped = (cause) =>
  action('Skip', one, undefined, { reason: 'ignored', message: 'Local.', cause, desired: two });
const unrendered = {
  apps: [app('shop', 'unrendered', { message: 'No plugin.' })],
  incomplete: [{ code: 'unrendered', app: 'shop', message: 'No plugin.' }],
};
const oldApp = { apps: [app('bad', 'failed', { message: 'No file.', alsoAtBase: true })] };
const denyMaps = { deny: [{ kind: 'ConfigMap' }] };

const judge = (plan, { accept, allowIncomplete, ...config } = {}) =>
  toReport(
    { ...planOf([]), ...(Array.isArray(plan) ? { actions: plan } : plan) },
    { showSecrets: false, gates: parseConfig(config, 'f'), accept, allowIncomplete },
  );

it.each([
  ['an update', [update], {}, 0],
  ['an Error before a gate', [error, loss], { failOn: 'danger' }, 3],
  ['a gate before a gap', { ...unrendered, actions: [loss] }, { failOn: 'danger' }, 4],
  ['a gap', unrendered, {}, 5],
  ['an allowed gap', unrendered, { allowIncomplete: true }, 0],
  ['an allowed gap with its gate', unrendered, { allowIncomplete: true, failOn: 'unrendered' }, 4],
  ['an accepted app', unrendered, { accept: ['sh*'], failOn: 'unrendered' }, 0],
  ['another accepted app', unrendered, { accept: ['blog'] }, 5],
  [
    'an accepted file',
    { incomplete: [{ code: 'submodule', path: 'lib', message: '' }] },
    { accept: ['lib'] },
    0,
  ],
  ['an untouched app', { apps: [app('a', 'untouched', { message: 'No.' })] }, { failOn: 'unrendered' }, 0],
  ['a failed app', { apps: [app('a', 'failed')] }, { accept: ['*'] }, 3],
  ['an app that fails at the base', oldApp, {}, 0],
  ['that app under --fail-on error', oldApp, { failOn: 'error' }, 4],
  ['an old Error', [oldError], { failOn: 'update', ...denyMaps }, 0],
  ['an old Error under --fail-on error', [oldError], { failOn: 'error', accept: ['*'] }, 4],
  ['an edit of an old Error', [editedOldError], {}, 0],
  ['a denied edit of an old Error', [editedOldError], { deny: [{ path: 'data.a' }] }, 4],
  ['an old finding', [oldDanger], { failOn: 'info' }, 0],
  ['an accepted object', [loss], { failOn: 'danger', accept: ['PersistentVolumeClaim/data'] }, 0],
  ['an object of an accepted app', [loss], { failOn: 'danger', accept: ['db'] }, 0],
  ["another cluster's app", [loss], { failOn: 'danger', accept: ['lab:db'] }, 4],
  ["another namespace's object", [loss], { failOn: 'danger', accept: ['*/other/data'] }, 4],
  ['an accepted Error', [error], { accept: ['*'] }, 3],
  ['an accepted denial', [update], { ...denyMaps, accept: ['*'] }, 4],
  ['a hook with an Error', { hooks: [hook(error)] }, {}, 3],
  ['a denied hook', { hooks: [hook(update)] }, denyMaps, 4],
  [
    'an unchanged hook',
    { hooks: [hook(action('Unchanged', one, undefined, { findings: [danger] }))] },
    { failOn: 'danger' },
    0,
  ],
  ['a hook that goes', { hooks: [hook(action('Delete', one))] }, { failOn: 'delete' }, 0],
  [
    'an ignored object that changes',
    [skipped('change')],
    { deny: [{ action: 'update', path: 'data.a' }] },
    4,
  ],
  ['an ignored object that is new', [skipped('change')], { failOn: 'create' }, 4],
  ['an ignored object that stays', [skipped('drift')], denyMaps, 0],
])('the exit code of %s', (_, plan, options, code) => {
  const report = judge(plan, options);
  expect(exitCodeOf(reportOf({ stdout: JSON.stringify(report) }), {})).toBe(code);
});

it.each([
  [[], {}, 'Passed.', true],
  [[update, oldError, oldDanger], {}, 'Passed. A server checked 1 of 1 changed object.', true],
  [
    [update, { ...update, verified: 'schema' }],
    {},
    'Passed. A server checked 1 of 2 changed objects, and a schema 1.',
    true,
  ],
  [[{ ...update, verified: 'none' }], {}, 'Passed. A server checked 0 of 1 changed object.', false],
  [[loss], {}, 'Passed, with 1 danger. A server checked 1 of 1 changed object.', false],
  [
    [editedOldError],
    {},
    'Passed, with 1 edited object that also fails at the base. A server checked 0 of 1 changed object.',
    false,
  ],
  [unrendered, {}, 'Incomplete: 1 app could not be fully planned.', false],
  [unrendered, { allowIncomplete: true }, 'Passed, with 1 app not fully planned.', false],
  [unrendered, { failOn: 'unrendered' }, 'Blocked: a gate stops 1 app.', false],
  [
    { notices: [{ code: 'unread-files', message: '' }] },
    {},
    'Passed, with changed files that no app reads.',
    false,
  ],
  [{ apps: [app('a', 'failed')] }, {}, 'Failed: 1 app has an error.', false],
])('says the verdict in words (%#)', async (plan, options, line, isClear) => {
  const report = judge(plan, options);
  expect([verdictLine(report), isAllClear(report)]).toEqual([line, isClear]);
  expect((await formatReport(report, 'markdown', PLAIN)).includes('✅')).toBe(isClear);
  expect((await formatReport(report, 'table', PLAIN)).trimEnd().split('\n').at(-1)).toBe(line);
});

it.each(FORMATS.filter((format) => !lacksVerdict(format)))(
  '%s has the verdict, and what is missing',
  async (format) => {
    const text = await formatReport(judge(unrendered), format, PLAIN);
    expect(text).toMatch(/verdict"?: "?incomplete|Incomplete: 1 app/);
    expect(text).toContain('No plugin.');
  },
);

it('refuses --show-secrets for the formats that are made to be shared', () =>
  expect(FORMATS.filter((format) => !mayShowSecrets(format))).toEqual([
    'markdown',
    'sarif',
    'github',
    'gitlab',
    'html',
  ]));

describe.each(['table', 'markdown'])('%s', (format) => {
  const shown = (plan, options) => formatReport(judge(plan, options), format, PLAIN);

  it('folds what the base has too, unless the branch edits the object', async () => {
    const folded = await shown({ ...oldApp, actions: [oldError, oldDanger] });
    expect(folded).not.toContain('Needs attention');
    expect(folded).toMatch(/Also fails at the base[^]*No file\.[^]*Wrong\.[^]*Data goes\./);
    expect(await shown([editedOldError])).toMatch(/Needs attention[^]*Wrong\.[^]*data\.a/);
  });

  it('lists what was accepted', async () =>
    expect(await shown([loss], { failOn: 'danger', accept: ['data'] })).toMatch(/Accepted\n\n.*shop\/data/));

  it('shows new and changed hooks, and no others', async () => {
    const hooks = [
      update,
      action('Create', undefined, configMap('new', { run: 'drop' })),
      action('Unchanged', configMap('idle')),
    ];
    const text = await shown({ hooks: hooks.map(hook) });
    expect(text).toMatch(/PreSync hook[^]*data\.a[^]*run: drop/);
    expect(text).toContain('Plan: 2 changed hooks.');
    expect(text).not.toContain('idle');
  });

  it('only counts an untouched app that cannot be rendered', async () => {
    const text = await shown({ apps: [app('far', 'untouched', { message: 'No chart.' })] });
    expect(text).toContain('1 untouched (1 not rendered)');
    expect(text).not.toMatch(/far|No chart/);
  });
});

it('offers patterns for all that can be accepted, and they make the plan pass', () => {
  const plan = { ...unrendered, actions: [loss] };
  const accept = patternsToAccept(judge(plan, { failOn: 'danger' }));
  expect(accept).toEqual(['PersistentVolumeClaim/shop/data', 'shop']);
  expect(judge(plan, { failOn: 'danger', accept }).verdict).toBe('pass');
  expect(patternsToAccept(judge([update], { failOn: 'update', ...denyMaps }))).toEqual([]);
});

it('lists the images that are replaced or new, also in arguments', () => {
  const web = (image, tag) =>
    deployment('web', podSpec({ image, args: ['--url=a.io/b', `--reloader=quay.io/r/r:${tag}`] }));
  const { images } = judge([
    action('Update', web('x:1', 'v1'), web('x:2', 'v2')),
    action('Create', undefined, deployment('new', podSpec({ image: 'y:1' }))),
    action('Update', web('z:1', 'v1'), web('z:2', 'v1'), { cause: 'drift' }),
  ]);
  expect(images.map(({ before, after, objects }) => [before, after, objects[0].name])).toEqual([
    ['quay.io/r/r:v1', 'quay.io/r/r:v2', 'web'],
    ['x:1', 'x:2', 'web'],
    [null, 'y:1', 'new'],
  ]);
});

describe('a stored file', () => {
  const reopened = (text, options = {}) => {
    const stored = parseStored(text, 'f');
    const all = { showSecrets: false, ...storedOptionsOf(stored), ...options };
    return stored.plan
      ? toReport(stored.plan, all)
      : withStoredGates(remask(stored.report, all), stored.report);
  };

  it.each(['report-v1.json', 'saved-plan-v1.json', 'saved-plan-v2.json'])('%s gets a verdict', (name) => {
    const { verdict, summary } = reopened(readFileSync(join(ROOT, 'fixtures/formats', name), 'utf8'));
    expect(verdict).toBe(summary.error > 0 ? 'error' : 'pass');
  });

  it('from before verdicts is incomplete if an app is unrendered', () => {
    const { verdict, incomplete, hooks, ...old } = judge(unrendered);
    expect(reopened(JSON.stringify(old))).toMatchObject({ verdict, incomplete, hooks });
  });

  it('keeps its gates and what was accepted', () => {
    for (const accept of [[], ['*']]) {
      const report = judge({ ...unrendered, actions: [loss] }, { failOn: 'danger', accept });
      expect(reopened(JSON.stringify(report))).toEqual(report);
    }
  });

  it('keeps the hooks of a saved plan', () =>
    expect(reopened(encodePlan({ plan: { ...planOf([]), hooks: [hook(error)] }, mask: [] }))).toMatchObject({
      verdict: 'error',
      hooks: [{ phases: ['PreSync'] }],
    }));

  it.each([
    [false, 'data.key is invalid.'],
    [true, 'The server did not accept it. The rest may quote a hidden value; --show-secrets prints it.'],
  ])("made with --show-secrets=%s gives a Secret's Error as: %s", (showSecrets, message) => {
    const plan = planOf([
      action('Error', secret('s'), undefined, { reason: 'invalid', message: 'data.key is invalid.' }),
    ]);
    for (const text of [
      JSON.stringify(toReport(plan, { showSecrets })),
      encodePlan({ plan, mask: [], showSecrets }),
    ])
      expect(reopened(text).actions[0].message).toBe(message);
  });
});
