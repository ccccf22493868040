import { expect, it } from 'vitest';
import { INVENTORY, openLab } from '../support/lab.ts';
import { secret, stream } from '../support/objects.ts';
import { beforeWriteTo, isRealWrite, startProxy } from '../support/proxy.ts';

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
  expect((await lab.apply(after, INVENTORY)).code).toBe(0);
  expect(await expectTracked(lab)).toEqual([namesOf(after), namesOf(after)]);
});

it('keeps an entry that another apply has listed and not yet created', async () => {
  const lab = await openLab();
  const proxy = await startProxy(lab);
  let meanwhile;
  beforeWriteTo(proxy, '/slow', async () => {
    await lab.apply([secret('fast', {})], INVENTORY);
    meanwhile = await lab.listed();
  });
  expect((await lab.apply([secret('slow', {})], INVENTORY, ...proxy.flags)).code).toBe(0);
  expect([meanwhile, await lab.listed()]).toEqual([
    ['fast', 'slow'],
    ['fast', 'slow'],
  ]);
});

it('keeps an entry whose object another apply made after our plan found it gone', async () => {
  const lab = await openLab();
  await lab.apply([secret('back', {})], INVENTORY);
  await lab.kubectl(['delete', 'secret/back']);
  const proxy = await startProxy(lab);
  beforeWriteTo(proxy, '/mine', () => lab.apply([secret('back', {})], INVENTORY));
  await lab.apply([secret('mine', {})], INVENTORY, ...proxy.flags);
  expect(await expectTracked(lab)).toEqual([
    ['back', 'mine'],
    ['back', 'mine'],
  ]);
});

it('loses no object when applies race', async () => {
  const lab = await openLab();
  for (const round of [0, 1, 2, 3]) {
    const results = await Promise.all(
      ['a', 'b', 'c'].map((prefix) => lab.apply(packageOf(`${prefix}${round}-`), INVENTORY)),
    );
    expect(results.map(({ code }) => code)).not.toContain(2);
    await expectTracked(lab);
  }
  await lab.apply(packageOf('z'), INVENTORY);
  expect(await expectTracked(lab)).toEqual([namesOf(packageOf('z')), namesOf(packageOf('z'))]);
});
