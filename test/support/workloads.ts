// Generated edits of the kinds of field that a strategic patch treats specially.
import fc from 'fast-check';
import { deployment, podSpec, withMeta } from './objects.ts';

const some = (items) => fc.shuffledSubarray(items);
const valued = (names, make) =>
  fc.tuple(some(names), fc.nat(1)).map(([chosen, value]) => chosen.map((name) => make(name, value)));

/** Each is a function from a name to a Deployment. */
export const workloads = fc
  .record({
    env: valued(['A', 'B', 'C'], (name, value) =>
      value ? { name, value: name } : { name, valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
    ),
    ports: valued([80, 81, 82], (containerPort, value) => ({
      containerPort,
      ...(value && { name: `p${containerPort}` }),
    })),
    volumes: valued(['a', 'b'], (name, value) => ({
      name,
      ...(value ? { emptyDir: {} } : { configMap: { name } }),
    })),
    args: some(['x', 'y']),
    finalizers: some(['example.com/a', 'example.com/b']),
    strategy: fc.constantFrom(
      { type: 'Recreate' },
      { type: 'RollingUpdate' },
      { type: 'RollingUpdate', rollingUpdate: { maxSurge: 2 } },
    ),
    replicas: fc.constantFrom(undefined, 3),
  })
  .map(
    ({ volumes, strategy, replicas, finalizers, ...container }) =>
      (name) =>
        JSON.parse(
          JSON.stringify(
            withMeta(deployment(name, podSpec(container, { volumes }), { strategy, replicas }), {
              finalizers,
            }),
          ),
        ),
  );
