// Repositories of Argo CD Applications, each with a branch, for properties that must hold of any.
import fc from 'fast-check';
import { claim, configMap, object } from './objects.ts';
import { yamlOf } from './repository.ts';
import { application } from './run.ts';

const DIRECTORIES = ['a', 'b', 'a/inner', 'shared'];

const widget = (size) => object('example.com/v1', 'Widget', 'w', { spec: { size } });
const manifest = (name) =>
  fc.oneof(
    fc.constantFrom('1', '2', 7).map((a) => configMap(name, { a })),
    fc.constantFrom('1Gi', '2Gi').map((storage) => claim(name, { resources: { requests: { storage } } })),
    fc.constant({ ...widget(1), metadata: { name } }),
  );
const app = (name) =>
  fc
    .record({
      path: fc.constantFrom(...DIRECTORIES),
      recurse: fc.boolean(),
      exclude: fc.constantFrom(undefined, 'y.yaml'),
      namespace: fc.constantFrom(name, `${name}-2`),
    })
    .map(({ path, namespace, ...directory }) =>
      application(
        name,
        { path, directory: JSON.parse(JSON.stringify(directory)) },
        { destination: { name: 'in-cluster', namespace } },
      ),
    );

const CONTENTS = {
  'apps.yaml': fc
    .tuple(app('one'), fc.option(app('two'), { nil: undefined }))
    .map((apps) => yamlOf(...apps.filter(Boolean))),
  'b/child.yaml': app('child').map((child) => yamlOf(child)),
  'README.md': fc.constantFrom('one', 'two'),
  ...Object.fromEntries(
    DIRECTORIES.flatMap((directory) =>
      ['x', 'y'].map((name) => [
        `${directory}/${name}.yaml`,
        manifest(`${directory.replace('/', '-')}-${name}`).map((each) => yamlOf(each)),
      ]),
    ),
  ),
};
const KEPT = ['apps.yaml', ...DIRECTORIES.map((directory) => `${directory}/x.yaml`)];

const edit = fc
  .constantFrom(...Object.keys(CONTENTS))
  .chain((path) =>
    fc.tuple(
      fc.constant(path),
      KEPT.includes(path) ? CONTENTS[path] : fc.option(CONTENTS[path], { nil: undefined, freq: 3 }),
    ),
  );

/** `files` are the base's, and `changes` the branch's, where undefined removes a file. */
export const branchedRepository = fc
  .record({
    files: fc.record(CONTENTS, { requiredKeys: KEPT }),
    edits: fc.array(edit, { minLength: 1, maxLength: 3 }),
  })
  .map(({ files, edits }) => ({
    files: { ...files },
    changes: Object.fromEntries(edits.filter(([path, content]) => content !== undefined || path in files)),
  }));
