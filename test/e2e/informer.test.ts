import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { onTestFinished } from '../support/current-test.ts';
import { resolveAccess } from '../../src/cluster/access.ts';
import { Transport } from '../../src/cluster/http/transport.ts';
import { Reader } from '../../src/cluster/reader.ts';
import { Informer } from '../../src/cluster/informer/informer.ts';
import { CONFIG_MAP } from '../../src/model/kinds.ts';
import { eventually, openLab, ownPlane } from '../support/lab.ts';
import { configMap } from '../support/objects.ts';
import { answer, endWatches, holdRenewals, isWatch, startProxy, watches } from '../support/proxy.ts';

function informerOn(lab, kubeconfig = lab.env.KUBECONFIG, options = {}) {
  const transport = new Transport(resolveAccess({ kubeconfig }, {}));
  const informer = new Informer(new Reader(transport), CONFIG_MAP, lab.ns, options);
  onTestFinished(() => [informer.stop(), transport.close()]);
  return informer;
}

function record(subscription) {
  const events = [];
  const ended = (async () => {
    for await (const { type, object, store } of subscription)
      events.push(store ? `Sync ${store.size}` : `${type} ${object.metadata.name}=${object.data.a}`);
  })();
  return { events, ended, is: (...expected) => eventually(() => events, 40_000).toEqual(expected) };
}

const set = (lab, name, a) => lab.seed([configMap(name, { a })]);
const EXPIRED = { type: 'ERROR', object: { kind: 'Status', code: 410, reason: 'Expired' } };

it.concurrent('gives early and late subscribers the objects, one Sync, and then each change', async () => {
  const lab = await openLab();
  await set(lab, 'a', '1');
  const informer = informerOn(lab);
  const early = record(informer.subscribe());
  const slow = informer.subscribe({ coalesce: true });
  await early.is('Added a=1', 'Sync 1');
  await set(lab, 'b', '1');
  await early.is('Added a=1', 'Sync 1', 'Added b=1');
  const late = record(informer.subscribe());
  await set(lab, 'b', '2');
  await lab.kubectl(['delete', 'configmap/a']);
  await early.is('Added a=1', 'Sync 1', 'Added b=1', 'Modified b=2', 'Deleted a=1');
  await late.is('Added a=1', 'Added b=1', 'Sync 2', 'Modified b=2', 'Deleted a=1');
  await record(slow).is('Added a=1', 'Sync 1', 'Added b=2', 'Deleted a=1');
});

it.concurrent.each([false, true])(
  'resumes after a dropped connection without listing again (HTTP/2: %s)',
  async (h2) => {
    const lab = await openLab();
    const proxy = await startProxy(lab, { h2 });
    const seen = record(informerOn(lab, proxy.kubeconfig).subscribe());
    await seen.is('Sync 0');
    for (const value of ['1', '2', '3']) {
      await set(lab, 'a', value);
      proxy.dropConnections();
    }
    await seen.is('Sync 0', 'Added a=1', 'Modified a=2', 'Modified a=3');
    expect(proxy.requests.length - watches(proxy).length).toBe(1);
    expect(watches(proxy)[0].url).toContain('allowWatchBookmarks=true');
  },
);

it.concurrent('lists again after a 410, and gives the net changes of the gap', async () => {
  const lab = await openLab();
  await lab.seed(['edited', 'gone', 'remade', 'same'].map((name) => configMap(name)));
  const proxy = await startProxy(lab);
  proxy.fault = async ({ url, response }) => {
    if (!isWatch({ url }) || watches(proxy).length > 1) return false;
    await lab.kubectl(['delete', 'configmap', 'gone', 'remade']);
    await lab.seed(['edited', 'remade', 'new'].map((name) => configMap(name, { a: '2' })));
    return Boolean(response.end(`${JSON.stringify(EXPIRED)}\n`));
  };
  const seen = record(informerOn(lab, proxy.kubeconfig).subscribe());
  await eventually(() => seen.events.slice(5)).toEqual([
    'Modified edited=2',
    'Deleted gone=1',
    'Deleted remade=1',
    'Added remade=2',
    'Added new=2',
  ]);
});

it.concurrent('backs off while the server fails', async () => {
  const lab = await openLab();
  const proxy = await startProxy(lab);
  proxy.fault = ({ url, response }) => isWatch({ url }) && answer(response, 500, 'InternalError', 'down');
  informerOn(lab, proxy.kubeconfig).subscribe();
  await eventually(() => watches(proxy).length).toBeGreaterThanOrEqual(5);
  expect(watches(proxy)[4].at - watches(proxy)[0].at).toBeGreaterThan(700);
});

describe.concurrent('health', () => {
  async function watchHealth(fault = () => false) {
    const lab = await openLab();
    const proxy = Object.assign(await startProxy(lab), { fault });
    const told = [];
    const onHealth = (failure) => told.push(failure ? `fault ${failure.status}` : 'well');
    informerOn(lab, proxy.kubeconfig, { onHealth }).subscribe();
    return { proxy, told, is: (...expected) => eventually(() => told).toEqual(expected) };
  }

  it.each([
    ['the next watch', undefined],
    ['the list after a 410', EXPIRED],
  ])('is a fault while %s goes unanswered', async (_, last) => {
    const health = await watchHealth();
    const release = await holdRenewals(health.proxy, last);
    await health.is('well', 'fault 0');
    release();
    await health.is('well', 'fault 0', 'well');
  });

  it('is a fault while the first watch goes unanswered', async () => {
    const health = await watchHealth(isWatch);
    await health.is('fault 0');
  });

  it('stays well through a prompt renewal', async () => {
    const health = await watchHealth();
    await endWatches(health.proxy);
    await health.is('well', 'well');
    await sleep(2000);
    expect(health.told).toEqual(['well', 'well']);
  });

  it("keeps the server's own reason", async () => {
    const health = await watchHealth(
      ({ url, response }) => isWatch({ url }) && answer(response, 403, 'Forbidden', 'no'),
    );
    await sleep(2500);
    expect(new Set(health.told)).toEqual(new Set(['fault 403']));
  });
});

it.concurrent('survives a restart of the API server', async () => {
  const plane = await ownPlane();
  const lab = await openLab(plane.kubeconfig);
  await set(lab, 'a', '1');
  const seen = record(informerOn(lab).subscribe());
  await seen.is('Added a=1', 'Sync 1');
  await plane.restartApiServer();
  await set(lab, 'a', '2');
  await seen.is('Added a=1', 'Sync 1', 'Modified a=2');
});

it.concurrent('releases its watch and its subscribers when stopped', async () => {
  const lab = await openLab();
  const proxy = await startProxy(lab);
  const informer = informerOn(lab, proxy.kubeconfig);
  const seen = record(informer.subscribe());
  await eventually(() => watches(proxy)).toHaveLength(1);
  informer.stop();
  await seen.ended;
  await eventually(() => watches(proxy)[0].response.destroyed).toBe(true);
});
