import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { INVENTORY, openLab, uniqueName } from '../support/lab.ts';
import {
  annotated,
  configMap,
  crd,
  DEPENDS_ON,
  deployment,
  ID_LABEL,
  inNamespace,
  KEEP,
  namespace,
  object,
  OWNER,
  podSpec,
  role,
  rule,
  secret,
  stream,
  withMeta,
} from '../support/objects.ts';
import { answer, beforeWriteTo, isRealWrite, startProxy } from '../support/proxy.ts';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

describe('apply', () => {
  it('installs a Namespace, a CRD, their objects and the inventory in one pass', async () => {
    const lab = await openLab();
    const [ns, group] = [uniqueName('ns'), `${lab.ns}.example.com`];
    const objects = [
      ...inNamespace(ns, object(`${group}/v1`, 'Widget', 'w'), role('a:b', [])),
      crd(group, 'Widget'),
      namespace(ns),
    ];
    const applied = await lab.apply(objects, `--inventory=${ns}/inventory`);
    expect([applied.code, new Set(Object.values(applied.outcomes))]).toEqual([0, new Set(['done'])]);
    expect(await lab.get('configmap/inventory', '-n', ns)).toMatchObject({
      metadata: { labels: { [ID_LABEL]: `${ns}.inventory` } },
      data: {
        [`_${ns}__Namespace`]: '',
        [`${ns}_w_${group}_Widget`]: '',
        [`${ns}_a__b_rbac.authorization.k8s.io_Role`]: '',
      },
    });
    expect((await lab.plan(objects, `--inventory=${ns}/inventory`)).summary.unchanged).toBe(4);
  });

  it('writes nothing without --yes and a terminal, or when the plan has an Error', async () => {
    const lab = await openLab();
    expect(
      await lab.kubeplan(['apply', '-f', '-', INVENTORY], { input: stream([configMap('a')]) }),
    ).toMatchObject({ code: 2, stderr: expect.stringContaining('--yes') });
    expect(await lab.apply([configMap('a'), configMap('B')], INVENTORY)).toMatchObject({
      code: 3,
      outcomes: { 'ConfigMap/a': 'skipped' },
    });
    expect(await lab.names('configmaps')).toEqual([]);
  });

  it('writes an unchanged object only if the ownership of its fields moves', async () => {
    const lab = await openLab();
    const proxy = await startProxy(lab);
    await lab.apply([configMap('a'), deployment('web')], INVENTORY);
    await lab.apply(
      [configMap('a'), deployment('web', podSpec(), { revisionHistoryLimit: 10 })],
      INVENTORY,
      ...proxy.flags,
    );
    expect(proxy.requests.filter(isRealWrite).map(({ url }) => url.split(/[/?]/).at(-2))).toEqual([
      'inventory',
      'web',
      'inventory',
    ]);
  });

  it.each(['kubectl', 'pipeline'])(
    'migrates from client-side apply as kubectl does, as the manager %s',
    async (manager) => {
      const [ours, theirs] = await Promise.all([openLab(), openLab()]);
      const after = [configMap('c', { a: '1' })];
      for (const lab of [ours, theirs])
        await lab.kubectl(['apply', '-f', '-'], [configMap('c', { a: '1', b: '2' })]);
      expect((await ours.apply(after, '--field-manager', manager)).code).toBe(0);
      await theirs.seed(after, '--field-manager', manager);
      const state = async (lab) => {
        const { data, metadata } = await lab.get('configmap/c');
        const { annotations, ...rest } = JSON.parse(
          metadata.annotations?.[LAST_APPLIED] ?? '{"metadata":{}}',
        ).metadata;
        return [
          data,
          Object.keys(rest),
          metadata.managedFields
            .map(({ manager, operation, fieldsV1 }) => [manager, operation, fieldsV1])
            .sort(),
        ];
      };
      expect(await state(ours)).toEqual(await state(theirs));
    },
  );

  it('skips the dependents of a failed object, and goes on with the rest', async () => {
    const lab = await openLab();
    const proxy = await startProxy(lab);
    beforeWriteTo(proxy, '/first', ({ response }) => answer(response, 403, 'Forbidden', 'denied'));
    const second = annotated(secret('second', {}), { [DEPENDS_ON]: `/namespaces/${lab.ns}/ConfigMap/first` });
    const applied = await lab.apply(
      [configMap('first'), second, deployment('other')],
      INVENTORY,
      ...proxy.flags,
    );
    expect([applied.code, applied.outcomes]).toEqual([
      3,
      { 'ConfigMap/first': 'failed', 'Secret/second': 'skipped', 'Deployment/other': 'done' },
    ]);
    expect(await lab.listed()).toEqual(['other']);
  });

  it('leaves the cluster as the plan predicted, for any sequence of packages', async () => {
    const value = fc.dictionary(fc.constantFrom('a', 'b', 'c'), fc.constantFrom('1', '2'), {
      noNullPrototype: true,
    });
    const member = fc
      .record({ kind: fc.nat(2), name: fc.constantFrom('x', 'y'), data: value, labels: value })
      .map(({ kind, name, data, labels }) => {
        const env = Object.entries(data).map(([name, value]) => ({ name, value }));
        const encoded = Object.fromEntries(Object.entries(data).map(([key, value]) => [key, btoa(value)]));
        return withMeta(
          [
            configMap(name, data),
            object('v1', 'Secret', name, { data: encoded }),
            deployment(name, podSpec({ env })),
          ][kind],
          { labels },
        );
      });
    const packages = fc.array(
      fc.uniqueArray(member, { maxLength: 5, selector: ({ kind, metadata }) => kind + metadata.name }),
      { minLength: 3, maxLength: 4 },
    );
    const flags = [INVENTORY, '--allow-empty', '--show-secrets'];
    await fc.assert(
      fc.asyncProperty(packages, async (sequence) => {
        const lab = await openLab();
        for (const objects of sequence) {
          const plan = await lab.plan(objects, ...flags);
          expect((await lab.apply(objects, ...flags)).types).toEqual(plan.types);
          if (plan.summary.create + plan.summary.update > 0) await lab.expectCameTrue(plan);
          const names = objects.map(({ metadata }) => metadata.name).sort();
          expect([(await lab.names('configmaps,secrets,deployments')).sort(), await lab.listed()]).toEqual([
            ['inventory', ...names],
            names,
          ]);
          expect(Object.values((await lab.plan(objects, ...flags)).types)).toEqual(
            objects.map(() => 'Unchanged'),
          );
        }
      }),
      { numRuns: 5, endOnFailure: true },
    );
  });
});

describe('a change between the plan and the write', () => {
  const INTERFERENCE = {
    'taken over': [
      (lab) => lab.kubectl(['annotate', '--overwrite', 'configmap/c', `${OWNER}=team-b`]),
      /belongs to the inventory "team-b"/,
    ],
    replaced: [
      async (lab) =>
        lab.kubectl(
          ['replace', '--force', '-f', '-'],
          [withMeta(await lab.get('configmap/c'), { resourceVersion: undefined })],
        ),
      /created again/,
    ],
    edited: [
      (lab) => lab.kubectl(['patch', 'configmap/c', '-p', '{"data":{"a":"3"}}']),
      /has changed \(data.a\)/,
    ],
  };

  it.each(
    Object.keys(INTERFERENCE).flatMap((how) => [
      [how, 'updated'],
      [how, 'deleted'],
    ]),
  )('an object that was %s is not %s', async (how, verb) => {
    const lab = await openLab();
    await lab.seedInventory([configMap('c')]);
    const proxy = await startProxy(lab);
    const [interfere, message] = INTERFERENCE[how];
    beforeWriteTo(proxy, '/c', () => interfere(lab));
    const applied = await lab.apply(
      verb === 'updated' ? [configMap('c', { a: '2' })] : [],
      INVENTORY,
      '--allow-empty',
      '--force-conflicts',
      ...proxy.flags,
    );
    expect([applied.code, applied.action('ConfigMap/c').message]).toEqual([
      3,
      expect.stringMatching(message),
    ]);
    expect([(await lab.get('configmap/c')).data, await lab.listed()]).toEqual([
      { a: how === 'edited' ? '3' : '1' },
      ['c'],
    ]);
  });

  it('an object that appeared is not overwritten', async () => {
    const lab = await openLab();
    const proxy = await startProxy(lab);
    beforeWriteTo(proxy, '/c', () => lab.seed([configMap('c', { theirs: '1' })]));
    expect((await lab.apply([configMap('c')], INVENTORY, ...proxy.flags)).outcomes).toEqual({
      'ConfigMap/c': 'failed',
    });
    expect((await lab.get('configmap/c')).data).toEqual({ theirs: '1' });
  });

  it('a new co-owner of a field is a conflict on our own object', async () => {
    const lab = await openLab();
    await lab.seedInventory([configMap('c')]);
    const proxy = await startProxy(lab);
    beforeWriteTo(proxy, '/c', () => lab.seed([configMap('c')], '--field-manager=other'));
    const action = (await lab.apply([configMap('c', { a: '2' })], INVENTORY, ...proxy.flags)).action(
      'ConfigMap/c',
    );
    expect(action).toMatchObject({
      outcome: 'failed',
      message: expect.stringContaining('field conflict on our own object'),
      conflicts: [{ manager: 'other' }],
    });
  });

  it.each([[[deployment('web', podSpec({ image: 'two' }))]], [[]]])(
    'a new status is no obstacle (%#)',
    async (after) => {
      const lab = await openLab();
      await lab.seedInventory([deployment('web')]);
      const proxy = await startProxy(lab);
      beforeWriteTo(proxy, '/web', () => lab.setStatus('deployment/web', { replicas: 1 }));
      expect(await lab.apply(after, INVENTORY, '--allow-empty', ...proxy.flags)).toMatchObject({
        code: 0,
        outcomes: { 'Deployment/web': 'done' },
      });
      expect(
        proxy.requests.filter((request) => isRealWrite(request) && request.url.includes('/web')),
      ).toHaveLength(2);
    },
  );

  it('a write whose answer was lost is not taken for a stranger', async () => {
    const lab = await openLab();
    const proxy = await startProxy(lab);
    beforeWriteTo(proxy, '/c', async ({ upstream, response }) =>
      Boolean([(await upstream()).resume(), response.destroy()]),
    );
    expect((await lab.apply([configMap('c')], INVENTORY, ...proxy.flags)).code).toBe(0);
  });
});

describe('the inventory', () => {
  it('keeps what stays, and lets go of what is kept', async () => {
    const lab = await openLab();
    await lab.seedInventory([
      configMap('a'),
      annotated(configMap('kept'), KEEP),
      withMeta(configMap('lingers'), { finalizers: ['example.com/hold'] }),
    ]);
    await lab.apply([configMap('a')], INVENTORY, '--no-prune');
    expect(await lab.listed()).toEqual(['a', 'kept', 'lingers']);
    await lab.apply([configMap('a')], INVENTORY);
    expect([await lab.listed(), (await lab.get('configmap/kept')).metadata.annotations]).toEqual([
      ['a', 'lingers'],
      KEEP,
    ]);
    await lab.kubectl([
      'patch',
      'configmap/lingers',
      '--type=merge',
      '-p',
      '{"metadata":{"finalizers":null}}',
    ]);
    await lab.apply([configMap('a')], INVENTORY);
    expect(await lab.listed()).toEqual(['a']);
  });

  it('is written before any object, or nothing is', async () => {
    const lab = await openLab();
    const user = await lab.user([rule(['secrets'], ['*']), rule(['configmaps'], ['get'])]);
    const result = await lab.kubeplan(['apply', '--yes', '-f', '-', INVENTORY, ...user], {
      input: stream([secret('s', {})]),
    });
    expect([result.code, result.stderr, await lab.names('secrets')]).toEqual([
      2,
      expect.stringContaining('cannot write the inventory'),
      [],
    ]);
  });

  it('refuses at plan time what it could not hold', async () => {
    const lab = await openLab();
    expect((await lab.plan([role('a_b', []), configMap('x'.repeat(250))], INVENTORY)).summary.error).toBe(2);
    const many = Array.from({ length: 4500 }, (_, index) => configMap(`${'x'.repeat(215)}${index}`));
    expect(await lab.kubeplan(['-f', '-', INVENTORY], { input: stream(many) })).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/1 MiB. Split/),
    });
    expect(
      await lab.kubeplan(['-f', '-', '--inventory=nowhere/i'], { input: stream([configMap('c')]) }),
    ).toMatchObject({ code: 2, stderr: expect.stringContaining('"nowhere" does not exist') });
  });
});
