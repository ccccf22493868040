// `--server-side=false`, beside the real `kubectl apply`.
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { canonicalJson } from '../../src/model/json-text.ts';
import { isRecord, mapValues } from '../../src/model/json.ts';
import { startChartServer } from '../support/chart-server.ts';
import { openLab, uniqueName } from '../support/lab.ts';
import {
  configMap,
  crd,
  deployment,
  inNamespace,
  namespace,
  object,
  podSpec,
  secret,
  service,
  serviceAccount,
  stream,
  withMeta,
} from '../support/objects.ts';
import { startProxy } from '../support/proxy.ts';
import { reportOf } from '../support/report.ts';
import { repositoryIn, yamlOf } from '../support/repository.ts';
import { workloads } from '../support/workloads.ts';

const CLIENT = '--server-side=false';
const patchesIn = (proxy) =>
  Object.fromEntries(
    proxy.requests
      .splice(0)
      .filter(({ method }) => method === 'PATCH')
      .map(({ url, body }) => [url.split('?')[0], JSON.parse(body)]),
  );
/** The order of a list's deletes is the one thing that means nothing to the server. */
const comparable = (value) =>
  Array.isArray(value)
    ? [
        ...value.filter((item) => !item?.$patch),
        ...value
          .filter((item) => item?.$patch)
          .sort((a, b) => canonicalJson(a).localeCompare(canonicalJson(b))),
      ].map(comparable)
    : isRecord(value)
      ? Object.fromEntries(
          Object.entries(value).map(([key, item]) => [
            key,
            key.startsWith('$deleteFrom') ? item.toSorted() : comparable(item),
          ]),
        )
      : value;

it('sends the very patch that kubectl sends, for generated edits with drift', async () => {
  const lab = await openLab();
  const group = `${lab.ns}.example.com`;
  await lab.seed([crd(group, 'Widget')]);
  const leaf = fc.constantFrom(1, 'a<b', [1], [], {}, null);
  const specs = fc.dictionary(
    fc.constantFrom('a', 'b', 'c'),
    fc.oneof(leaf, fc.dictionary(fc.constantFrom('x', 'y'), leaf)),
  );
  const widgets = specs.map(
    (spec) => (name) => JSON.parse(JSON.stringify(object(`${group}/v1`, 'Widget', name, { spec }))),
  );
  const pairs = [
    ...fc.sample(fc.tuple(workloads, workloads), 40),
    ...fc.sample(fc.tuple(widgets, widgets), 30),
  ];
  await lab.kubectl(
    ['apply', '-f', '-'],
    pairs.map(([before], index) => before(`o${index}`)),
  );
  await lab.kubectl([
    'set',
    'env',
    ...pairs.slice(0, 20).map((_, index) => `deployment/o${index}`),
    'Z=drift',
  ]);
  const after = pairs.map(([before, edited], index) => (index % 5 ? edited : before)(`o${index}`));

  const proxy = await startProxy(lab);
  const planned = await lab.plan(after, CLIENT, ...proxy.flags);
  const ours = patchesIn(proxy);
  expect(planned.summary.error).toBe(0);
  await lab.expectDoneBy(planned, () => lab.kubectl(['apply', '-f', '-', ...proxy.flags], after));
  const theirs = patchesIn(proxy);
  expect(Object.keys(theirs).length).toBeGreaterThan(40);
  expect(comparable(ours)).toEqual(comparable({ ...mapValues(ours, () => ({})), ...theirs }));
});

it('mixes up ports with one number as kubectl does', async () => {
  const lab = await openLab();
  const [tcp, udp] = ['TCP', 'UDP'].map((protocol) => ({ name: protocol.toLowerCase(), port: 53, protocol }));
  const edits = [
    [[tcp], [tcp, udp]],
    [[tcp, udp], [tcp]],
    [
      [tcp, udp],
      [tcp, { ...udp, targetPort: 54 }],
    ],
    [
      [tcp, udp],
      [tcp, udp],
    ],
  ];
  const version = (side) => edits.map((edit, index) => service(`s${index}`, { ports: edit[side] }));
  await lab.kubectl(['apply', '-f', '-'], version(0));
  const planned = await lab.plan(version(1), CLIENT);
  await lab.expectDoneBy(planned, () => lab.tryKubectl(['apply', '-f', '-'], version(1)));
});

it('fails where kubectl does: on order, a new kind and an unknown field', async () => {
  const lab = await openLab();
  const [ns, group] = [uniqueName('late'), `${lab.ns}.example.com`];
  const objects = [
    ...inNamespace(ns, configMap('early')),
    namespace(ns),
    crd(group, 'Widget'),
    object(`${group}/v1`, 'Widget', 'w'),
    { ...configMap('typo'), dta: {} },
  ];
  expect((await lab.plan(objects, CLIENT)).types).toMatchObject({
    'ConfigMap/early': 'Error missing-namespace',
    'Widget/w': 'Error unknown-kind',
    'ConfigMap/typo': 'Error invalid',
  });
  const { stderr } = await lab.tryKubectl(['apply', '-f', '-'], objects);
  for (const cause of [`namespaces "${ns}" not found`, 'no matches for kind "Widget"', 'unknown field "dta"'])
    expect(stderr).toContain(cause);
});

it.each([[[]], [['-n', 'NS']], [['--prune-allowlist', 'core/v1/Secret']]])(
  'prunes what kubectl prunes, with %j',
  async (given) => {
    const lab = await openLab();
    const labelled = (each) => withMeta(each, { labels: { set: lab.ns } });
    const volume = object('v1', 'PersistentVolume', lab.ns, {
      spec: { capacity: { storage: '1Gi' }, accessModes: ['ReadWriteOnce'], hostPath: { path: '/x' } },
    });
    await lab.kubectl(
      ['apply', '-f', '-'],
      [
        configMap('unlabelled'),
        ...[configMap('a'), configMap('b'), secret('s', {}), serviceAccount('sa'), volume].map(labelled),
      ],
    );
    const flags = ['--prune', '-l', `set=${lab.ns}`, ...given.map((word) => (word === 'NS' ? lab.ns : word))];
    const planned = await lab.plan([labelled(configMap('a'))], CLIENT, ...flags);
    const pruned = (await lab.kubectl(['apply', '-f', '-', ...flags], [labelled(configMap('a'))])).match(
      /\S+(?= pruned)/g,
    );
    expect(
      planned.order
        .filter((name) => planned.types[name] === 'Delete')
        .map((name) => name.toLowerCase())
        .sort(),
    ).toEqual(pruned.sort());
  },
);

it('is suggested for a conflict, is a config key, and is never applied', async () => {
  const lab = await openLab();
  const web = deployment('web', podSpec(), { replicas: 2 });
  await lab.kubectl(['apply', '-f', '-'], [web]);
  await lab.kubectl(['scale', 'deployment/web', '--replicas=5']);
  expect((await lab.plan([web])).action('Deployment/web').message).toContain(CLIENT);
  expect((await lab.kubeplan(['diff', CLIENT, '-f', '-'], { input: stream([web]) })).stdout).toContain(
    '+  replicas: 2',
  );
  lab.write({ '.kubeplan.yaml': 'defaults: {serverSide: false}' });
  expect((await lab.plan([web])).types).toEqual({ 'Deployment/web': 'Update' });
  await expect(lab.apply([web])).rejects.toThrow('Use kubectl apply');
});

it('reads lists, patterns and URLs, and prefers a path that exists', async () => {
  const lab = await openLab();
  const server = await startChartServer();
  server.files.set('/m.yaml', [yamlOf(configMap('remote'))]);
  const { commit, review } = await repositoryIn(lab, {
    'a1.yaml': yamlOf(configMap('a1')),
    'a2.yaml': yamlOf(configMap('a2')),
    'b,c.yaml': yamlOf(configMap('comma')),
  });
  const names = async (value) =>
    reportOf(await lab.kubeplan(['plan', '-o', 'json', '-f', value])).actions.map(({ name }) => name);
  expect(await names(`a?.yaml,${server.url}/m.yaml?token=x`)).toEqual(['a1', 'a2', 'remote']);
  expect(await names('b,c.yaml')).toEqual(['comma']);
  await expect(names(`${server.url}/none.yaml`)).rejects.toThrow('answered 404');
  await lab.seed([configMap('a1'), configMap('a2')]);
  await commit({ 'a2.yaml': undefined });
  expect((await review('-f', 'a*.yaml')).types).toEqual({
    'ConfigMap/a1': 'Unchanged',
    'ConfigMap/a2': 'Delete',
  });
  lab.write({ '.kubeplan.yaml': `defaults: {filename: ["${server.url}/m.yaml"]}` });
  expect(await lab.kubeplan(['plan'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no such file'),
  });
});
