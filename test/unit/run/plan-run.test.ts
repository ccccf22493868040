import { describe, expect, it } from 'vitest';
import { NO_PROGRESS } from '../../../src/environments/environment.ts';
import { listApps } from '../../../src/run/list-apps.ts';
import { annotated, claim, configMap, inNamespace, withMeta } from '../../support/objects.ts';
import { yamlOf } from '../../support/repository.ts';
import { application, planIn, repositoryWith, runIn } from '../../support/run.ts';

const FOREIGN = { repoURL: 'https://git.invalid/other/repo' };
const APPS = [application('web'), application('db'), application('far', FOREIGN)];
const FILES = {
  'apps.yaml': yamlOf(...APPS),
  'web/a.yaml': yamlOf(configMap('web')),
  'db/a.yaml': yamlOf(claim('data')),
  'README.md': 'one',
};
const tracked = (app, object) =>
  annotated(inNamespace('shop', object)[0], {
    'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(object),
    'argocd.argoproj.io/tracking-id': `${app}:/${object.kind}:shop/${object.metadata.name}`,
  });
const deployed = (app, { kind, metadata }) => ({
  ...app,
  status: { resources: [{ version: 'v1', kind, namespace: 'shop', name: metadata.name }] },
});
const LIVE = [
  deployed(APPS[0], configMap('web')),
  deployed(APPS[1], claim('data')),
  APPS[2],
  tracked('web', configMap('web')),
  tracked('db', claim('data')),
];

const short = (name) => name.replace(/.*\//, '');
async function planned(changes, options = {}, files = FILES) {
  const plan = await planIn(await runIn(await repositoryWith(files, changes), options), LIVE);
  return {
    ...plan,
    states: Object.fromEntries(plan.apps.map(({ name, state }) => [short(name), state])),
    changes: plan.actions
      .filter(({ cause }) => cause === 'change' || cause === 'both')
      .map(({ id, type }) => `${type} ${id.kind}/${id.name}`),
    gaps: plan.incomplete.map(({ code, app }) => `${code} ${short(app)}`),
    unread: plan.notices.find(({ code }) => code === 'unread-files')?.message,
  };
}

describe('with a base', () => {
  it('plans the app whose file changes, and only counts one that cannot be rendered', async () => {
    const plan = await planned({
      'web/a.yaml': yamlOf(configMap('web'), configMap('new')),
      'README.md': 'two',
    });
    expect(plan.states).toEqual({ main: 'untouched', web: 'planned', db: 'untouched', far: 'untouched' });
    expect([plan.changes, plan.gaps, plan.unread]).toEqual([['Create ConfigMap/new'], [], undefined]);
    expect(plan.files).toEqual([
      { path: 'README.md', apps: [] },
      { path: 'web/a.yaml', apps: ['application/argocd/web'] },
    ]);
  });

  it.each([
    ['an edit of an app that cannot be fetched', application('far', { ...FOREIGN, path: 'other' }), 'far'],
    ['a mistyped source', application('web', { repoURL: 'https://git.invalid/team/flet' }), 'web'],
  ])('is incomplete after %s', async (_, edited, name) => {
    const apps = APPS.map((app) => (app.metadata.name === name ? edited : app));
    expect((await planned({ 'apps.yaml': yamlOf(...apps) })).gaps).toEqual([`unrendered ${name}`]);
  });

  it('does not count a new label as an edit of an app that cannot be fetched', async () => {
    const plan = await planned({
      'apps.yaml': yamlOf(APPS[0], APPS[1], withMeta(APPS[2], { labels: { team: 'a' } })),
    });
    expect([plan.states.far, plan.gaps]).toEqual(['untouched', []]);
  });

  it('shows what goes with an app that is removed', async () => {
    const plan = await planned({ 'apps.yaml': yamlOf(APPS[0], APPS[2]) });
    expect(plan.changes).toEqual(['Delete Application/db', 'Delete PersistentVolumeClaim/data']);
    expect(plan.actions.find(({ id }) => id.name === 'db').findings).toContainEqual(
      expect.objectContaining({ code: 'cascade', message: expect.stringContaining('shop/data') }),
    );
  });

  it('fails the app that the branch breaks', async () => {
    const plan = await planned({ 'web/a.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: [' });
    expect([plan.states.web, plan.gaps]).toEqual(['failed', []]);
  });

  it('blames the branch for no fault that the base has, and does not pass a change behind one', async () => {
    const broken = { ...FILES, 'web/a.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: [' };
    const elsewhere = await planned({ 'README.md': 'two' }, { allApps: true, only: ['*web'] }, broken);
    expect([elsewhere.states.web, elsewhere.gaps]).toEqual(['untouched', []]);
    expect((await planned({ 'web/b.yaml': yamlOf(claim('new')) }, {}, broken)).gaps).toEqual([
      'base-unrendered web',
    ]);
  });

  it('names a manifest that no app reads', async () => {
    const plan = await planned({
      'stray/a.yaml': yamlOf(claim('new')),
      'web/deeper/a.yaml': yamlOf(claim('b')),
    });
    expect(plan.changes).toEqual([]);
    expect(plan.unread).toMatch(/stray\/a\.yaml.*web\/deeper\/a\.yaml/);
  });

  it('reads no file that git ignores', async () => {
    const plan = await planned(
      { 'web/job.yaml': yamlOf(configMap('token')) },
      { allApps: true },
      { ...FILES, '.gitignore': 'job.yaml' },
    );
    expect(plan.actions.map(({ id }) => id.name)).not.toContain('token');
    expect(plan.states.web).toBe('planned');
  });

  it('reads none that only the base ignores either', async () => {
    const changes = { 'web/job.yaml': yamlOf(configMap('token')), '.gitignore': '' };
    const plan = await planned(changes, { allApps: true }, { ...FILES, '.gitignore': 'job.yaml' });
    expect(plan.actions.map(({ id }) => id.name)).not.toContain('token');
  });
});

it('has every app in scope without a base', async () => {
  const plan = await planned({}, { base: '' });
  expect(plan.states).toEqual({ main: 'planned', web: 'planned', db: 'planned', far: 'unrendered' });
  expect([plan.gaps, plan.files]).toEqual([['unrendered far'], undefined]);
});

it('lists each app after its parent, with its directory', async () => {
  const root = await repositoryWith({
    ...FILES,
    'db/more.yaml': yamlOf(application('backup', { path: 'web' })),
  });
  const apps = await listApps(await runIn(root, { base: '' }), NO_PROGRESS);
  expect(apps.map(({ name, parent, path }) => [short(name), parent && short(parent), path])).toEqual([
    ['main', null, '.'],
    ['web', 'main', 'web'],
    ['db', 'main', 'db'],
    ['backup', 'db', 'web'],
    ['far', 'main', null],
  ]);
});
