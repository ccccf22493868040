// One real control plane for all end-to-end tests. Each test works in a namespace of its own.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { findBinaries } from '../../src/environments/control-plane/binaries.ts';
import { install, installMissingPrograms, requireProgram } from '../../src/system/install.ts';
import { startControlPlane } from '../../src/environments/control-plane/control-plane.ts';
import { cacheDirectory } from '../../src/system/cache.ts';
import { findProgram, pathOf, runProgram } from '../../src/system/program.ts';

/** The directory with these conda-forge packages' programs, installed once. Empty without conda: tests that need them skip. */
async function installed(name, ...packages) {
  const prefix = join(cacheDirectory(process.env), name);
  const problems = await install({ what: name, prefix, condaPackages: packages }, process.env, console.error);
  if (problems.length > 0) throw new Error(problems.join('\n'));
  return existsSync(prefix) ? join(prefix, 'bin') : '';
}

async function helm(major) {
  const onPath = findProgram('helm', pathOf(process.env));
  const isRight =
    onPath && (await runProgram(onPath, ['version', '--short'])).stdout.toString().startsWith(`v${major}`);
  return isRight ? dirname(onPath) : installed(`helm-${major}`, `kubernetes-helm=${major}`);
}

/** conda-forge has no jsonnet command, so a missing one comes from its makers. Empty if they cannot be reached. */
async function jsonnet() {
  installMissingPrograms({ offline: false, note: console.error });
  return requireProgram('jsonnet').then(dirname, (error) => (console.error(error.message), ''));
}

export default async function setup({ provide }) {
  const binaries = await findBinaries(process.env, console.error);
  const kubectl = findProgram('kubectl', [binaries.directory, ...pathOf(process.env)]);
  if (!kubectl) throw new Error('The tests compare plans with what kubectl does. Put kubectl on PATH.');
  provide('helm', { 3: await helm('3'), 4: await helm('4') });
  provide(
    'gitops',
    await installed('gitops', 'kustomize=5.8', 'flux=2.8.8', 'argocd-cli=3.4.3', 'redis-server'),
  );
  provide('helmfile', await installed('helmfile', 'helmfile=1.5.2'));
  provide('jsonnet', await jsonnet());
  provide('actionlint', await installed('actionlint', 'actionlint=1.7'));
  provide('gitea', await installed('gitea', 'gitea=1.25'));
  const server = (version) => installed(`server-${version}`, `kubernetes-server=${version}`);
  provide('olderServers', { '1.29': await server('1.29'), '1.31': await server('1.31') });
  // Tests run their own webhooks on loopback.
  const plane = await startControlPlane(binaries, { allowEgress: true });
  provide('kubeconfig', plane.kubeconfig);
  provide('binaries', binaries);
  provide('kubectl', kubectl);
  return () => plane.stop();
}
