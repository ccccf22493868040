// One real control plane for all end-to-end tests. Each test works in a namespace of its own.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { installWithConda } from '../../src/sandbox/conda.ts';
import { runProgram } from '../../src/system/program.ts';
import { cacheDirectory, findBinaries, findConda, findProgram, pathOf } from '../../src/sandbox/binaries.ts';
import { startControlPlane } from '../../src/sandbox/control-plane.ts';

/** The directory of a Helm of this major version, installed once if conda is there. Tests that need it skip without. */
async function helm(version) {
  const onPath = findProgram('helm', pathOf(process.env));
  if (
    onPath &&
    (await runProgram(onPath, ['version', '--short'])).stdout.toString().startsWith(`v${version[0]}`)
  )
    return dirname(onPath);
  const [prefix, conda] = [join(cacheDirectory(process.env), `helm-${version}`), findConda(process.env)];
  if (conda && !existsSync(prefix))
    await installWithConda(conda, [`kubernetes-helm=${version}`], prefix, process.env);
  return existsSync(prefix) ? join(prefix, 'bin') : '';
}

export default async function setup({ provide }) {
  const binaries = await findBinaries(process.env, console.error);
  const kubectl = findProgram('kubectl', [binaries.directory, ...pathOf(process.env)]);
  if (!kubectl) throw new Error('The tests compare plans with what kubectl does. Put kubectl on PATH.');
  provide('helm', { 3: await helm('3'), 4: await helm('4') });
  // Tests run their own webhooks on loopback.
  const plane = await startControlPlane(binaries, { allowEgress: true });
  provide('kubeconfig', plane.kubeconfig);
  provide('binaries', binaries);
  provide('kubectl', kubectl);
  return () => plane.stop();
}
