import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, it, vi } from 'vitest';
import { refuseCommittedCache } from '../../../src/system/cache.ts';
import { tempDir } from '../../support/process.ts';

afterEach(() => vi.unstubAllEnvs());

function refusalOf(home, tracked) {
  const root = tempDir({ 'docs/kubeplan/renders/a': '' });
  symlinkSync('docs', join(root, 'linked'));
  vi.stubEnv('XDG_CACHE_HOME', join(root, home));
  return () => refuseCommittedCache(root, ['app.yaml', tracked]);
}

it.each([
  ['.cache', '.cache/kubeplan/renders/a'],
  ['.cache', '.Cache/kubeplan/helm-3.19.0/helm'],
  ['.cache', '.cache/kubeplan-private/sources/a'],
  ['.cache', '.cache'],
  ['linked', 'docs/kubeplan/renders/a'],
])('refuses a cache in %s where git tracks %s', (home, tracked) =>
  expect(refusalOf(home, tracked)).toThrow(`git tracks ${tracked}, where kubeplan has its cache`),
);

it.each([
  ['.cache', '.cache/.gitkeep'],
  ['.cache', '.cache/kubeplan.md'],
  ['../elsewhere', '.cache/kubeplan/renders/a'],
])('takes a cache in %s where git tracks %s', (home, tracked) =>
  expect(refusalOf(home, tracked)).not.toThrow(),
);
