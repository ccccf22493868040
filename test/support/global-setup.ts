// One real control plane for all end-to-end tests. Each test works in a namespace of its own.
import { findBinaries, findProgram, pathOf } from '../../src/sandbox/binaries.ts';
import { startControlPlane } from '../../src/sandbox/control-plane.ts';

export default async function setup({ provide }) {
  const binaries = await findBinaries(process.env, console.error);
  const kubectl = findProgram('kubectl', [binaries.directory, ...pathOf(process.env)]);
  if (!kubectl) throw new Error('The tests compare plans with what kubectl does. Put kubectl on PATH.');
  // Tests run their own webhooks on loopback.
  const plane = await startControlPlane(binaries, { allowEgress: true });
  provide('kubeconfig', plane.kubeconfig);
  provide('binaries', binaries);
  provide('kubectl', kubectl);
  return () => plane.stop();
}
