import { EventEmitter, once } from 'node:events';
import { expect, it } from 'vitest';
import { INVENTORY, openLab, ownPlane } from '../support/lab.ts';
import { ANYTHING, crd, crdVersion, secret, stream } from '../support/objects.ts';
import { beforeWriteTo, isRealWrite, startProxy } from '../support/proxy.ts';

const LOCK = 'kubeplan.dev/lock';
const packageOf = (prefix) => [0, 1, 2].map((index) => secret(`${prefix}${index}`, {}));
const namesOf = (objects) => objects.map(({ metadata }) => metadata.name);

async function expectTracked(lab) {
  const [existing, listed] = await Promise.all([lab.names('secrets'), lab.listed()]);
  expect(listed).toEqual(expect.arrayContaining(existing));
  return [existing, listed];
}

// A swap makes eight writes: the inventory, three creates, three deletes, the inventory.
const POINTS = [1, 2, 3, 4, 5, 6, 7, 8].flatMap((write) => [
  [write, 'before'],
  [write, 'after'],
]);

it.each(POINTS)('loses no object when killed at write %i, %s it lands', async (point, when) => {
  const lab = await openLab();
  const [before, after] = [packageOf('a'), packageOf('b')];
  await lab.apply(before, INVENTORY);
  const proxy = await startProxy(lab);
  const { child, done } = lab.start(['apply', '--yes', '-f', '-', INVENTORY, ...proxy.flags], {
    input: stream(after),
  });
  let writes = 0;
  proxy.fault = async (exchange) => {
    if (!isRealWrite(exchange) || ++writes !== point) return false;
    if (when === 'after') (await exchange.upstream()).resume();
    return child.kill('SIGKILL');
  };
  expect((await done).signal).toBe('SIGKILL');
  await expectTracked(lab);
  // The wait for a killed run's lock is tested once, below.
  await lab.kubectl(['annotate', '--overwrite', 'configmap/inventory', `${LOCK}={"durationSeconds":0}`]);
  expect((await lab.apply(after, INVENTORY)).code).toBe(0);
  expect(await expectTracked(lab)).toEqual([namesOf(after), namesOf(after)]);
});

/** Starts an apply, and holds its write to `path` until `release` is called. */
async function heldApply(lab, objects, path, inventory = INVENTORY) {
  const proxy = await startProxy(lab);
  const gate = new EventEmitter();
  beforeWriteTo(proxy, path, () => (gate.emit('reached'), once(gate, 'released')));
  const run = lab.start(['apply', '--yes', '-f', '-', inventory, ...proxy.flags], { input: stream(objects) });
  await once(gate, 'reached');
  return { ...run, release: () => gate.emit('released') };
}

const whenWaiting = ({ child }) =>
  new Promise((resolve) =>
    child.stderr.on('data', (text) => String(text).includes('waiting for another apply') && resolve(0)),
  );

it.each([
  ['an apply', ['apply', '-f', '-'], ['second']],
  ['a destroy', ['destroy'], []],
])('has %s wait for the apply that is creating the inventory, and plan again', async (_, command, left) => {
  const lab = await openLab();
  const first = await heldApply(lab, [secret('first', {})], '/first');
  const second = lab.start([...command, '--yes', INVENTORY], { input: stream([secret('second', {})]) });
  await whenWaiting(second);
  expect(await lab.names('secrets')).toEqual([]);
  first.release();
  expect([(await first.done).code, (await second.done).code]).toEqual([0, 0]);
  expect(await expectTracked(lab)).toEqual([left, left]);
});

it('locks a ResourceGroup too', async () => {
  const lab = await openLab((await ownPlane()).kubeconfig);
  const group = '--inventory=resourcegroup:group';
  await lab.seed([crd('kpt.dev', 'ResourceGroup', [crdVersion(ANYTHING, 'v1alpha1', { storage: true })])]);
  const first = await heldApply(lab, [secret('first', {})], '/first', group);
  const second = lab.start(['apply', '-f', '-', '--yes', group], { input: stream([secret('second', {})]) });
  await whenWaiting(second);
  first.release();
  expect([(await first.done).code, (await second.done).code]).toEqual([0, 0]);
  expect([await lab.names('secrets'), (await lab.get('resourcegroup/group')).metadata.annotations]).toEqual([
    ['second'],
    undefined,
  ]);
});

it('refuses a saved plan that another apply has overtaken, and gives up at --timeout', async () => {
  const lab = await openLab();
  const [x, y] = [secret('x', {}), secret('y', {})];
  await lab.apply([x, y], INVENTORY);
  await lab.plan([y], INVENTORY, '--out=plan');
  const first = await heldApply(lab, [x], '/y');
  expect(await lab.kubeplan(['apply', '--plan=plan', '--timeout=300ms'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('another apply is still using the inventory'),
  });
  const second = lab.start(['apply', '--plan=plan']);
  await whenWaiting(second);
  first.release();
  expect(await second.done).toMatchObject({ code: 2, stderr: expect.stringContaining('stale') });
  expect(await expectTracked(lab)).toEqual([['x'], ['x']]);
});

it('takes the lock from an apply that has stalled, which then writes nothing more', async () => {
  const lab = await openLab();
  const [x, y, z] = [secret('x', {}), secret('y', {}), secret('z', {})];
  await lab.apply([x, y], INVENTORY);
  const first = await heldApply(lab, [x, z], '/z');
  first.child.kill('SIGSTOP');
  first.release();
  const second = await lab.apply([y], INVENTORY).finally(() => first.child.kill('SIGCONT'));
  expect([second.code, (await first.done).code]).toEqual([0, 3]);
  expect((await expectTracked(lab))[0]).toEqual(['y']);
});

it('loses no object when applies race', async () => {
  const lab = await openLab();
  for (const round of [0, 1]) {
    const results = await Promise.all(
      ['a', 'b', 'c'].map((prefix) => lab.apply(packageOf(`${prefix}${round}-`), INVENTORY)),
    );
    expect(results.map(({ code }) => code)).toEqual([0, 0, 0]);
    const [existing, listed] = await expectTracked(lab);
    expect([existing, listed]).toEqual([namesOf(packageOf(existing[0].slice(0, -1))), existing]);
  }
  await lab.apply(packageOf('z'), INVENTORY);
  expect(await expectTracked(lab)).toEqual([namesOf(packageOf('z')), namesOf(packageOf('z'))]);
});
