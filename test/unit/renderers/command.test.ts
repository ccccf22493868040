import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { pluginEnvironment } from '../../../src/deployers/argo-cd/plugin.ts';
import { Unrendered } from '../../../src/model/errors.ts';
import { commandInput, renderCommand } from '../../../src/renderers/command.ts';
import { openRevisions } from '../../../src/sources/revision.ts';
import { tempDir, writeFiles } from '../../support/process.ts';
import { repositoryIn } from '../../support/repository.ts';

const printing = (data) => `echo "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {${data}}}"`;

async function dataAt(revision, words, settings = {}) {
  const location = { tree: revision.files, path: '.' };
  return renderCommand(await commandInput({ name: 'it', words, location, revision }, settings))[0]?.object
    .data;
}

const inEmptyDirectory = async (words, settings = {}) =>
  dataAt((await openRevisions({ root: tempDir(), isConfined: false })).workTree, words, settings);

async function branchOf(files, changes, mode = undefined) {
  const dir = tempDir();
  writeFiles(dir, files, mode);
  await repositoryIn({ dir, write: () => undefined }, {});
  writeFiles(dir, changes, mode);
  return { dir, open: () => openRevisions({ root: dir, isConfined: true, base: 'main' }) };
}

it("runs each revision's own script in a copy, without ignored files, .git or links that lead out", async () => {
  const script = (version) =>
    `#!/bin/sh\ntouch litter\n${printing(`v: v${version}, sees: '$(echo $(ls -A))'`)}`;
  const { dir, open } = await branchOf(
    { run: script(1), '.gitignore': 'token', token: '' },
    { run: script(2) },
    0o755,
  );
  symlinkSync(tempDir(), join(dir, 'out'));
  symlinkSync('run', join(dir, 'in'));
  const { workTree, base } = await open();
  expect(await dataAt(base, ['./run'])).toEqual({ v: 'v1', sees: '.gitignore litter run' });
  expect(await dataAt(workTree, ['./in'])).toEqual({ v: 'v2', sees: '.gitignore in litter run' });
  expect(existsSync(join(dir, 'litter'))).toBe(false);
});

it.each([
  [{ 'main.js': '2' }, 'there'],
  [{ 'package.json': '{"a": 2}' }, 'missing'],
])('after a change to %j, the installed libraries are %s at the base', async (changes, atBase) => {
  const files = { '.gitignore': 'node_modules', 'package.json': '{}', 'node_modules/a': '', 'main.js': '1' };
  const { workTree, base } = await (await branchOf(files, changes)).open();
  const words = ['sh', '-c', printing('a: $(test -f node_modules/a && echo there || echo missing)')];
  expect([await dataAt(workTree, words), await dataAt(base, words)]).toEqual([{ a: 'there' }, { a: atBase }]);
});

it('gives a command only the variables that are passed, and an empty HOME', async () => {
  vi.stubEnv('STAGE', 'prod').stubEnv('TOKEN', 'CANARY');
  const words = ['sh', '-c', printing("stage: '$STAGE', token: '$TOKEN', home: '$(ls -A ~)'")];
  expect(await inEmptyDirectory(words, { passEnv: ['STAGE'] })).toEqual({
    stage: 'prod',
    token: '',
    home: '',
  });
  vi.unstubAllEnvs();
});

it.each([
  ['exit 3', 'failed with exit code 3, and printed no message'],
  [`${printing('')}; echo CANARY >&2; exit 1`, /^(?!.*CANARY).*exit code 1.*--show-secrets/],
  ['kill -9 $$', 'was ended by SIGKILL'],
  ['echo "# nothing"', 'printed no objects'],
  ['echo Done.', 'the output of it:1: this is not a Kubernetes manifest'],
])('is no empty app after %s', (script, message) =>
  expect(inEmptyDirectory(['sh', '-c', script])).rejects.toThrow(message),
);

it('ends a command that hangs', () =>
  expect(inEmptyDirectory(['sleep', '60'], { timeLimitMs: 100 })).rejects.toThrow('--render-timeout'));

it('tells a program that is not installed from a script that the repository lacks', async () => {
  await expect(inEmptyDirectory(['kubeplan-no-such-program'])).rejects.toBeInstanceOf(Unrendered);
  await expect(inEmptyDirectory(['./gone'])).rejects.toMatchObject({ code: 'invalid-input' });
});

it('gives a plugin the variables that Argo CD does', () => {
  const plugin = {
    env: [{ name: 'FOR', value: '$ARGOCD_APP_NAME on ${KUBE_VERSION}' }],
    parameters: [
      { name: 'a-b', string: 'text' },
      { name: 'list', array: ['x'] },
      { name: 'map', map: { 'image.tag': 'v1' } },
    ],
  };
  const expand = (text) => text.replace(/\$ARGOCD_APP_NAME\b/, 'shop');
  expect(
    pluginEnvironment(plugin, expand, { version: 'v1.34.3+k3s1', apiVersions: ['v1', 'apps/v1'] }),
  ).toMatchObject({
    ARGOCD_APP_NAME: 'shop',
    ARGOCD_ENV_FOR: 'shop on 1.34.3',
    ARGOCD_APP_PARAMETERS: JSON.stringify(plugin.parameters),
    KUBE_API_VERSIONS: 'v1,apps/v1',
    PARAM_A_B: 'text',
    PARAM_LIST_0: 'x',
    PARAM_MAP_IMAGE_TAG: 'v1',
  });
});
