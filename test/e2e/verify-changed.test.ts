import fc from 'fast-check';
import { expect, it } from 'vitest';
import { openLab } from '../support/lab.ts';
import {
  configMap,
  deployment,
  podSpec,
  secret,
  service,
  serviceAccount,
  withMeta,
} from '../support/objects.ts';
import { startProxy } from '../support/proxy.ts';

const maybe = (...values) => fc.constantFrom(undefined, ...values);
const map = maybe({}, { a: '1' }, { a: '2' }, { a: '1', b: '1' });
const [A, B] = ['A', 'B'].map((name) => ({ name, value: '1' }));

/** For each kind, its fields' possible values and how to build it from them. */
const KINDS = [
  [
    {
      data: map,
      finalizers: maybe(
        ['example.com/a'],
        ['example.com/a', 'example.com/b'],
        ['example.com/b', 'example.com/a'],
      ),
    },
    (name, { data, finalizers }) => withMeta({ ...configMap(name), data }, { finalizers }),
  ],
  [{ data: map }, (name, { data }) => secret(name, data)],
  [
    { automountServiceAccountToken: maybe(true, false), imagePullSecrets: maybe([], [{ name: 'a' }]) },
    serviceAccount,
  ],
  [
    {
      selector: map,
      ports: fc.constantFrom(
        [{ port: 80 }],
        [{ port: 80, protocol: 'TCP' }],
        [{ port: 80, protocol: 'UDP' }],
        [{ port: 80, targetPort: 81 }],
      ),
    },
    service,
  ],
  [
    {
      replicas: maybe(0, 1, 2),
      env: maybe([], [A], [A, B], [B, A], [{ name: 'A' }]),
      args: maybe(['x'], ['x', 'y']),
      resources: maybe({}, { limits: { cpu: '500m' } }, { limits: { cpu: 0.5 } }),
    },
    (name, { replicas, ...container }) => deployment(name, podSpec(container), { replicas }),
  ],
];

/** An object, what another manager does to it, and its next version, which differs in at most one field. */
const histories = fc.oneof(
  ...KINDS.map(([fields, build]) => {
    const values = fc.record({ ...fields, labels: map });
    return fc
      .tuple(
        values,
        values,
        values,
        maybe(...Object.keys(fields), 'labels'),
        fc.constantFrom('ours', 'ours', 'ours', 'client-side', 'shared'),
      )
      .map(([before, other, next, changed, how]) => {
        const make =
          ({ labels, ...rest }) =>
          (name) =>
            withMeta(build(name, rest), { labels });
        return {
          how,
          before: make(before),
          other: make(other),
          after: make({ ...before, ...(changed && { [changed]: next[changed] }) }),
        };
      });
  }),
);

it('gives the same actions as a dry-run of everything', async () => {
  let proven = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(histories, { minLength: 60, maxLength: 60 }), async (cases) => {
      const lab = await openLab();
      const objects = (version, ...hows) => [
        configMap('filler'),
        ...cases.flatMap((each, index) => (hows.includes(each.how) ? [each[version](`o${index}`)] : [])),
      ];
      await lab.kubectl(['apply', '-f', '-'], objects('before', 'client-side'));
      await lab.seed(objects('before', 'ours', 'shared'));
      await lab.tryKubectl(
        ['apply', '--server-side', '--force-conflicts', '--field-manager=other', '-f', '-'],
        objects('other', 'shared'),
      );
      const [all, changed] = await Promise.all(
        ['all', 'changed'].map((mode) =>
          lab.plan(objects('after', 'ours', 'shared', 'client-side'), '--verify', mode),
        ),
      );
      proven += changed.actions.filter(({ verified }) => verified === 'local').length;
      expect(changed.actions.map(({ verified, ...action }) => action)).toEqual(
        all.actions.map(({ verified, ...action }) => action),
      );
    }),
    { numRuns: 4, endOnFailure: true },
  );
  expect(proven).toBeGreaterThan(20);
});

it('dry-runs only what changes', async () => {
  const lab = await openLab();
  await lab.seed([deployment('web'), service('web'), serviceAccount('web'), configMap('c')]);
  const proxy = await startProxy(lab);
  await lab.plan(
    [deployment('web'), service('web'), serviceAccount('web'), configMap('c', { a: '2' })],
    '--verify=changed',
    ...proxy.flags,
  );
  expect(proxy.requests.filter(({ method }) => method === 'PATCH').map(({ url }) => url)).toEqual([
    expect.stringContaining('/configmaps/c?'),
  ]);
});
