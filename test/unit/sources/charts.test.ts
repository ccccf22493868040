import { createHash } from 'node:crypto';
import { existsSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { unpack } from '../../../src/sources/archive.ts';
import { startChartServer } from '../../support/chart-server.ts';
import { serve } from '../../support/http.ts';
import { writeFiles } from '../../support/process.ts';
import { cachedFile, isolateHome, newRun } from '../../support/sources.ts';

const valuesOf = async ({ tree, path }) =>
  new Map(await unpack(tree.read(path))).get('web/values.yaml').toString();
const pull = async (repository, options = {}) =>
  (await newRun(options)).chart({ repository, name: 'web', version: '1.0.0' });
const indexWith = (entry) =>
  `apiVersion: v1\ngenerated: !!binary gA==\nentries: {web: [${JSON.stringify({ version: '1.0.0', ...entry })}]}`;

it('downloads a chart again only if it was published again or its copy is cut, and rides out an outage', async () => {
  const home = isolateHome();
  const server = await startChartServer();
  const publish = async (values) => {
    await server.publish('web', '1.0.0', { 'values.yaml': values });
    const digest = createHash('sha256').update(server.files.get('/web-1.0.0.tgz')[0]).digest('hex');
    server.files.set('/index.yaml', [indexWith({ digest, urls: ['web-1.0.0.tgz'] })]);
  };
  await publish('first');
  await pull(server.url);
  const { path } = await pull(server.url);
  expect(server.requests.filter(({ url }) => url.endsWith('.tgz'))).toHaveLength(1);
  truncateSync(cachedFile(home, path), 100);
  expect(await valuesOf(await pull(server.url))).toBe('first');
  await publish('second');
  expect(await valuesOf(await pull(server.url))).toBe('second');
  vi.spyOn(server.files, 'get').mockReturnValue(['', 'text/plain', 503]);
  expect(await valuesOf(await pull(server.url))).toBe('second');
});

it('refuses an archive that the server has cut short, and an index that is none', async () => {
  isolateHome();
  const server = await startChartServer();
  await server.publish('web', '1.0.0', {});
  server.files.set('/web-1.0.0.tgz', [server.files.get('/web-1.0.0.tgz')[0].subarray(0, -9)]);
  await expect(pull(server.url)).rejects.toThrow('no whole archive');
  server.files.set('/index.yaml', ['<html>: [']);
  await expect(pull(server.url)).rejects.toThrow('no index of charts');
});

it("neither follows a stranger's index to a private address nor sends the repository's login there", async () => {
  const home = isolateHome();
  const [named, other] = [await startChartServer('user:password'), await startChartServer()];
  await other.publish('web', '1.0.0', { 'values.yaml': 'far' });
  named.files.set('/index.yaml', [indexWith({ urls: [`${other.url}/web-1.0.0.tgz`] })]);
  writeFiles(home, {
    '.config/helm/repositories.yaml': `repositories: [{name: team, url: "${named.url}", username: user, password: password}]`,
  });
  await expect(pull(named.url, { named: [named.url] })).rejects.toThrow('private address');
  expect(other.requests).toEqual([]);
  expect(await valuesOf(await pull(named.url, { named: ['--chart=team/web', other.url] }))).toBe('far');
  expect([other.requests[0].authorization, existsSync(join(home, '.cache/kubeplan'))]).toEqual([
    undefined,
    false,
  ]);
});

it("takes a registry's token from a realm that is named, with a login only if the repository is named too", async () => {
  const home = isolateHome();
  const store = await startChartServer();
  await store.publish('web', '1.0.0', { 'values.yaml': 'private' });
  const realm = await serve(({ headers }, response) =>
    response.end(
      JSON.stringify({
        token: headers.authorization === `Basic ${btoa('user:password')}` ? 'good' : 'anonymous',
      }),
    ),
  );
  const registry = await serve(({ url, headers }, response) =>
    headers.authorization === 'Bearer good'
      ? response.end(store.files.get(url)[0])
      : response
          .writeHead(401, { 'www-authenticate': `Bearer realm="${realm.url}/token",service="s"` })
          .end(),
  );
  const repository = `oci://127.0.0.1:${registry.port}/charts`;
  writeFiles(home, {
    '.docker/config.json': JSON.stringify({ credHelpers: { [`127.0.0.1:${registry.port}`]: 'test' } }),
  });
  writeFiles(
    home,
    { 'bin/docker-credential-test': `#!/bin/sh\necho '{"Username": "user", "Secret": "password"}'` },
    0o755,
  );
  vi.stubEnv('PATH', join(home, 'bin'));
  await expect(pull(repository, { named: [repository] })).rejects.toThrow('private address');
  expect(realm.requests).toEqual([]);
  await expect(pull(repository, { named: [`${repository}/other`, realm.url] })).rejects.toThrow(
    'answered 401',
  );
  expect(await valuesOf(await pull(repository, { named: [repository, realm.url] }))).toBe('private');
});

it('gives a branch nothing from the cache that came from a private address', async () => {
  isolateHome();
  const { url } = await serve((_, response) => response.end('local'));
  await (await newRun()).file(url);
  expect(await (await newRun({ offline: true })).file(url)).toBe('local');
  await expect((await newRun({ offline: true, named: [] })).file(url)).rejects.toThrow('is not in the cache');
});

it('blames the machine for a cache that cannot be written', async () => {
  isolateHome({ '.cache': 'a file' });
  const { url } = await serve((_, response) => response.end());
  await expect((await newRun()).file(url)).rejects.toMatchObject({
    code: 'disk',
    message: expect.stringContaining('XDG_CACHE_HOME'),
  });
});
