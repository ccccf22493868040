import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { create } from 'tar';
import { expect, it } from 'vitest';
import { findBinaries } from '../../../src/environments/control-plane/binaries.ts';
import { tempDir, writeFiles } from '../../support/process.ts';
import { listen } from '../../support/proxy.ts';

const quiet = () => undefined;

function programs(prefix = '') {
  const dir = tempDir();
  writeFiles(dir, { [`${prefix}etcd`]: 'etcd', [`${prefix}kube-apiserver`]: 'api' }, 0o755);
  return dir;
}

async function serveArchive() {
  const dir = programs('tools/envtest/');
  create({ gzip: true, sync: true, cwd: dir, file: join(dir, 'a.tgz') }, ['tools']);
  const bytes = readFileSync(join(dir, 'a.tgz'));
  const served = { count: 0 };
  const { port } = await listen(createServer((_, response) => response.end(bytes, () => served.count++)));
  return {
    url: `http://127.0.0.1:${port}/a.tgz`,
    sha512: createHash('sha512').update(bytes).digest('hex'),
    served,
  };
}

it('prefers KUBEBUILDER_ASSETS to PATH, and refuses one that lacks the programs', async () => {
  const [assets, path] = [programs(), programs()];
  const env = { PATH: path, XDG_CACHE_HOME: tempDir() };
  expect((await findBinaries({ ...env, KUBEBUILDER_ASSETS: assets }, quiet)).directory).toBe(assets);
  expect((await findBinaries(env, quiet)).directory).toBe(path);
  await expect(findBinaries({ ...env, KUBEBUILDER_ASSETS: tempDir() }, quiet)).rejects.toThrow(
    'KUBEBUILDER_ASSETS',
  );
});

it('downloads the archive when conda fails, and only once', async () => {
  const archive = await serveArchive();
  const env = { PATH: tempDir(), XDG_CACHE_HOME: tempDir() };
  writeFiles(env.PATH, { mamba: '#!/bin/sh\nexit 1\n' }, 0o755);
  const first = await findBinaries(env, quiet, archive);
  expect(readFileSync(first.apiServer, 'utf8')).toBe('api');
  expect(await findBinaries(env, quiet, archive)).toEqual(first);
  expect(archive.served.count).toBe(1);
});

it('keeps nothing of an archive with the wrong hash', async () => {
  const env = { PATH: '', XDG_CACHE_HOME: tempDir() };
  await expect(findBinaries(env, quiet, { ...(await serveArchive()), sha512: '00' })).rejects.toThrow(
    'SHA-512',
  );
  expect(readdirSync(join(env.XDG_CACHE_HOME, 'kubeplan'))).toEqual([]);
});
