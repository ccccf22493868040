import { expect, it } from 'vitest';
import { eventually, INVENTORY, openLab } from '../support/lab.ts';
import {
  annotated,
  claim,
  configMap,
  DEPENDS_ON,
  deployment,
  job,
  pod,
  rule,
  withMeta,
} from '../support/objects.ts';

const exists = (lab, what) => eventually(() => lab.get(what)).toBeDefined();

it('ends when the objects become ready, also for an identity that may not watch', async () => {
  const lab = await openLab();
  const user = await lab.user([rule(['pods'], ['get', 'patch', 'create'])]);
  for (const [name, flags] of [
    ['watched', []],
    ['polled', user],
  ]) {
    const applying = lab.apply([pod(name)], '--wait', ...flags);
    await exists(lab, `pod/${name}`);
    await lab.setStatus(`pod/${name}`, { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] });
    expect(await applying).toMatchObject({ code: 0, outcomes: { [`Pod/${name}`]: 'done' } });
  }
});

it('ends at once when a Pod fails', async () => {
  const lab = await openLab();
  const applying = lab.apply([pod('p')], '--wait');
  await exists(lab, 'pod/p');
  await lab.setStatus('pod/p', { phase: 'Failed' });
  expect(await applying).toMatchObject({ code: 3, stderr: expect.stringContaining('the pod has failed') });
});

it('says on a timeout what each object is waiting for', async () => {
  const lab = await openLab();
  await lab.seedInventory([withMeta(configMap('stuck'), { finalizers: ['example.com/hold'] })]);
  const result = await lab.apply(
    [deployment('web'), job('once'), claim('data'), configMap('fine')],
    INVENTORY,
    '--wait',
    '--timeout=1s',
  );
  expect(Object.fromEntries(result.actions.map(({ name, message }) => [name, message]))).toEqual({
    fine: undefined,
    web: 'Applied, but not ready in time: 0 of 1 pod created.',
    once: 'Applied, but not ready in time: it has not completed.',
    data: 'Applied, but not ready in time: it is not bound to a volume.',
    stuck: expect.stringContaining('Nothing is pruned'),
  });
  expect([result.code, await lab.listed()]).toEqual([3, ['data', 'fine', 'once', 'stuck', 'web']]);

  expect(
    (await lab.apply([configMap('fine')], INVENTORY, '--wait', '--timeout=1s')).action('ConfigMap/stuck')
      .message,
  ).toBe('Deleted, but not gone in time: its deletion waits for the finalizer example.com/hold.');
});

it('without --wait, waits only for what depends-on names', async () => {
  const lab = await openLab();
  const applying = lab.apply([
    claim('data'),
    deployment('web'),
    annotated(configMap('later'), { [DEPENDS_ON]: `/namespaces/${lab.ns}/PersistentVolumeClaim/data` }),
  ]);
  await exists(lab, 'pvc/data');
  expect(await lab.names('configmaps')).toEqual([]);
  await lab.setStatus('pvc/data', { phase: 'Bound' });
  expect([(await applying).code, await lab.names('configmaps')]).toEqual([0, ['later']]);
});
