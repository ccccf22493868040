// Whatever the network does, the result is the clean run's plan, or `unavailable` and a non-zero exit.
import { createServer } from 'node:net';
import { describe, expect, it } from 'vitest';
import { groupBy } from '../../src/model/collections.ts';
import { eventually, INVENTORY, openLab } from '../support/lab.ts';
import { configMap, secret, stream } from '../support/objects.ts';
import { answer, listen, startProxy } from '../support/proxy.ts';
import { reportOf } from '../support/report.ts';

const maps = (size) => Array.from({ length: size }, (_, index) => configMap(`c${index}`));
const AFTER = [...maps(12), configMap('new'), secret('edited', { k: '2' })];

async function faultyLab(options = {}) {
  const lab = await openLab();
  await lab.seedInventory([...maps(12), secret('edited', { k: '1' }), secret('old', {})]);
  const proxy = await startProxy(lab, options);
  const run = (...args) =>
    lab.kubeplan(['-f', '-', INVENTORY, '-o', 'json', '--request-timeout=2s', ...proxy.flags, ...args], {
      input: stream(AFTER),
    });
  const clean = reportOf(await run());
  proxy.requests.length = 0;
  return { lab, proxy, run, clean };
}

const cutOff =
  (end) =>
  async ({ upstream, response }) => {
    const reply = await upstream();
    const body = Buffer.concat(await reply.toArray());
    response.writeHead(reply.statusCode).write(body.subarray(0, body.length / 2), () => end(response));
    return true;
  };

const FAULTS = {
  '429': ({ response }) => answer(response, 429, 'TooManyRequests', 'slow down', { 'retry-after': '0' }),
  '500': ({ response }) => answer(response, 500, 'InternalError', 'etcdserver: leader changed'),
  '503 from a gateway': ({ response }) => Boolean(response.writeHead(503).end('<html>no upstream</html>')),
  'a reset': ({ response }) => Boolean(response.destroy(new Error('reset')) ?? true),
  'a body that breaks off': cutOff((response) => response.destroy(new Error('reset'))),
  'a body that ends early': cutOff((response) => response.end()),
  'an empty object': ({ response }) => Boolean(response.end('{}')),
  'a stall': () => true,
  'expired credentials': ({ response }) => answer(response, 401, 'Unauthorized', 'Unauthorized'),
};

describe.each([false, true])('over HTTP/2: %s', (h2) => {
  it('gives the clean plan when every request first meets a fault', async () => {
    const { proxy, run, clean } = await faultyLab({ h2 });
    for (const [name, fault] of Object.entries(FAULTS)) {
      const met = new Set();
      // A stall costs its timeout, so only the dry-runs of applies stall.
      proxy.fault = (exchange) =>
        (name !== 'a stall' || exchange.method === 'PATCH') &&
        !met.has(exchange.method + exchange.url) &&
        met.add(exchange.method + exchange.url) &&
        fault(exchange);
      expect([name, (await run()).stdout]).toEqual([name, clean.stdout]);
    }
  });
});

const LASTING = {
  ...FAULTS,
  '404 from a gateway': ({ response }) => Boolean(response.writeHead(404).end('not found')),
};

it.each(Object.keys(LASTING))('guesses nothing when one kind keeps meeting %s', async (name) => {
  const { proxy, run, clean } = await faultyLab({ h2: true });
  proxy.fault = (exchange) => exchange.url.includes('/secrets') && LASTING[name](exchange);
  const plan = reportOf(await run());
  expect([plan.code, plan.types]).toEqual([
    3,
    { ...clean.types, 'Secret/edited': 'Error unavailable', 'Secret/old': 'Error unavailable' },
  ]);
});

it('does not retry the 500 that means a bad manifest', async () => {
  const lab = await openLab();
  const proxy = await startProxy(lab);
  expect((await lab.plan([{ ...configMap('c'), dta: {} }], ...proxy.flags)).types).toEqual({
    'ConfigMap/c': 'Error invalid',
  });
  expect(proxy.requests.filter(({ method }) => method === 'PATCH')).toHaveLength(1);
});

it('waits as long as Retry-After says, and eases off', async () => {
  const lab = await openLab();
  const proxy = await startProxy(lab, { h2: true });
  let [running, refused] = [0, 0];
  proxy.fault = async ({ method, response, upstream, relay }) => {
    if (method !== 'PATCH') return false;
    if (running >= 4)
      return answer(response, 429, 'TooManyRequests', `slow down ${++refused}`, { 'retry-after': '1' });
    running++;
    return relay(await upstream().finally(() => running--));
  };
  expect((await lab.plan(maps(300), ...proxy.flags)).summary.create).toBe(300);
  const tries = [...groupBy(proxy.requests, ({ method, url }) => method + url).values()];
  expect(
    Math.min(...tries.filter(({ length }) => length > 1).map(([first, second]) => second.at - first.at)),
  ).toBeGreaterThanOrEqual(990);
  expect(refused).toBeLessThan(250);
});

it('finds every object although the list token expires', async () => {
  const lab = await openLab();
  await lab.seed(maps(40));
  const proxy = await startProxy(lab);
  proxy.fault = ({ url, response }) =>
    url.includes('continue=') && answer(response, 410, 'Expired', 'the continue token is too old');
  expect((await lab.plan(maps(40).slice(30), ...proxy.flags)).summary).toMatchObject({
    unchanged: 10,
    create: 0,
  });
  expect(proxy.requests.some(({ url }) => url.includes('continue='))).toBe(true);
});

async function timed(running) {
  const startedAt = Date.now();
  return { ...(await running), seconds: (Date.now() - startedAt) / 1000 };
}

it('fails in seconds if the server refuses connections or never answers', async () => {
  const lab = await openLab();
  const [silent, closed] = [await listen(createServer()), await listen(createServer())];
  closed.close();
  for (const result of await Promise.all(
    [silent, closed].map(({ port }) =>
      timed(lab.kubeplan(['-f', '-', '--server', `https://127.0.0.1:${port}`], { input: stream(maps(500)) })),
    ),
  )) {
    expect([result.code, result.stderr, result.seconds < 20]).toEqual([
      2,
      expect.stringContaining('cannot reach the cluster'),
      true,
    ]);
  }
});

it.each(['goes away', 'stalls'])(
  'fails in seconds, not once for each object, if the server %s half-way',
  async (how) => {
    const lab = await openLab();
    const proxy = await startProxy(lab, { h2: true });
    proxy.fault = ({ method }) => method === 'PATCH' && (how === 'stalls' || !proxy.close());
    const result = await timed(lab.plan(maps(2000), '--request-timeout=1s', ...proxy.flags));
    expect([result.code, result.summary.error, result.seconds < 20]).toEqual([3, 2000, true]);
  },
);

it('stops at once on Ctrl-C', async () => {
  const lab = await openLab();
  const proxy = await startProxy(lab);
  proxy.fault = ({ method }) => method === 'PATCH';
  const { child, done } = lab.start(['-f', '-', ...proxy.flags], { input: stream(maps(100)) });
  await eventually(() => proxy.requests.some(({ method }) => method === 'PATCH')).toBe(true);
  child.kill('SIGINT');
  const { signal, stdout, seconds } = await timed(done);
  expect([signal, stdout, seconds < 2]).toEqual(['SIGINT', '', true]);
});
