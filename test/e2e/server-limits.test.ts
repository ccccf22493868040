// What a single dry-run does not show about the API server. Each plan is held to the real apply.
import { expect, it } from 'vitest';
import { setAt } from '../../src/model/json.ts';
import { openLab, ownPlane } from '../support/lab.ts';
import { crd, crdVersion, deployment, object, podSpec } from '../support/objects.ts';

const fields = (...names) => ({
  type: 'object',
  properties: Object.fromEntries(names.map((name) => [name, { type: 'integer' }])),
});

it.each([
  ['lacks its field', [crdVersion(fields('old'), 'v1beta1'), crdVersion(fields('old', 'new'))]],
  ['is dropped', [crdVersion(fields('old', 'new'))]],
])('refuses an object whose managedFields name a version that %s', async (_, versions) => {
  const lab = await openLab();
  const group = `${lab.ns}.example.com`;
  await lab.seed([
    crd(group, 'Gate', [crdVersion(fields('old'), 'v1beta1'), crdVersion(fields('old'))]),
    object(`${group}/v1beta1`, 'Gate', 'g', { spec: { old: 1 } }),
  ]);
  const after = [crd(group, 'Gate', versions), object(`${group}/v1`, 'Gate', 'g', { spec: { new: 1 } })];
  expect((await lab.plan(after)).action('Gate/g')).toMatchObject({
    type: 'Error',
    message: expect.stringContaining('v1beta1'),
  });
  await expect(lab.seed(after)).rejects.toThrow(/convert|prune/);
});

it('sees a name that another CRD has, status as content, and a size past the limit', async () => {
  const lab = await openLab();
  const group = `${lab.ns}.example.com`;
  const short = (kind) => setAt(crd(group, kind), ['spec', 'names', 'shortNames'], ['w']);
  const widget = (name, rest) => object(`${group}/v1`, 'Widget', name, rest);
  await lab.seed([short('Widget'), widget('w', { status: { phase: 'a' } })]);
  const [restated, large] = [
    widget('w', { status: { phase: 'b' } }),
    widget('large', { spec: { text: 'x'.repeat(1_700_000) } }),
  ];
  const planned = await lab.plan([short('Wheel'), object(`${group}/v1`, 'Wheel', 'x'), restated, large]);
  expect(planned.types['Wheel/x']).toBe('Error unknown-kind');
  expect(planned.action('Widget/w').changes).toEqual([{ path: 'status.phase', before: 'a', after: 'b' }]);
  expect(planned.codes('Widget/large')).toEqual(['too-large']);
  await expect(lab.seed([large])).rejects.toThrow('too large');
});

it('refuses the second of two new CRDs that want one name, as the server then does', async () => {
  const lab = await openLab();
  const group = `${lab.ns}.example.com`;
  const both = ['Axle', 'Brake'].map((kind) =>
    setAt(crd(group, kind), ['spec', 'names', 'singular'], 'part'),
  );
  expect(Object.values((await lab.plan(both)).types)).toEqual(['Create', 'Error collision']);
  await lab.seed(both.slice(0, 1));
  await lab.kubectl(['create', '-f', '-'], both.slice(1));
  await lab.kubectl(['wait', '--for=condition=NamesAccepted=False', `crd/brakes.${group}`]);
});

it('allows one default PriorityClass, also while the default moves', async () => {
  const lab = await openLab((await ownPlane()).kubeconfig);
  const priority = (name, globalDefault) =>
    object('scheduling.k8s.io/v1', 'PriorityClass', name, { value: 1, globalDefault });
  expect((await lab.plan([priority('a', true), priority('b', true)])).types).toEqual({
    'PriorityClass/a': 'Create',
    'PriorityClass/b': 'Error collision',
  });
  await lab.seed([priority('z', true)]);
  const moved = [priority('a', true), priority('z', false)];
  await lab.expectDoneBy(await lab.plan(moved), () => lab.apply(moved));
});

it('tells a removed field that the server keeps from one that is only a default', async () => {
  const lab = await openLab();
  await lab.seed([
    deployment('kept', podSpec({}, { serviceAccountName: 'default' })),
    deployment('default', podSpec({}, { dnsPolicy: 'ClusterFirst' })),
  ]);
  const planned = await lab.plan([deployment('kept'), deployment('default')]);
  expect(planned.finding('Deployment/kept', 'field-stays')).toContain('serviceAccountName');
  expect(planned.codes('Deployment/default')).toEqual([]);
});
