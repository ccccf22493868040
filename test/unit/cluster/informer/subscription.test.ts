import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Subscription } from '../../../../src/cluster/informer/subscription.ts';

it('gives a valid history that ends in the true state, however slowly it is read', async () => {
  const steps = fc.array(
    fc.record({ name: fc.constantFrom('a', 'b'), remove: fc.boolean(), read: fc.boolean() }),
    { maxLength: 30, size: 'max' },
  );
  await fc.assert(
    fc.asyncProperty(steps, fc.boolean(), async (script, coalesce) => {
      const subscription = new Subscription(coalesce, () => undefined);
      const [truth, replica] = [new Map(), new Map()];
      const reading = (async () => {
        for await (const { type, object } of subscription) {
          if (type === 'Sync') return;
          expect(replica.has(object.metadata.name)).toBe(type !== 'Added');
          if (type === 'Deleted') replica.delete(object.metadata.name);
          else replica.set(object.metadata.name, object.version);
        }
      })();
      for (const [version, { name, remove, read }] of script.entries()) {
        const type = !truth.has(name) ? 'Added' : remove ? 'Deleted' : 'Modified';
        if (type === 'Deleted') truth.delete(name);
        else truth.set(name, version);
        subscription.push({ type, object: { metadata: { name }, version } });
        if (read) await Promise.resolve();
      }
      subscription.push({ type: 'Sync' });
      await reading;
      expect(replica).toEqual(truth);
    }),
  );
});
