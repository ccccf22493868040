// Loads fixtures/demo/before into a throwaway control plane, and plans fixtures/demo/after against it.
import { spawnSync } from 'node:child_process';
import { messageOf } from '../src/model/errors.ts';
import { findBinaries } from '../src/environments/control-plane/binaries.ts';
import { startControlPlane } from '../src/environments/control-plane/control-plane.ts';

process.env.KUBEPLAN_SCHEMAS = 'none';

const INVENTORY = ['--inventory', 'shop/inventory'];
const PLAN_HAS_ERROR = 3;

function load(kubeconfig: string): void {
  const args = ['apply', '--yes', '-f', 'fixtures/demo/before', ...INVENTORY, '--kubeconfig', kubeconfig];
  const { status, stderr } = spawnSync(process.execPath, ['bin/kubeplan.js', ...args], { encoding: 'utf8' });
  if (status !== 0) throw new Error(`the package could not be loaded: ${stderr}`);
}

async function demo(): Promise<void> {
  const binaries = await findBinaries(process.env, console.error);
  console.error('Starting a throwaway control plane on loopback…');
  const plane = await startControlPlane(binaries);
  try {
    load(plane.kubeconfig);
    const args = ['plan', '-f', 'fixtures/demo/after', ...INVENTORY, '--show-unchanged'];
    console.error(`\n$ kubeplan ${args.join(' ')}\n`);
    const { status } = spawnSync(
      process.execPath,
      ['bin/kubeplan.js', ...args, '--kubeconfig', plane.kubeconfig],
      { stdio: 'inherit' },
    );
    if (status !== PLAN_HAS_ERROR) throw new Error(`the plan exited ${status}`);
    console.error('\nThe error is part of the demo. It makes this plan exit 3.');
  } finally {
    await plane.stop();
  }
}

await demo().catch((error: unknown) => {
  console.error(`demo: ${messageOf(error)}`);
  process.exitCode = 1;
});
