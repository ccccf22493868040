import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect, createServer as createTcpServer } from 'node:net';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { openLab } from '../support/lab.ts';
import { configMap, stream } from '../support/objects.ts';
import { listen, startProxy } from '../support/proxy.ts';

const OBJECTS = Array.from({ length: 20 }, (_, index) => configMap(`c${index}`));

function planAs(lab, user, cluster = {}, ...args) {
  const config = structuredClone(lab.config);
  config.users[0].user = user;
  Object.assign(config.clusters[0].cluster, cluster);
  lab.write({ 'conf/config': JSON.stringify(config) });
  return lab.kubeplan(['-f', '-', '--kubeconfig=conf/config', ...args], { input: stream(OBJECTS) });
}

const tokenOf = (lab) => lab.config.users[0].user.token;
const PLANNED = { code: 0, stdout: expect.stringContaining('20 to create') };

it('prefers a token file, found relative to the kubeconfig', async () => {
  const lab = await openLab();
  lab.write({ 'conf/token': `${tokenOf(lab)}\n` });
  expect(await planAs(lab, { token: 'stale', tokenFile: 'token' })).toMatchObject(PLANNED);
});

it('takes a token from an auth provider', async () => {
  const lab = await openLab();
  lab.write({ helper: `#!/bin/sh\necho '{"t": "${tokenOf(lab)}", "e": "2999-01-01T00:00:00Z"}'\n` }, 0o755);
  const config = { 'cmd-path': join(lab.dir, 'helper'), 'token-key': '{.t}', 'expiry-key': '{.e}' };
  expect(await planAs(lab, { 'auth-provider': { name: 'gcp', config } })).toMatchObject(PLANNED);
});

it('runs a plugin once for all requests, and once more after a 401', async () => {
  const lab = await openLab();
  const plugin = `#!/bin/sh
[ -f runs ] && token=$GOOD || token=expired
echo "$KUBERNETES_EXEC_INFO" >> runs; echo 'from the plugin' >&2
echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"'$token'"}}'`;
  lab.write({ 'conf/plugin': plugin }, 0o755);
  const exec = {
    apiVersion: 'client.authentication.k8s.io/v1',
    command: './plugin',
    provideClusterInfo: true,
    env: [{ name: 'GOOD', value: tokenOf(lab) }],
  };
  expect(await planAs(lab, { exec })).toMatchObject({
    ...PLANNED,
    stderr: expect.stringContaining('from the plugin'),
  });
  const runs = readFileSync(join(lab.dir, 'runs'), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(runs.map(({ spec }) => spec.cluster.server)).toEqual(
    Array(2).fill(lab.config.clusters[0].cluster.server),
  );
  expect(await planAs(lab, { exec: { ...exec, command: './gone', installHint: 'Get it.' } })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Get it.'),
  });
});

it('impersonates groups as well as users', async () => {
  const lab = await openLab();
  expect((await planAs(lab, { token: tokenOf(lab), as: 'someone' })).code).toBe(3);
  expect(
    await planAs(lab, { token: tokenOf(lab), as: 'someone', 'as-groups': ['other', 'system:masters'] }),
  ).toMatchObject(PLANNED);
});

it('checks the certificate against tls-server-name, unless told not to', async () => {
  const lab = await openLab();
  const user = { token: tokenOf(lab) };
  expect(await planAs(lab, user, { 'tls-server-name': 'kubernetes.default' })).toMatchObject(PLANNED);
  expect(await planAs(lab, user, { 'tls-server-name': 'other.invalid' })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('certificate'),
  });
  expect(
    await planAs(lab, user, { 'tls-server-name': 'other.invalid' }, '--insecure-skip-tls-verify'),
  ).toMatchObject(PLANNED);
});

it('goes through an HTTP or SOCKS proxy', async () => {
  const lab = await openLab();
  const target = new URL(lab.config.clusters[0].cluster.server);
  const seen = [];
  const splice = (socket) =>
    socket
      .on('error', () => undefined)
      .pipe(connect(Number(target.port), '127.0.0.1').on('error', () => undefined))
      .pipe(socket);
  const web = await listen(
    createServer().on('connect', (request, socket) => {
      seen.push(`${request.url} ${request.headers['proxy-authorization']}`);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      splice(socket);
    }),
  );
  const socks = await listen(
    createTcpServer((socket) =>
      socket.once('data', () => {
        socket.write(Buffer.from([5, 0]));
        socket.once('data', (request) => {
          seen.push(`socks ${request.readUInt16BE(request.length - 2)}`);
          socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
          splice(socket);
        });
      }),
    ),
  );
  for (const url of [`http://u:p@127.0.0.1:${web.port}`, `socks5://127.0.0.1:${socks.port}`]) {
    expect(await planAs(lab, { token: tokenOf(lab) }, { 'proxy-url': url })).toMatchObject(PLANNED);
  }
  expect(seen).toEqual([`${target.host} Basic ${btoa('u:p')}`, `socks ${target.port}`]);
});

it('sends no token to a server without TLS', async () => {
  const lab = await openLab();
  const tokens = [];
  const { port } = await listen(
    createServer((request, response) =>
      response.writeHead(403).end(String(tokens.push(request.headers.authorization))),
    ),
  );
  expect((await planAs(lab, { token: 'private' }, { server: `http://127.0.0.1:${port}` })).code).toBe(2);
  expect(new Set(tokens)).toEqual(new Set([undefined]));
});

it('falls back to one discovery request a group on a server without the summary', async () => {
  const lab = await openLab();
  const proxy = await startProxy(lab);
  proxy.fault = async ({ url, upstream, relay }) =>
    /^\/apis?$/.test(url) && relay(await upstream({ accept: 'application/json' }));
  expect((await lab.plan([configMap('c')], ...proxy.flags)).types).toEqual({ 'ConfigMap/c': 'Create' });
  expect(proxy.requests.map(({ url }) => url)).toContain('/apis/apps/v1');
});
