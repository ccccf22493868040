// Loads fixtures/demo/before into a throwaway control plane, and plans fixtures/demo/after against it.
import { spawnSync } from 'node:child_process';
import { connect } from '../src/cli/connect.ts';
import { Writer } from '../src/cluster/changes.ts';
import { required } from '../src/cluster/failure.ts';
import { encodeKey } from '../src/inventory/keys.ts';
import { annotationRules, ID_LABEL } from '../src/inventory/ownership.ts';
import { loadFiles } from '../src/manifests/load.ts';
import { messageOf } from '../src/model/errors.ts';
import { idOf } from '../src/model/identity.ts';
import { CONFIG_MAP } from '../src/model/kinds.ts';
import { findBinaries } from '../src/sandbox/binaries.ts';
import { startControlPlane } from '../src/sandbox/control-plane.ts';

const INVENTORY = ['--inventory', 'shop/inventory'];
const PLAN_HAS_ERROR = 3;

async function load(kubeconfig: string): Promise<void> {
  const { cluster, transport } = await connect({ kubeconfig });
  const objects = (
    await loadFiles(['fixtures/demo/before/shop.yaml', 'fixtures/demo/before/extras.yaml'], false)
  ).manifests.map(({ object }) => object);
  const data = Object.fromEntries(objects.map((object) => [encodeKey(idOf(object)), '']));
  const inventory = {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'inventory', namespace: 'shop', labels: { [ID_LABEL]: 'shop' } },
    data,
  };
  for (const object of [...objects.map(annotationRules('shop').mark), inventory]) {
    const resource = cluster.mapper.preferred(idOf(object)) ?? CONFIG_MAP;
    required(
      await new Writer(transport).apply(resource, object, { manager: 'kubectl', force: false }),
      'load the demo',
    );
  }
  transport.close();
}

async function demo(): Promise<void> {
  const binaries = await findBinaries(process.env, console.error);
  console.error('Starting a throwaway control plane on loopback…');
  const plane = await startControlPlane(binaries);
  try {
    await load(plane.kubeconfig);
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
