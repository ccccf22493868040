// Makes a repository of fixtures/flux-demo, with the branch `upgrade` checked out, and runs `kubeplan check` in it.
// `npm run demo -- DIRECTORY` makes it there, and keeps it.
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync } from 'node:fs';
import { resolve } from 'node:path';

import { EXIT } from '../src/cli/exit-codes.ts';
import { messageOf } from '../src/model/errors.ts';
import { mustGit } from '../src/sources/git.ts';
import { scratchDirectory } from '../src/system/cleanup.ts';

/** In a CI job, these would make `check` take the job's pull request for the demo's. */
const CI_VARIABLE = /^(?:GITHUB_|GITLAB_|CI_|BITBUCKET_|SYSTEM_PULLREQUEST_|CHANGE_TARGET$)/;

async function commitFixture(directory: string, fixture: string, message: string): Promise<void> {
  cpSync(`fixtures/flux-demo/${fixture}`, directory, { recursive: true });
  const settings = ['user.name=kubeplan demo', 'user.email=demo@example.invalid', 'commit.gpgsign=false'];
  await mustGit(directory, ['add', '--all']);
  await mustGit(directory, [...settings.flatMap((each) => ['-c', each]), 'commit', `--message=${message}`]);
}

async function demo(keepIn: string | undefined): Promise<void> {
  const cwd = keepIn ? resolve(process.env.INIT_CWD ?? '.', keepIn) : scratchDirectory('kubeplan-demo-').path;
  if (keepIn && existsSync(cwd)) throw new Error(`${cwd} exists. Name a directory that does not.`);
  await mustGit('.', ['init', '--initial-branch=main', cwd]);
  await commitFixture(cwd, 'main', 'Start');
  await mustGit(cwd, ['switch', '--create', 'upgrade']);
  await commitFixture(cwd, 'branch', 'Upgrade web, and drop the wiki');

  const inherited = Object.entries(process.env).filter(([name]) => !CI_VARIABLE.test(name));
  const env = { ...Object.fromEntries(inherited), KUBEPLAN_SCHEMAS: 'none' };
  console.error('$ kubeplan check\n');
  const { status } = spawnSync(process.execPath, [resolve('bin/kubeplan.js'), 'check'], {
    cwd,
    env,
    stdio: 'inherit',
  });
  if (status !== EXIT.gate) throw new Error(`check exited ${status}`);
  console.error('\nThe danger is part of the demo. It makes check exit 4.');
}

await demo(process.argv[2]).catch((error: unknown) => {
  console.error(`demo: ${messageOf(error)}`);
  process.exitCode = 1;
});
