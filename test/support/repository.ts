import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { toYaml } from '../../src/report/formats/yaml.ts';
import { mustRun } from './process.ts';
import { reportOf } from './report.ts';

export const yamlOf = (...objects) => objects.map((object) => toYaml(object, false)).join('---\n');

/** Makes the lab's directory a git repository with these files on `main`, and starts a branch. */
export async function repositoryIn(lab, files) {
  const identity = [
    '-c',
    'user.name=kubeplan tests',
    '-c',
    'user.email=tests@example.invalid',
    '-c',
    'commit.gpgsign=false',
  ];
  const git = (...args) => mustRun('git', [...identity, ...args], { cwd: lab.dir });
  const commit = async (changes) => {
    for (const [name, content] of Object.entries(changes)) {
      if (content === undefined) rmSync(join(lab.dir, name), { recursive: true });
      else lab.write({ [name]: content });
    }
    await git('add', '--all');
    await git('commit', '--quiet', '--allow-empty', '--message=change');
  };
  await git('init', '--quiet', '--initial-branch=main');
  await commit(files);
  await git('checkout', '--quiet', '-b', 'branch');
  return {
    git,
    commit,
    review: async (...args) => reportOf(await lab.kubeplan(['plan', '--base=main', '-o', 'json', ...args])),
  };
}
