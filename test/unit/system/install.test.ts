import { createHash } from 'node:crypto';
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { create } from 'tar';
import { expect, it, vi } from 'vitest';
import { serve } from '../../support/http.ts';
import { mustRun, tempDir, writeFiles } from '../../support/process.ts';
import { isolateHome } from '../../support/sources.ts';

/** The makers of `tool`, and a machine without it. `find` is a new run each time. */
async function setUp(published = undefined) {
  const home = isolateHome();
  const directory = tempDir();
  writeFiles(directory, { 'linux/tool': '#!/bin/sh\necho works\n' }, 0o755);
  const bytes = await create({ gzip: true, cwd: directory }, ['linux']).concat();
  const hash = published ?? createHash('sha256').update(bytes).digest('hex');
  const { url, requests } = await serve((request, response) =>
    response.end(request.url === '/sums' ? `00  other-tool.tgz\n${hash}  tool.tgz\r\n` : bytes),
  );
  const programs = new Map([
    ['tool', { version: '1', archive: { url: `${url}/tool.tgz`, checksums: `${url}/sums` } }],
  ]);
  const find = async (settings = undefined) => {
    vi.resetModules();
    vi.stubEnv('PATH', '');
    const { installMissingPrograms, requireProgram } = await import('../../../src/system/install.ts');
    if (settings) installMissingPrograms({ ...settings, note: () => undefined });
    return requireProgram('tool', programs);
  };
  return { cache: join(home, '.cache/kubeplan'), requests, find };
}

it('installs a program only if that is turned on, and finds it in the cache from then on', async () => {
  const { requests, find } = await setUp();
  await expect(find()).rejects.toMatchObject({ code: 'missing-program' });
  await expect(find({ offline: true })).rejects.toThrow('With --offline, kubeplan does not install tool 1');
  expect(requests).toEqual([]);
  const path = await find({ offline: false });
  expect([await find(), await mustRun('tool', []), requests.length]).toEqual([path, 'works\n', 2]);
});

it('installs a program again that the cache has lost', async () => {
  const { find } = await setUp();
  rmSync(await find({ offline: false }));
  expect(await mustRun(await find({ offline: false }), [])).toBe('works\n');
});

it('keeps nothing of an archive without the hash that its makers publish', async () => {
  const { cache, find } = await setUp('00');
  await expect(find({ offline: false })).rejects.toThrow('SHA-256');
  expect(readdirSync(cache)).toEqual([]);
});
