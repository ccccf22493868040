import { describe, expect, it } from 'vitest';
import {
  application,
  argoConfig,
  argoSecret,
  project,
  rendered,
  repoURL,
  resolved,
  server,
} from '../../../support/argo-apps.ts';
import { configMap, namespace, withMeta } from '../../../support/objects.ts';

const files = { 'shop/.keep': '' };
const FAR = 'https://far.invalid';
const inTeam = (spec = {}, metadata = {}) => application({ project: 'team', ...spec }, metadata);
const outcomeOf = (declaration, world) =>
  resolved(declaration, { files, ...world }).then(
    () => 'synced',
    ({ message }) => message,
  );

describe('an AppProject', () => {
  it.each([
    [['*'], true],
    [['HTTPS://git.invalid/team/fleet'], true],
    [['https://git.invalid/team/*'], true],
    [['https://git.invalid/*'], false],
    [['https://git.invalid/**'], true],
    [['git@git.invalid:team/fleet.git'], false],
    [['*', '!https://git.invalid/team/*'], false],
    [['!https://git.invalid/other/*'], true],
    [[], false],
  ])('with the sourceRepos %j permits the repository: %s', async (sourceRepos, permits) =>
    expect(await outcomeOf(inTeam(), { objects: [project({ sourceRepos })] })).toMatch(
      permits ? 'synced' : /^apps\/shop.yaml:1: .*does not permit the repository/,
    ),
  );

  const ALL = { server: '*', namespace: '*' };
  it.each([
    [[{ server, namespace: 'sh*' }], { server }, true],
    [[{ name: 'in-cluster', namespace: 'shop' }], { server }, true],
    [[{ server, namespace: 'other' }], { server }, false],
    [[{ server: FAR, namespace: '*' }], { server }, false],
    [[ALL, { server: '*', namespace: '!shop' }], { server }, false],
    [[ALL, { server: FAR, namespace: '!shop' }], { server }, true],
    [[ALL, { server: `!${server}`, namespace: '*' }], { server }, false],
    [[ALL, { name: '!far', namespace: 'other' }], { name: 'far' }, false],
    [[{ server, namespace: '*' }], { server: FAR }, false],
    // Only the cluster's Secret could tell that these two are one.
    [[{ server: FAR, namespace: '*' }], { name: 'far' }, true],
  ])('with the destinations %j permits %j: %s', async (destinations, destination, permits) =>
    expect(
      await outcomeOf(inTeam({ destination: { ...destination, namespace: 'shop' } }), {
        objects: [project({ destinations })],
      }),
    ).toMatch(permits ? 'synced' : 'does not permit the namespace "shop"'),
  );

  const closed = project({ sourceRepos: [] }, 'team', { labels: { tier: 'a' } });
  const globalFor = (tier) =>
    argoConfig({ globalProjects: `[{projectName: all, labelSelector: {matchLabels: {tier: ${tier}}}}]` });
  it.each([
    [
      'a repository that is scoped to it',
      { objects: [closed, argoSecret('repository', { url: repoURL, project: 'team' })] },
      'synced',
    ],
    [
      "another project's repository",
      { objects: [closed, argoSecret('repository', { url: repoURL, project: 'x' })] },
      'sourceRepos',
    ],
    [
      'a cluster that is scoped to it',
      {
        objects: [
          project({ destinations: [] }),
          argoSecret('cluster', { name: 'here', server, project: 'team' }),
        ],
      },
      'synced',
    ],
    [
      'the name that a Secret gives the cluster',
      {
        objects: [
          project({ destinations: [{ name: 'here', namespace: '*' }] }),
          argoSecret('cluster', { name: 'here', server }),
        ],
      },
      'synced',
    ],
    ['Secrets that may not be read', { live: [closed], hidden: ['Secret'] }, 'synced'],
    ['a global project that selects it', { objects: [closed, project({}, 'all'), globalFor('a')] }, 'synced'],
    ['a global project for others', { objects: [closed, project({}, 'all'), globalFor('b')] }, 'sourceRepos'],
    ['a cluster that lacks it', { live: [] }, 'there is no AppProject argocd/team'],
    ['a cluster that hides it', { live: [], hidden: ['AppProject'] }, 'synced'],
    ['an Application that is removed', { objects: [closed], intent: 'destroy' }, 'synced'],
  ])('is judged with %s', async (_, world, expected) =>
    expect(await outcomeOf(inTeam(), world)).toContain(expected),
  );

  it('is said to be assumed where a sandbox lacks it', async () =>
    expect((await rendered(inTeam(), { files })).notices).toMatchObject([{ code: 'assumed-spec' }]));

  it.each([
    [undefined, undefined, 'sourceNamespaces'],
    [['team-*'], undefined, 'synced'],
    [['/^team-[a-c]$/'], 'x, team-*', 'synced'],
    [['/^team-[x-z]$/'], undefined, 'sourceNamespaces'],
    [['team-*'], 'other', 'application.namespaces'],
  ])(
    'with the sourceNamespaces %j, where Argo CD watches %j, gives an Application in team-a: %s',
    async (sourceNamespaces, watched, expected) => {
      const objects = [
        project({ sourceNamespaces }),
        argoConfig({ 'application.namespaces': watched }, 'argocd-cmd-params-cm'),
      ];
      expect(await outcomeOf(inTeam({}, { namespace: 'team-a' }), { objects })).toContain(expected);
    },
  );

  const [here, system] = ['shop', 'kube-system'].map((name) => withMeta(configMap('c'), { namespace: name }));
  const NAMESPACES = [{ group: '', kind: 'Namespace', name: 'team-*' }];
  it.each([
    [{}, here, true],
    [{}, namespace('team-a'), false],
    [{ clusterResourceWhitelist: NAMESPACES }, namespace('team-a'), true],
    [{ clusterResourceWhitelist: NAMESPACES }, namespace('other'), false],
    [{ namespaceResourceWhitelist: [] }, here, false],
    [{ namespaceResourceBlacklist: [{ group: '*', kind: 'Config*' }] }, here, false],
    [{ destinations: [ALL, { server: '*', namespace: '!kube-*' }] }, system, false],
  ])('with %j lets an object be written and pruned: %#', async (spec, object, permits) => {
    const { rules } = await rendered(inTeam(), { files, objects: [project(spec)] });
    expect(rules.request(object, undefined).reason).toBe(permits ? undefined : 'forbidden');
    expect(rules.pruneGuards[0](rules.mark(object))?.reason).toBe(permits ? undefined : 'ignored');
  });
});

it.each([
  [{ source: { path: '' } }, 'neither a path nor a chart'],
  [{ source: { chart: 'web', targetRevision: '' } }, 'no targetRevision'],
  [{ source: { path: 'gone' } }, 'there is no directory gone'],
  [{ source: { helm: { releaseName: 'a' }, kustomize: { namePrefix: 'a' } } }, 'both "helm" and "kustomize"'],
  [{ sources: [] }, 'has no source'],
])('refuses the spec %j', async (spec, expected) =>
  expect(await outcomeOf(application(spec), {})).toContain(expected),
);
