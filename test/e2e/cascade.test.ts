// Apply refuses to delete what the plan did not know of.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { checksumOf } from '../../src/report/saved-plan.ts';
import { eventually, INVENTORY, openLab, uniqueName } from '../support/lab.ts';
import {
  claim,
  configMap,
  crd,
  inNamespace,
  job,
  namespace,
  object,
  pod,
  podSpec,
  secret,
  stream,
  withMeta,
} from '../support/objects.ts';
import { CLI } from '../support/process.ts';
import { beforeWriteTo, startProxy } from '../support/proxy.ts';

const KEPT = configMap('kept');
const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }, dependent, controller = false) =>
  withMeta(dependent, { ownerReferences: [{ apiVersion, kind, name, uid, controller }] });

/** Each gives what is deployed, what is planned, and the object that comes after the plan. */
const CASES = {
  'a CRD': (name) => ({
    before: crd(`${name}.example.com`, 'Thing'),
    late: () => object(`${name}.example.com/v1`, 'Thing', 'late'),
  }),
  'a Namespace': (name) => ({
    before: namespace(name),
    late: () => inNamespace(name, secret('late', {}))[0],
  }),
  'an owner': () => ({ before: configMap('owner'), late: (live) => ownedBy(live, claim('late'), true) }),
  'a replaced owner': () => ({
    before: job('owner'),
    after: [job('owner', podSpec({ image: 'two' }))],
    late: (live) => ownedBy(live, secret('late', {})),
  }),
  'a claim': (name) => ({
    before: claim('data'),
    late: ({ metadata }) =>
      object('v1', 'PersistentVolume', `${name}-late`, {
        spec: {
          accessModes: ['ReadWriteOnce'],
          capacity: { storage: '1Gi' },
          csi: { driver: 'example.com', volumeHandle: name },
          persistentVolumeReclaimPolicy: 'Delete',
          claimRef: { namespace: metadata.namespace, name: 'data', uid: metadata.uid },
        },
      }),
  }),
};

async function deployed(kind) {
  const lab = await openLab();
  const { before, after = [], late } = CASES[kind](uniqueName('cascade'));
  await lab.seedInventory([KEPT, before]);
  const live = () => lab.get(`${before.kind}/${before.metadata.name}`);
  const seen = await live();
  return {
    lab,
    seen,
    wanted: [configMap('kept', { a: '2' }), ...after],
    fill: () => lab.seed([late(seen)]),
    expectUntouched: async () => expect((await live()).metadata).toEqual(seen.metadata),
  };
}

const REFUSED = {
  code: 2,
  stderr: expect.stringMatching(/would also delete \w+ \S*late, which the plan did not/),
};

it.each(Object.keys(CASES))('refuses a saved plan once %s would take more with it', async (kind) => {
  const { lab, wanted, fill, expectUntouched } = await deployed(kind);
  await lab.plan(wanted, INVENTORY, '--allow-replace', '--out=plan');
  await fill();
  expect(await lab.kubeplan(['apply', '--plan=plan'])).toMatchObject(REFUSED);
  await expectUntouched();
  expect((await lab.get('configmap/kept')).data).toEqual(KEPT.data);
});

it('refuses a plan that waited at the prompt meanwhile', async () => {
  const { lab, wanted, fill, expectUntouched } = await deployed('a CRD');
  lab.write({ 'app.json': stream(wanted), 'terminal.cjs': 'process.stdin.isTTY = true;' });
  const child = spawn(process.execPath, ['-r', './terminal.cjs', CLI, 'apply', '-f', 'app.json', INVENTORY], {
    cwd: lab.dir,
    env: lab.env,
  });
  let stderr = '';
  child.stderr.on('data', (text) => (stderr += text));
  await eventually(() => stderr).toContain('Type "yes"');
  await fill();
  child.stdin.end('yes\n');
  expect({ code: (await once(child, 'close'))[0], stderr }).toMatchObject(REFUSED);
  await expectUntouched();
});

it('looks again just before the delete', async () => {
  const { lab, wanted, fill, expectUntouched } = await deployed('a Namespace');
  const proxy = await startProxy(lab);
  beforeWriteTo(proxy, '/kept', fill);
  const applied = await lab.apply(wanted, INVENTORY, ...proxy.flags);
  expect([applied.code, applied.actions.at(-1).outcome]).toEqual([3, 'failed']);
  await expectUntouched();
});

it('names the dependents that it knows of, and lets controllers replace their pods', async () => {
  const { lab, seen, wanted, fill } = await deployed('an owner');
  await fill();
  const { notices } = await lab.plan(wanted, INVENTORY, '--out=plan');
  expect(notices).toEqual([{ code: 'dependents', message: expect.stringContaining(`${lab.ns}/late`) }]);
  await lab.seed([ownedBy(seen, pod('next'), true)]);
  expect((await lab.kubeplan(['apply', '--plan=plan'])).code).toBe(0);
});

it('takes a saved plan without a record of its cascades to have shown none', async () => {
  const { lab, wanted, fill } = await deployed('a CRD');
  await lab.plan(wanted, INVENTORY, '--out=plan');
  const saved = JSON.parse(readFileSync(join(lab.dir, 'plan'), 'utf8'));
  const content = { clusterUid: saved.clusterUid, plan: { ...saved.plan, cascade: undefined } };
  lab.write({ plan: JSON.stringify({ ...saved, ...content, sha256: checksumOf(content) }) });
  await fill();
  expect(await lab.kubeplan(['apply', '--plan=plan'])).toMatchObject(REFUSED);
  await lab.kubectl([
    'delete',
    '--raw',
    `/apis/${saved.plan.actions.at(-1).live.spec.group}/v1/namespaces/${lab.ns}/things/late`,
  ]);
  expect((await lab.kubeplan(['apply', '--plan=plan'])).code).toBe(0);
});
