import net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { eventually, INVENTORY, openLab, ownPlane, uniqueName } from '../support/lab.ts';
import {
  annotated,
  configMap,
  crd,
  deployment,
  inNamespace,
  namespace,
  object,
  OWNER,
  rule,
  secret,
  service,
  stream,
} from '../support/objects.ts';
import { holdRenewals, isWatch, listen, startProxy } from '../support/proxy.ts';
import { hooksIn, startWatch } from '../support/watch.ts';

const FILES = ['-f', 'app.yaml'];
const drift = (lab, name, a) =>
  lab.kubectl(['patch', 'configmap', name, '--type=merge', '-p', JSON.stringify({ data: { a } })]);

async function expectFresh(lab, watch, args) {
  const fresh = JSON.parse((await lab.kubeplan(['plan', '-o', 'json', ...args])).stdout);
  await eventually(() => JSON.parse(watch.lines().at(-1))).toEqual(fresh);
}

describe.concurrent('watch', () => {
  it('shows drift within 2 s, and follows deletes and the inventory', { concurrent: false }, async () => {
    const lab = await openLab();
    await lab.seedInventory([
      configMap('a'),
      configMap('b'),
      secret('s', { key: 'hunter2-old' }),
      configMap('old'),
    ]);
    lab.write({ 'app.yaml': stream([configMap('a'), configMap('b'), secret('s', { key: 'hunter2-old' })]) });
    const args = [...FILES, INVENTORY, '--force-conflicts'];
    const watch = await startWatch(lab, args);
    expect(watch.latest().summary).toMatchObject({ unchanged: 3, delete: 1 });

    await drift(lab, 'a', '2');
    await watch.types(2000).toMatchObject({ 'ConfigMap/a': 'Update', 'ConfigMap/b': 'Unchanged' });
    await lab.kubectl(['delete', 'configmap', 'b']);
    await lab.kubectl(['patch', 'secret', 's', '-p', '{"stringData":{"key":"hunter2-new"}}']);
    await lab.kubectl(['annotate', 'configmap', 'old', 'cli-utils.sigs.k8s.io/on-remove=keep']);
    await watch
      .types()
      .toMatchObject({ 'ConfigMap/b': 'Create', 'Secret/s': 'Update', 'ConfigMap/old': 'Skip keep' });
    await expectFresh(lab, watch, args);

    await lab.seed([annotated(configMap('late'), { [OWNER]: lab.ns })]);
    await lab.kubectl([
      'patch',
      'configmap',
      'inventory',
      '--type=merge',
      '-p',
      JSON.stringify({ data: { [`${lab.ns}_late__ConfigMap`]: '' } }),
    ]);
    await watch.types().toMatchObject({ 'ConfigMap/late': 'Delete' });
    expect((await lab.kubeplan(['apply', '--yes', ...args])).code).toBe(0);
    await watch
      .types()
      .toEqual({ 'ConfigMap/a': 'Unchanged', 'ConfigMap/b': 'Unchanged', 'Secret/s': 'Unchanged' });

    const { code, stdout } = await watch.stop('SIGINT');
    expect(code).toBe(0);
    expect(stdout).not.toMatch(/hunter2|aHVudGVy/);
    expect(watch.lines().filter((line, index, all) => line === all[index - 1])).toEqual([]);
  });

  it('sends nothing while idle or for a status, never writes, and replans only what is touched', async () => {
    const lab = await openLab();
    const objects = [deployment('web'), ...Array.from({ length: 20 }, (_, index) => configMap(`c${index}`))];
    await lab.seedInventory([...objects, configMap('old')]);
    lab.write({ 'app.yaml': stream(objects) });
    const proxy = await startProxy(lab);
    const watch = await startWatch(lab, [
      ...FILES,
      INVENTORY,
      '--force-conflicts',
      '--kubeconfig',
      proxy.kubeconfig,
    ]);
    const sent = proxy.requests.length;
    await lab.setStatus('deployment/web', { replicas: 1 });
    await lab.seed([configMap('stranger')]);
    await sleep(1500);
    expect(proxy.requests.slice(sent).filter((request) => !isWatch(request))).toEqual([]);
    expect(proxy.requests.length - sent).toBeLessThan(5);

    await drift(lab, 'c7', '2');
    await watch.types().toMatchObject({ 'ConfigMap/c7': 'Update' });
    const changes = (requests) => requests.filter(({ method }) => method !== 'GET');
    expect(changes(proxy.requests.slice(sent)).map(({ url }) => /configmaps\/\w+/.exec(url)?.[0])).toEqual([
      'configmaps/c7',
    ]);
    expect(changes(proxy.requests).filter(({ url }) => !url.includes('dryRun=All'))).toEqual([]);
  });

  it('follows file edits, and keeps the last good plan while a file is broken', async () => {
    const lab = await openLab();
    await lab.seed([configMap('a'), configMap('b')]);
    lab.write({ 'deploy/a.yaml': stream([configMap('a')]) });
    const args = ['-f', 'deploy', '--force-conflicts'];
    const watch = await startWatch(lab, args);
    lab.write({ 'deploy/b.yaml': stream([configMap('b'), service('web')]) });
    await watch
      .types()
      .toEqual({ 'ConfigMap/a': 'Unchanged', 'ConfigMap/b': 'Unchanged', 'Service/web': 'Create' });

    lab.write({ 'deploy/a.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a' });
    await watch.notices().toContain('input-error');
    expect(watch.output.stderr).toMatch(/deploy\/a.yaml:\d/);
    await lab.kubectl(['delete', 'configmap', 'b']);
    await watch.types().toMatchObject({ 'ConfigMap/a': 'Unchanged', 'ConfigMap/b': 'Create' });

    lab.write({ 'deploy/a.yaml': stream([configMap('b', { a: 'twice' })]) });
    await watch.said().toContain('is given twice');
    lab.write({ 'deploy/a.yaml': `\n\n${stream([configMap('a', { a: '2' })])}` });
    await watch.types().toMatchObject({ 'ConfigMap/a': 'Update' });
    await expectFresh(lab, watch, args);

    lab.write({ '.kubeplan.yaml': 'ignore: [{kind: Service}]' });
    await watch.types().toMatchObject({ 'Service/web': 'Skip ignored' });
  });

  it("follows a kustomization's base, and a namespace that arrives", async () => {
    const lab = await openLab();
    const late = uniqueName('late');
    lab.write({
      'base/kustomization.yaml': 'resources: [a.yaml]',
      'base/a.yaml': stream([configMap('a')]),
      'prod/kustomization.yaml': `{resources: [../base], namespace: ${late}}`,
    });
    const watch = await startWatch(lab, ['-k', 'prod']);
    expect(watch.latest().types).toEqual({ 'ConfigMap/a': 'Error missing-namespace' });
    await lab.seed([namespace(late)]);
    await watch.types().toEqual({ 'ConfigMap/a': 'Create' });
    lab.write({ 'base/a.yaml': stream([configMap('b')]) });
    await watch.types().toEqual({ 'ConfigMap/b': 'Create' });
  });

  it('picks up a kind whose CRD comes later, and drops it when that goes', async () => {
    const lab = await openLab();
    const group = `${lab.ns}.example.com`;
    const widget = (size) => object(`${group}/v1`, 'Widget', 'w', { spec: { size } });
    lab.write({ 'app.yaml': stream([widget(1)]) });
    const watch = await startWatch(lab, FILES);
    expect(watch.latest().types).toEqual({ 'Widget/w': 'Error unknown-kind' });
    await lab.seed([crd(group, 'Widget')]);
    await watch.types().toEqual({ 'Widget/w': 'Create' });
    await lab.seed([widget(2)]);
    await watch.types().toEqual({ 'Widget/w': 'Update' });
    await lab.kubectl(['delete', 'crd', `widgets.${group}`]);
    await watch.types().toEqual({ 'Widget/w': 'Error unknown-kind' });
    await expectFresh(lab, watch, FILES);
  });

  it('says that it may be stale while the server is away, and catches up with the gap', async () => {
    const plane = await ownPlane();
    const lab = await openLab(plane.kubeconfig);
    await lab.seed([configMap('a'), configMap('b')]);
    lab.write({ 'app.yaml': stream([configMap('a'), configMap('b'), configMap('c')]) });
    const hooks = hooksIn(lab);
    hooks.write('maps', {
      kubernetes: [{ name: 'maps', kind: 'cm', namespace: { nameSelector: { matchNames: [lab.ns] } } }],
    });
    const args = [...FILES, '--force-conflicts'];
    const watch = await startWatch(lab, [...args, '--hooks', 'hooks']);
    await hooks.told('maps').toEqual(['maps Synchronization a,b']);

    try {
      await plane.restartApiServer(async () => {
        await watch.notices().toContain('stale');
        // Held still, so that the changes fall wholly into the gap.
        watch.child.kill('SIGSTOP');
      });
      await drift(lab, 'a', '2');
      await lab.kubectl(['delete', 'configmap', 'b']);
      await lab.seed([configMap('c')]);
    } finally {
      watch.child.kill('SIGCONT');
    }
    await watch
      .types()
      .toEqual({ 'ConfigMap/a': 'Update', 'ConfigMap/b': 'Create', 'ConfigMap/c': 'Unchanged' });
    await expectFresh(lab, watch, args);
    await hooks
      .told('maps')
      .toEqual(['maps Synchronization a,b', 'maps Modified a', 'maps Deleted b', 'maps Added c']);
  });

  it('says that it may be stale while a gateway holds its renewal without refusing it', async () => {
    const lab = await openLab();
    const proxy = await startProxy(lab);
    const watch = await startWatch(lab, ['-f', '-', ...proxy.flags], { input: stream([configMap('a')]) });
    const release = await holdRenewals(proxy);
    await watch.notices().toContain('stale');
    await lab.seed([configMap('a')]);
    release();
    await watch.types().toEqual({ 'ConfigMap/a': 'Unchanged' });
    await watch.notices().not.toContain('stale');
  });

  it('notices a network that falls silent', async () => {
    const lab = await openLab();
    const port = Number(new URL(lab.config.clusters[0].cluster.server).port);
    let links = [];
    const relay = await listen(
      net.createServer((client) => {
        const server = net.connect(port, '127.0.0.1');
        for (const socket of [client, server]) socket.on('error', () => undefined);
        client
          .on('close', () => server.destroy())
          .pipe(server)
          .pipe(client);
        links.push(server);
      }),
    );
    const watch = await startWatch(lab, ['-f', '-', '--server', `https://127.0.0.1:${relay.port}`], {
      input: stream([configMap('a')]),
    });
    for (const server of links) server.unpipe();
    links = [];
    await lab.seed([configMap('a')]);
    await watch.types(30_000).toEqual({ 'ConfigMap/a': 'Unchanged' });
  });

  it('keeps more watches than one connection carries', async () => {
    const lab = await openLab();
    const names = Array.from({ length: 130 }, (_, index) => `${lab.ns}-${index}`);
    await lab.seed(names.map((name) => namespace(name)));
    const maps = names.flatMap((name) => inNamespace(name, configMap('a')));
    const watch = await startWatch(lab, ['-f', '-'], { input: stream(maps) });
    await lab.seed([maps[0], maps[129]]);
    await eventually(() => watch.latest().summary).toMatchObject({ create: 128, unchanged: 2 });
  });

  it('says so if it may not watch', async () => {
    const lab = await openLab();
    lab.write({ 'app.yaml': stream([configMap('a')]) });
    const watch = await startWatch(lab, [
      ...FILES,
      ...(await lab.user([rule(['configmaps'], ['get', 'patch', 'create'])])),
    ]);
    expect(watch.latest().types).toEqual({ 'ConfigMap/a': 'Create' });
    expect(watch.latest().notices.at(-1).message).toContain('may not list and watch configmaps');
  });

  it('ends with 2 if there is no first plan', async () => {
    const lab = await openLab();
    lab.write({ 'app.yaml': 'kind: [' });
    expect(await lab.kubeplan(['watch', ...FILES])).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining('app.yaml:1'),
    });
  });
});
