import fc from 'fast-check';
import { expect, it } from 'vitest';
import { keyOf } from '../../../src/model/identity.ts';
import { order } from '../../../src/plan/order.ts';

const KINDS = [
  ['', 'Namespace'],
  ['', 'ConfigMap'],
  ['apps', 'Deployment'],
  ['example.com', 'Widget'],
];
const id = (index, kind = 1) => ({
  group: KINDS[kind][0],
  kind: KINDS[kind][1],
  namespace: '',
  name: `n${index}`,
});

const graphs = fc
  .array(fc.tuple(fc.nat(3), fc.array(fc.nat(), { maxLength: 3 })), { maxLength: 25 })
  .map((specs) => {
    const ids = specs.map(([kind], index) => id(index, kind));
    return specs.map(([, picks], index) => ({
      id: ids[index],
      needs: index === 0 ? [] : picks.map((pick) => keyOf(ids[pick % index])),
    }));
  });

it('puts every need in an earlier stage, whatever the order of the input', () => {
  fc.assert(
    fc.property(graphs, (nodes) => {
      const { ordered, cycles } = order(nodes);
      const stages = new Map(ordered.map(({ node, stage }) => [keyOf(node.id), stage]));
      expect([cycles, ordered.length]).toEqual([[], nodes.length]);
      for (const { node, stage } of ordered)
        for (const need of node.needs) expect(stages.get(need)).toBeLessThan(stage);
      expect(order(nodes.toReversed()).ordered).toEqual(ordered);
    }),
  );
});

it('orders by kind when nothing else decides', () => {
  expect(
    order([3, 1, 2, 0].map((kind) => ({ id: id(0, kind), needs: [] }))).ordered.map(
      ({ node }) => node.id.kind,
    ),
  ).toEqual(KINDS.map(([, kind]) => kind));
});

it('reports the members of a cycle, and not what merely leads to it', () => {
  const nodes = [1, 2, 1].map((next, index) => ({ id: id(index), needs: [keyOf(id(next))] }));
  expect(order(nodes).cycles).toEqual([[nodes[1], nodes[2]]]);
});

it('takes a chain of 20,000', () => {
  const nodes = Array.from({ length: 20_000 }, (_, index) => ({
    id: id(index),
    needs: [keyOf(id(index + 1))],
  }));
  expect(order(nodes).ordered[0].node).toBe(nodes.at(-1));
});
