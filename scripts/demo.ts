// Commits fixtures/flux-demo/main to a scratch repository, lays fixtures/flux-demo/branch over it, and reviews that.
import { spawnSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { resolve } from 'node:path';

import { messageOf } from '../src/model/errors.ts';
import { mustGit } from '../src/sources/git.ts';
import { scratchDirectory } from '../src/system/cleanup.ts';

async function demo(): Promise<void> {
  const env = { ...process.env, KUBEPLAN_INSTALL: 'true', KUBEPLAN_SCHEMAS: 'none' };
  const cwd = scratchDirectory('kubeplan-demo-').path;
  cpSync('fixtures/flux-demo/main', cwd, { recursive: true });
  const identity = [
    '-c',
    'user.name=kubeplan demo',
    '-c',
    'user.email=demo@example.invalid',
    '-c',
    'commit.gpgsign=false',
  ];
  for (const args of [
    ['init', '--initial-branch=main'],
    ['add', '--all'],
    [...identity, 'commit', '--message=Start'],
  ])
    await mustGit(cwd, args);
  cpSync('fixtures/flux-demo/branch', cwd, { recursive: true });

  const args = ['plan', '-f', 'clusters/prod', '--follow', '--base', 'main', '--sandbox'];
  console.error(`$ kubeplan ${args.join(' ')}\n`);
  const { status } = spawnSync(process.execPath, [resolve('bin/kubeplan.js'), ...args], {
    cwd,
    env,
    stdio: 'inherit',
  });
  if (status !== 0) throw new Error(`the plan exited ${status}`);
}

await demo().catch((error: unknown) => {
  console.error(`demo: ${messageOf(error)}`);
  process.exitCode = 1;
});
