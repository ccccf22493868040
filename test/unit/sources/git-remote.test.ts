import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { submoduleUrl } from '../../../src/sources/git-remote.ts';
import { redirectTo, serve } from '../../support/http.ts';
import { tempDir } from '../../support/process.ts';
import { cachedFile, isolateHome, newRun, startGitServer } from '../../support/sources.ts';

const textIn = ({ files }, path) => files.read(path).toString();
const NETRC = { '.netrc': 'machine 127.0.0.1 login ci password secret' };
const askForLogin = ({ headers }, response) =>
  !headers.authorization && response.writeHead(401, { 'www-authenticate': 'Basic realm=git' }).end();

it("follows a redirect for a stranger's branch only to an address that is named", async () => {
  isolateHome();
  const target = await startGitServer();
  await target.publish('lib', { a: 'one' });
  const moved = await serve(redirectTo(target.url));
  for (const url of [target.url, moved.url])
    await expect((await newRun({ named: [moved.url] })).checkout(`${url}/lib`)).rejects.toThrow(
      'private address',
    );
  expect(target.requests).toEqual([]);
  expect(
    textIn(await (await newRun({ named: [moved.url, target.url] })).checkout(`${moved.url}/lib`), 'a'),
  ).toBe('one');
});

it('sends a login only for a named repository, and keeps what it fetched out of the shared cache', async () => {
  const home = isolateHome(NETRC);
  const server = await startGitServer(askForLogin);
  const name = await server.publish('lib', { a: 'one' });
  const [url, stranger] = [`${server.url}/lib`, { named: [`${server.url}/other`] }];
  await expect((await newRun(stranger)).checkout(url, { name })).rejects.toThrow('without credentials');
  expect(server.requests.filter(({ authorization }) => authorization)).toEqual([]);
  expect(textIn(await (await newRun({ named: [url] })).checkout(url, { name }), 'a')).toBe('one');
  expect(existsSync(join(home, '.cache/kubeplan'))).toBe(false);
  await expect((await newRun(stranger)).checkout(url, { name })).rejects.toThrow('without credentials');
});

it('sends no login to another port that a named repository redirects to', async () => {
  isolateHome(NETRC);
  const other = await startGitServer(askForLogin);
  const named = await serve(redirectTo(other.url));
  await expect(
    (await newRun({ named: [`${named.url}/lib`, other.url] })).checkout(`${named.url}/lib`),
  ).rejects.toMatchObject({ code: 'source-unavailable' });
  expect(other.requests.map(({ authorization }) => authorization)).toEqual([undefined]);
});

it.each([
  ['lost', (root) => rmSync(join(root, 'a'))],
  ['changed', (root) => writeFileSync(join(root, 'a'), 'two')],
  ['gained', (root) => writeFileSync(join(root, 'c'), '')],
])('fetches a commit again whose cached copy has %s a file', async (_, damage) => {
  const home = isolateHome(NETRC);
  const server = await startGitServer();
  const name = await server.publish('lib', { a: 'one', b: '' });
  const checkout = async (options) => (await newRun(options)).checkout(`${server.url}/lib`, { name });
  await checkout();
  expect(textIn(await checkout({ offline: true }), 'a')).toBe('one');
  damage(dirname(cachedFile(home, 'a')));
  await expect(checkout({ offline: true })).rejects.toThrow('is not in the cache');
  const again = await checkout();
  expect([again.files.list('.'), textIn(again, 'a')]).toEqual([['a', 'b'], 'one']);
});

it("writes nothing to the user's repository when it runs in one of git's hooks", async () => {
  isolateHome();
  const [server, own] = [await startGitServer(), tempDir()];
  await server.publish('lib', { a: 'one' });
  const { checkout } = await newRun();
  vi.stubEnv('GIT_DIR', own);
  expect([textIn(await checkout(`${server.url}/lib`), 'a'), readdirSync(own)]).toEqual(['one', []]);
});

it('waits out a server that is busy', async () => {
  isolateHome();
  const server = await startGitServer(
    (_, response, count) => count <= 2 && response.writeHead(503, { 'retry-after': '0' }).end(),
  );
  await server.publish('lib', { a: 'one' });
  expect(textIn(await (await newRun()).checkout(`${server.url}/lib`), 'a')).toBe('one');
});

it('gives up on a server that never answers', async () => {
  isolateHome();
  vi.stubEnv('KUBEPLAN_FETCH_TIMEOUT', '0.5');
  const { url } = await serve(() => undefined);
  await expect((await newRun()).checkout(`${url}/lib`)).rejects.toMatchObject({
    code: 'source-unavailable',
    message: expect.stringContaining('limit of 0.5 s'),
  });
});

it('checks submodules out if asked to, at their commits and under the same guard', async () => {
  isolateHome();
  const [server, other] = [await startGitServer(), await startGitServer()];
  const inner = await other.publish('inner', { a: 'pinned' });
  await other.publish('inner', { a: 'later' });
  const middle = await server.publish('middle', { b: '' }, { 'deep/inner': [`${other.url}/inner`, inner] });
  await server.publish('top', { c: '' }, { middle: ['../middle', middle] });
  const checkout = async (options, named = undefined) =>
    (await newRun({ named })).checkout(`${server.url}/top`, { name: '' }, options);
  expect(textIn(await checkout({ submodules: true }), 'middle/deep/inner/a')).toBe('pinned');
  expect((await checkout({})).files.typeOf('middle/b')).toBeUndefined();
  await expect(checkout({ submodules: true }, [server.url])).rejects.toThrow('private address');
});

it.each([
  ['https://host/team/top.git', '../lib.git', 'https://host/team/lib.git'],
  ['git@host:team/top', '../../other/lib', 'git@host:other/lib'],
  ['https://host/top', '../../../lib', 'https://host/lib'],
])('resolves in %s the submodule %s', (parent, written, expected) =>
  expect(submoduleUrl(parent, written)).toBe(expected),
);
