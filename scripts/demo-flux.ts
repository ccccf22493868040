// Commits fixtures/flux-demo/main to a scratch repository, lays fixtures/flux-demo/branch over it, and reviews that.
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';

import { messageOf } from '../src/model/errors.js';
import { findConda, findProgram, pathOf } from '../src/sandbox/binaries.js';
import { installWithConda } from '../src/sandbox/conda.js';
import { mustGit } from '../src/sources/git.js';
import { cacheDirectory } from '../src/system/cache.js';
import { scratchDirectory } from '../src/system/cleanup.js';

const PROGRAMS = ['helm', 'kustomize'];

/** The PATH with helm and kustomize on it. Where they are missing, they come from conda-forge. */
async function pathWithRenderers(): Promise<string | undefined> {
  if (PROGRAMS.every((name) => findProgram(name, pathOf(process.env)))) return process.env.PATH;
  const [prefix, conda] = [join(cacheDirectory(process.env), 'renderers'), findConda(process.env)];
  if (!existsSync(prefix)) {
    if (!conda) throw new Error('this needs helm and kustomize on PATH, or micromamba to install them.');
    console.error('Installing helm and kustomize (once)…');
    await installWithConda(conda, ['kubernetes-helm', 'kustomize'], prefix, process.env);
  }
  return [join(prefix, 'bin'), process.env.PATH].join(delimiter);
}

async function demo(): Promise<void> {
  const env = { ...process.env, PATH: await pathWithRenderers() };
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
