import { expect, it } from 'vitest';
import { permissionsOfBranch } from '../../../src/sources/permissions.ts';
import { tempDir, writeFiles } from '../../support/process.ts';
import { gitIn, isolateHome } from '../../support/sources.ts';

async function permissionsWith(files, commandLine = []) {
  isolateHome();
  const root = tempDir(files);
  for (const args of [
    ['init', '--quiet'],
    ['add', '.'],
    ['commit', '--quiet', '--message=base'],
  ])
    await gitIn(root, ...args);
  writeFiles(root, { 'branch.yaml': 'url: https://git.example/branch' });
  return permissionsOfBranch({ root, commit: await gitIn(root, 'rev-parse', 'HEAD') }, commandLine);
}

const answers = async (urls, ask) =>
  Object.fromEntries(await Promise.all(Object.keys(urls).map(async (url) => [url, await ask(url)])));

it('gives a login only to the scheme, host, port and path that the base or the command line names', async () => {
  const { mayLogIn } = await permissionsWith(
    {
      'a.yaml':
        'url: "https://git.example/team/lib.git"\r\n# https://git.example/comment\r\nother: {url: git@git.example:team/ssh}\r\n',
      'kustomization.yaml':
        'resources: [https://git.example/team/bases//web?ref=v1, github.com/team/short/web]',
      'argo.yaml': 'repoURL: registry.example/charts\n---\nrepoURL: bare.example',
      'plain.yaml': 'url: oci://plain.example/web\ninsecure: true',
      'README.md': 'https://git.example/readme',
    },
    ['--repo=https://charts.example/stable'],
  );
  const expected = {
    'https://git.example/team/lib': true,
    'https://GIT.example:443/team/lib.git/': true,
    'https://git.example/team/bases': true,
    'https://github.com/team/short': true,
    'ssh://git@git.example/team/ssh.git': true,
    'oci://registry.example/charts': true,
    'oci://bare.example': true,
    'http://plain.example/web': true,
    'https://charts.example/stable': true,
    'http://git.example/team/lib': false,
    'http://git.example:443/team/lib': false,
    'ssh://git@git.example/team/lib': false,
    'https://git.example:8443/team/lib': false,
    'https://git.example/team/lib/../other': false,
    'https://git.example/team/li': false,
    'https://git.example/team': false,
    'git@git.example:other/../team/ssh': false,
    'http://registry.example/charts': false,
    'https://git.example/comment': false,
    'https://git.example/readme': false,
    'https://git.example/branch': false,
  };
  expect(await answers(expected, mayLogIn)).toEqual(expected);
});

it('lets a branch reach a private address only at a host and port that is named', async () => {
  const { mayReachPrivate } = await permissionsWith({
    'a.yaml': 'urls: [http://10.0.0.1:8080/a, "http://[fd00::1]/"]\nlisten: 10.0.0.2:443',
    '.kubeplan.yaml': '# The registry keeps its layers at https://store.internal',
  });
  const expected = {
    'http://10.0.0.1:8080/other': true,
    'http://[fd00::1]/': true,
    'https://store.internal/blob': true,
    'http://10.0.0.1:8081/a': false,
    'http://10.0.0.1/a': false,
    'https://10.0.0.2/': false,
  };
  expect(await answers(expected, (url) => mayReachPrivate(new URL(url)))).toEqual(expected);
});
