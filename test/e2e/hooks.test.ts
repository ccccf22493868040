import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { eventually, openLab, uniqueName } from '../support/lab.ts';
import {
  configMap,
  crd,
  deployment,
  inNamespace,
  namespace,
  secret,
  service,
  serviceAccount,
  stream,
  withMeta,
} from '../support/objects.ts';
import { ROOT, run } from '../support/process.ts';
import { hooksIn, startWatch } from '../support/watch.ts';

async function openHooks() {
  const lab = await openLab();
  lab.write({ 'app.yaml': stream([service('web')]) });
  const args = ['-f', 'app.yaml', '--hooks', 'hooks'];
  return {
    lab,
    args,
    hooks: hooksIn(lab),
    /** A binding for the lab's ConfigMaps. */
    maps: (more = {}) => ({
      name: 'maps',
      kind: 'ConfigMap',
      namespace: { nameSelector: { matchNames: [lab.ns] } },
      ...more,
    }),
    start: (...more) => startWatch(lab, [...args, ...more]),
  };
}

const labelled = (name, labels, data = undefined) => withMeta(configMap(name, data), { labels });

describe.concurrent('hooks', () => {
  it('runs onStartup in order, then the Synchronization, then the events', async () => {
    const { lab, hooks, maps, start } = await openHooks();
    await lab.seed([configMap('b'), configMap('a')]);
    hooks.write('first', { onStartup: 20, kubernetes: [maps()] }, 'echo first >> ../order');
    hooks.write('second', { onStartup: 10 }, 'echo second >> ../order; echo "in $PWD"');
    lab.write({ 'hooks/lib/helper': '#!/bin/false', 'hooks/notes.md': '', 'hooks/.hidden': '' }, 0o755);
    const watch = await start();
    await hooks.told('first').toEqual(['onStartup', 'maps Synchronization a,b']);
    await lab.seed([configMap('c'), configMap('a', { a: '2' })]);
    await lab.kubectl(['delete', 'configmap', 'b']);
    await hooks
      .told('first')
      .toEqual([
        'onStartup',
        'maps Synchronization a,b',
        'maps Added c',
        'maps Modified a',
        'maps Deleted b',
      ]);

    expect(readFileSync(join(lab.dir, 'order'), 'utf8')).toMatch(/^second\nfirst\n/);
    expect(hooks.runs('second')).toEqual([[{ binding: 'onStartup' }]]);
    expect(hooks.contexts('first')[3]).toEqual({
      binding: 'maps',
      type: 'Event',
      watchEvent: 'Modified',
      object: await lab.get('configmap/a'),
    });
    expect(watch.output.stderr).toContain(`[second] in ${lab.dir}/hooks`);
  });

  it('applies selectors and the jqFilter', async () => {
    const { lab, hooks, maps, start } = await openHooks();
    await lab.seed([
      labelled('a', { tier: 'web' }),
      labelled('b', { tier: 'db' }),
      labelled('c', { tier: 'web' }),
    ]);
    const labelSelector = { matchExpressions: [{ key: 'tier', operator: 'In', values: ['web'] }] };
    const fieldSelector = {
      matchExpressions: [{ field: 'metadata.name', operator: 'NotEquals', value: 'c' }],
    };
    hooks.write('filtered', {
      kubernetes: [
        maps({ labelSelector, fieldSelector, jqFilter: '{a: .data.a}', keepFullObjectsInMemory: false }),
      ],
    });
    hooks.write('named', {
      kubernetes: [
        maps({
          nameSelector: { matchNames: ['b', 'c'] },
          executeHookOnSynchronization: false,
          executeHookOnEvent: ['Deleted'],
        }),
      ],
    });
    const watch = await start();
    await hooks.told('filtered').toHaveLength(1);
    await eventually(() => (watch.child.kill('SIGUSR2'), watch.output.stderr)).toContain(
      'named maps: 2 objects',
    );
    await lab.seed([labelled('a', { tier: 'web', other: 'x' })]);
    await lab.seed([labelled('a', { tier: 'web' }, { a: '2' }), labelled('b', { tier: 'web' })]);
    await lab.seed([labelled('a', { tier: 'db' }, { a: '2' })]);
    await lab.kubectl(['delete', 'configmap', 'a', 'c']);
    const event = (watchEvent, a) => ({ binding: 'maps', type: 'Event', watchEvent, filterResult: { a } });
    await eventually(() => hooks.contexts('filtered')).toEqual([
      { binding: 'maps', type: 'Synchronization', objects: [{ filterResult: { a: '1' } }] },
      event('Modified', '2'),
      event('Added', '1'),
      event('Deleted', '2'),
    ]);
    await hooks.told('named').toEqual(['maps Deleted c']);
  });

  it('follows namespaces by label, and waits for a kind that is not served yet', async () => {
    const { lab, hooks, maps, start } = await openHooks();
    const [other, group] = [uniqueName('other'), `${lab.ns}.example.com`];
    await lab.seed([namespace(other), ...inNamespace(other, configMap('a'))]);
    hooks.write('late', { kubernetes: [{ name: 'late', kind: 'Widget', apiVersion: `${group}/v1` }] });
    hooks.write('spaces', {
      kubernetes: [maps({ namespace: { labelSelector: { matchLabels: { team: lab.ns } } } })],
    });
    const watch = await start();
    await hooks.told('spaces').toEqual(['maps Synchronization']);
    await lab.seed([namespace(other, { team: lab.ns })]);
    await hooks.told('spaces').toEqual(['maps Synchronization', 'maps Added a']);
    await lab.seed([namespace(other)]);
    await lab.seed([crd(group, 'Widget')]);
    await hooks.told('late').toEqual(['late Synchronization']);
    watch.child.kill('SIGUSR2');
    await watch.said().toContain('spaces maps: 0 objects; since start 1 added, 0 modified, 0 deleted');
    expect(watch.output.stderr).toContain('does not serve Widget');
  });

  it('gives groups and schedules their snapshots', async () => {
    const { lab, hooks, maps, start } = await openHooks();
    await lab.seed([configMap('a')]);
    const names = { jqFilter: '.metadata.name', keepFullObjectsInMemory: false };
    hooks.write('group', {
      kubernetes: [
        maps({ group: 'g', ...names }),
        maps({ name: 'accounts', kind: 'sa', group: 'g', ...names }),
      ],
    });
    hooks.write('clock', {
      schedule: [{ name: 'tick', crontab: '* * * * * *', includeSnapshotsFrom: ['maps'], queue: 'clock' }],
      kubernetes: [maps({ ...names, executeHookOnSynchronization: false, executeHookOnEvent: [] })],
    });
    await start();
    const snapshots = { maps: [{ filterResult: 'a' }], accounts: [{ filterResult: 'default' }] };
    await eventually(() => hooks.runs('group')).toEqual([
      [{ binding: 'accounts', type: 'Group', groupName: 'g', snapshots }],
    ]);
    await eventually(() => hooks.contexts('clock')[1]).toEqual({
      binding: 'tick',
      type: 'Schedule',
      snapshots: { maps: snapshots.maps },
    });
    await lab.seed([configMap('b')]);
    await eventually(() => hooks.contexts('group')[1]).toMatchObject({
      binding: 'maps',
      type: 'Group',
      snapshots: { maps: [{}, { filterResult: 'b' }] },
    });
  });

  it('neither loses nor doubles an event around a slow Synchronization', async () => {
    const { lab, hooks, maps, start } = await openHooks();
    hooks.write('slow', { onStartup: 1, kubernetes: [maps({ queue: 'own' })] }, 'sleep 0.7');
    const names = Array.from({ length: 20 }, (_, index) => `c${String(index).padStart(2, '0')}`);
    await start();
    for (const name of names) await lab.kubectl(['create', 'configmap', name]).then(() => sleep(60));
    const seen = () =>
      hooks
        .contexts('slow')
        .flatMap((context) => context.objects ?? [context])
        .flatMap((item) => item.object?.metadata.name ?? []);
    await eventually(seen).toEqual(names);
    expect(hooks.contexts('slow')[1].objects.length).toBeLessThan(20);
  });

  it('retries a failing hook, which blocks its own queue alone', { concurrent: false }, async () => {
    const { lab, hooks, maps, start } = await openHooks();
    const events = (more) => ({ kubernetes: [maps({ executeHookOnSynchronization: false, ...more })] });
    hooks.write('allowed', events({ allowFailure: true, queue: 'other' }), 'exit 3');
    hooks.write('failing', events(), '[[ $(wc -l < "$log") -gt 1 ]]');
    hooks.write('limited', { ...events({ queue: 'limited' }), settings: { executionMinInterval: '4s' } });
    hooks.write('ready', { kubernetes: [maps({ executeHookOnEvent: [] })] });
    const watch = await start();
    await hooks.told('ready').toHaveLength(1);
    await lab.seed([configMap('a')]);
    await watch.said().toContain('[failing] failed: it exited with 1. Trying again in 5 s.');
    await lab.seed([configMap('b')]);
    await lab.seed([configMap('c'), service('web')]);
    await hooks.told('allowed').toEqual(['maps Added a', 'maps Added b', 'maps Added c']);
    await watch.types().toEqual({ 'Service/web': 'Unchanged' });
    expect(hooks.runs('failing')).toHaveLength(1);
    await eventually(() => hooks.runs('failing').map((run) => run.length)).toEqual([1, 3]);
    expect(hooks.runs('limited').map((run) => run.length)).toEqual([1, 2]);
  });

  it('carries out the patch file, and gives kubectl the watched cluster', async () => {
    const { lab, hooks, args } = await openHooks();
    await lab.seed([
      ...['merge', 'json', 'jq', 'gone', 'replaced', 'kept'].map((name) => configMap(name)),
      deployment('web'),
    ]);
    const at = (operation, name, rest = {}) => ({
      operation,
      kind: 'configmap',
      namespace: lab.ns,
      name,
      ...rest,
    });
    lab.write({
      'patch.yaml': [
        { operation: 'Create', object: configMap('new') },
        { operation: 'CreateOrUpdate', object: JSON.stringify(configMap('replaced', { b: '2' })) },
        { operation: 'CreateIfNotExists', object: configMap('kept', { b: '2' }) },
        at('MergePatch', 'merge', { mergePatch: { data: { b: '2' } } }),
        at('JSONPatch', 'json', { jsonPatch: [{ op: 'replace', path: '/data/a', value: '2' }] }),
        at('JQPatch', 'jq', { jqFilter: '.data.a += "x"' }),
        at('MergePatch', 'absent', { mergePatch: { data: {} }, ignoreMissingObject: true }),
        at('MergePatch', 'web', {
          kind: 'Deployment',
          subresource: '/status',
          mergePatch: { status: { replicas: 7 } },
        }),
        at('DeleteInBackground', 'gone'),
      ]
        .map((each) => JSON.stringify(each))
        .join('\n---\n'),
    });
    hooks.write(
      'patch',
      { onStartup: 1 },
      'cp ../patch.yaml "$KUBERNETES_PATCH_PATH"; echo \'{"name":"m","set":1}\' > "$METRICS_PATH"',
    );
    hooks.write(
      'then',
      { onStartup: 2 },
      `kubectl create configmap own --from-literal=mode=$(stat -c %a "$BINDING_CONTEXT_PATH"); echo "file $BINDING_CONTEXT_PATH $KUBECONFIG"`,
    );
    const watch = await startWatch(lab, [...args, '--kubeconfig', lab.env.KUBECONFIG], {
      env: { KUBECONFIG: '/nowhere' },
    });
    await watch.said().toContain('[then] file');
    const { items } = await lab.get('configmaps');
    expect(Object.fromEntries(items.map(({ metadata, data }) => [metadata.name, data]))).toEqual({
      new: { a: '1' },
      replaced: { b: '2' },
      kept: { a: '1' },
      merge: { a: '1', b: '2' },
      json: { a: '2' },
      jq: { a: '1x' },
      own: { mode: '600' },
    });
    expect((await lab.get('deployment/web')).status.replicas).toBe(7);
    const { stderr } = await watch.stop();
    expect(stderr).toContain('[patch] unsupported, and dropped: the metrics');
    expect(/file (\S+) (\S+)/.exec(stderr).slice(1).filter(existsSync)).toEqual([]);
  });

  it('replaces only the monitors that a new config changes', async () => {
    const { lab, hooks, maps, start } = await openHooks();
    await lab.seed([configMap('a'), secret('s', { key: 'hunter2' })]);
    hooks.write('hook', { kubernetes: [maps(), maps({ name: 'other', kind: 'ServiceAccount' })] });
    const watch = await start('--dump', 'dump.json');
    const first = ['maps Synchronization a', 'other Synchronization default'];
    await hooks.told('hook').toEqual(first);
    hooks.write('hook', { kubernetes: [{ kind: 'Pod', typo: 1 }] });
    await watch.said().toMatch(/"typo" is not a key.*earlier config stays/);
    hooks.write('hook', { kubernetes: [maps(), maps({ name: 'other', kind: 'Secret' })] });
    hooks.write('new', { onStartup: 1 });
    await hooks.told('new').toEqual(['onStartup']);
    await hooks.told('hook').toEqual([...first, 'other Synchronization s']);
    await lab.seed([serviceAccount('unseen'), configMap('b')]);
    await hooks.told('hook').toEqual([...first, 'other Synchronization s', 'maps Added b']);

    watch.child.kill('SIGUSR2');
    await watch
      .said()
      .toContain(
        'hook maps: 2 objects; since start 1 added, 0 modified, 0 deleted; since the last run 0 added',
      );
    expect(statSync(join(lab.dir, 'dump.json')).mode & 0o777).toBe(0o600);
    const { bindings } = JSON.parse(readFileSync(join(lab.dir, 'dump.json'), 'utf8'));
    expect(bindings.map(({ snapshot }) => snapshot.map(({ object }) => object.metadata.name))).toEqual([
      ['a', 'b'],
      ['s'],
    ]);
  });

  it('gives onPlan the masked report, which the example turns into lines', async () => {
    const { lab, hooks, start } = await openHooks();
    lab.write({ 'app.yaml': stream([secret('s', { key: 'hunter2' })]) });
    hooks.write('plans', { onPlan: { name: 'plan' } });
    lab.write({ 'hooks/report-drift.sh': readFileSync(join(ROOT, 'examples/hooks/report-drift.sh')) }, 0o755);
    const watch = await start('--show-secrets');
    await watch.said().toContain(`drift: Create Secret ${lab.ns}/s`);
    await lab.seed([secret('s', { key: 'hunter2' })]);
    await watch.said().toContain('no drift');
    expect(
      hooks
        .contexts('plans')
        .map(({ binding, type, report }) => [binding, type, report.actions[0].updated?.data]),
    ).toEqual([
      ['plan', 'Plan', { key: '***' }],
      ['plan', 'Plan', undefined],
    ]);
  });

  it('names what it does not support, and stops its hooks with their children', async () => {
    const { lab, hooks, start } = await openHooks();
    lab.write({ 'hooks/legacy': '#!/bin/sh\necho \'{"onKubernetesEvent": []}\'' }, 0o755);
    hooks.write(
      'stubborn',
      { onStartup: 1, kubernetesValidating: [{ name: 'a.example.com' }] },
      `trap '' TERM; sleep 600 & echo "pids $$ $!"; wait`,
    );
    const watch = await start();
    await watch.said().toContain('pids');
    const { code, stderr } = await watch.stop();
    expect(code).toBe(0);
    expect(stderr).toMatch(/\[legacy\] unsupported.*onKubernetesEvent/);
    expect(stderr).toMatch(/\[stubborn\] unsupported.*kubernetesValidating/);
    const { stdout } = await run('ps', [
      '-o',
      'stat=',
      '-p',
      /pids (\d+) (\d+)/.exec(stderr).slice(1).join(),
    ]);
    expect(stdout.replace(/Z\S*/g, '').trim()).toBe('');
  });

  it.each([
    [{ kubernetes: [{ kind: 'Pod', jqFilter: '.a |' }] }, 'jqFilter does not compile'],
    [{ schedule: [{ crontab: 'often' }] }, 'cannot read the crontab "often"'],
    [{ kubernetes: [{ kind: 'Pod', includeSnapshotsFrom: ['pods'] }] }, 'includeSnapshotsFrom names "pods"'],
  ])('refuses %j', async (config, message) => {
    const { lab, hooks, args } = await openHooks();
    hooks.write('bad', config);
    const { code, stderr } = await lab.kubeplan(['watch', ...args]);
    expect([code, stderr]).toEqual([2, expect.stringMatching(`hooks/bad.*${message}`)]);
  });
});
