import { createServer } from 'node:http';
import { expect, it, onTestFinished, vi } from 'vitest';
import { download, request, retryDelay } from '../../../src/system/download.ts';
import { redirectTo, serve } from '../../support/http.ts';
import { listen } from '../../support/proxy.ts';

const unavailable = (text) => ({ code: 'source-unavailable', message: expect.stringContaining(text) });

it.each([
  ['GET', 429, '2', 0, 2000],
  ['GET', 503, new Date(5000).toUTCString(), 0, 5000],
  ['GET', 502, undefined, 2, 1000],
  ['GET', 403, '1', 0, 1000],
  ['POST', 429, undefined, 0, 250],
  ['GET', 502, undefined, 3, undefined],
  ['GET', 429, '3600', 0, undefined],
  ['GET', 403, undefined, 0, undefined],
  ['GET', 404, '1', 0, undefined],
  ['POST', 502, undefined, 0, undefined],
])(
  'after %s got %i with Retry-After %s and %i retries, waits %s ms',
  (method, status, retryAfter, retries, delay) =>
    expect(retryDelay({ method, status, retryAfter }, retries, 0)).toBe(delay),
);

it('sends a body again to a server that was busy', async () => {
  const { url } = await serve((incoming, response, count) =>
    count === 1 ? response.writeHead(429, { 'retry-after': '0' }).end() : incoming.pipe(response),
  );
  expect((await request(url, { method: 'PATCH', body: 'text' })).body.toString()).toBe('text');
});

it.each([
  ['cut', (response) => response.write('a', () => response.destroy()), {}, 'was cut'],
  ['stalled', (response) => response.write('a'), { stallLimitMs: 50 }, 'stopped answering'],
  ['slow', () => undefined, { timeLimitMs: 100 }, 'took over 0.1 s'],
  ['too large', (response) => response.end('a'.repeat(99)), { sizeLimitBytes: 10 }, 'larger than the limit'],
])('says that a download is %s', async (_, answer, options, reason) => {
  const { url } = await serve((_, response) => answer(response));
  await expect(download(`${url}/?token=secret`, options)).rejects.toMatchObject(unavailable(reason));
  await expect(download(`${url}/?token=secret`, options)).rejects.not.toThrow('secret');
});

it('keeps a login from another origin that a redirect leads to', async () => {
  const other = await serve((_, response) => response.end('file'));
  const first = await serve(redirectTo(other.url));
  await download(first.url.replace('//', '//user:password@'));
  await download(first.url, { headers: { authorization: 'Bearer token' } });
  expect([first, other].map(({ requests }) => requests.map(({ authorization }) => authorization))).toEqual([
    [`Basic ${btoa('user:password')}`, 'Bearer token'],
    [undefined, undefined],
  ]);
});

it.each(['127.0.0.1', 'localhost', 'any.localhost', '2130706433', '[::ffff:127.0.0.1]'])(
  'judges the address behind %s, also after a redirect',
  async (host) => {
    const hidden = await serve((_, response) => response.end());
    const named = await serve(redirectTo(`http://${host}:${hidden.port}`));
    const mayReachPrivate = async ({ origin }) => origin === named.url;
    for (const url of [`http://${host}:${hidden.port}`, named.url])
      await expect(download(url, { mayReachPrivate })).rejects.toMatchObject(unavailable('private address'));
    expect([named.requests.length, hidden.requests]).toEqual([1, []]);
  },
);

it.each(['http://', ''])('goes through an HTTPS_PROXY of the form %sHOST:PORT', async (scheme) => {
  const asked = [];
  const proxy = createServer().on('connect', ({ url }, socket) => {
    asked.push(url);
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  onTestFinished(() => void vi.unstubAllEnvs());
  const address = `${scheme}127.0.0.1:${(await listen(proxy)).port}`;
  for (const name of ['npm_config_https_proxy', 'https_proxy']) vi.stubEnv(name, undefined);
  vi.stubEnv('HTTPS_PROXY', address);
  await expect(download('https://files.invalid/a')).rejects.toMatchObject(unavailable('proxy refused'));
  expect(asked).toEqual(['files.invalid:443']);
});
