import { expect, it } from 'vitest';
import { openLab } from '../support/lab.ts';
import {
  ANYTHING,
  claim,
  configMap,
  crd,
  crdVersion,
  deployment,
  job,
  object,
  pod,
  podSpec,
  secret,
  service,
} from '../support/objects.ts';
import { repositoryIn, yamlOf } from '../support/repository.ts';

/** `objectsAt` gives the objects of the base for 1, and of the branch for 2. */
async function reviewOf(objectsAt, ...flags) {
  const { commit, review } = await repositoryIn(await openLab(), { 'a.yaml': yamlOf(...objectsAt(1)) });
  await commit({ 'a.yaml': yamlOf(...objectsAt(2)) });
  const plan = await review('-f', 'a.yaml', '--sandbox', ...flags);
  const rows = plan.actions.map(({ name, type, reason, verified, cause, alsoAtBase }) => [
    name,
    type === 'Error' ? `${reason} ${cause}${alsoAtBase ? ' old' : ''}` : `${type} ${verified}`,
  ]);
  return { ...plan, rows: Object.fromEntries(rows) };
}

const inBranch = (revision, ...objects) => (revision === 2 ? objects : []);
const sized = (name, size, storageClassName) =>
  claim(name, { storageClassName, resources: { requests: { storage: `${size}Gi` } } });
const storageClass = (name, allowVolumeExpansion) =>
  object('storage.k8s.io/v1', 'StorageClass', name, {
    provisioner: 'example.com/disk',
    allowVolumeExpansion,
  });

it('fails nothing for want of controllers, classes or Service ranges, and still fails what any cluster would', async () => {
  const run = (name, n, spec = {}) => {
    const made = job(name, podSpec({ image: `x:${n}` }));
    return { ...made, spec: { ...made.spec, ...spec } };
  };
  const elsewhere = { serviceAccountName: 'robot', priorityClassName: 'high', runtimeClassName: 'gvisor' };
  const plan = await reviewOf((n) => [
    storageClass('elastic', true),
    object('v1', 'ResourceQuota', 'quota', { spec: { hard: { configmaps: '1', pods: '9' } } }),
    configMap('counted'),
    storageClass('rigid', false),
    sized('grows', n, 'elastic'),
    sized('shrinks', 3 - n, 'elsewhere'),
    sized('cannot-grow', n, 'rigid'),
    sized('may-grow', n, 'elsewhere'),
    sized('classless', n, undefined),
    run('expires', n, { ttlSecondsAfterFinished: 60 }),
    run('stays', n),
    service('pinned', { clusterIP: '10.43.0.10', selector: { n: `${n}` } }),
    service('low-port', { type: 'NodePort', ports: [{ port: 80, nodePort: 80 }], selector: { n: `${n}` } }),
    pod('old-pod', podSpec({ image: `x:${n}` }, elsewhere)),
    ...inBranch(
      n,
      configMap('one-more'),
      service('dual', { ipFamilyPolicy: 'RequireDualStack' }),
      service('six', { clusterIP: 'fd12::10' }),
      service('taken', { clusterIP: '10.43.0.10' }),
      service('new-port', { type: 'NodePort', ports: [{ port: 80, nodePort: 31000 }] }),
      pod('new-pod', podSpec({}, elsewhere)),
      pod('bad-pod', podSpec({ name: 'No' }, elsewhere)),
    ),
  ]);
  expect(plan.rows).toEqual({
    quota: 'Unchanged server',
    counted: 'Unchanged server',
    'one-more': 'quota change',
    elastic: 'Unchanged server',
    rigid: 'Unchanged server',
    grows: 'Update server',
    shrinks: 'invalid change',
    'cannot-grow': 'forbidden change',
    'may-grow': 'Update none',
    classless: 'Update none',
    expires: 'Create stand-in',
    stays: 'immutable change',
    pinned: 'Update server',
    'low-port': 'Update server',
    'old-pod': 'Update server',
    dual: 'Create server',
    six: 'Create server',
    taken: 'collision change',
    'new-port': 'Create server',
    'new-pod': 'Create server',
    'bad-pod': 'invalid change',
  });
  expect(plan.finding('Pod/new-pod', 'missing-reference')).toContain('ServiceAccount default/robot');
});

it("tells the base's faults from the branch's, also where the branch changes a CRD", async () => {
  const spec = (size) => crdVersion({ type: 'object', properties: { size: { type: 'integer', ...size } } });
  const custom = (kind, name, size) => object('example.com/v1', kind, name, { spec: { size } });
  const needing = (name, image) =>
    deployment(name, podSpec({ image, envFrom: [{ configMapRef: { name: 'elsewhere' } }] }));
  const plan = await reviewOf((n) => [
    service('old', { ports: [{ port: 70000 }] }),
    service('edited', { ports: [{ port: 70000 }], selector: { n: `${n}` } }),
    service('otherwise', n === 1 ? { ports: [{ port: 70000 }] } : { type: 'Nearby' }),
    service('mended', { ports: [{ port: n === 1 ? 70000 : 80 }] }),
    { ...secret('misspelt', {}), strngData: { password: `hunter${n}CANARY` } },
    crd('example.com', 'Widget', [spec(n === 1 ? {} : { maximum: 5 })]),
    custom('Widget', 'outgrown', 9),
    crd('example.com', 'Gear', [spec({ maximum: 5 })]),
    custom('Gear', 'too-big', n * 4),
    custom('Gadget', 'vendored', 9),
    crd('example.com', 'Bolt', [spec({ type: 'whole' })]),
    custom('Bolt', 'of-bad-crd', n),
    object(`example.com/v${n}`, 'Unknown', 'migrated'),
    needing('old-need', `x:${n}`),
    ...(n === 1 ? [claim('dropped', { accessModes: ['Sometimes'] })] : []),
    ...inBranch(n, crd('example.com', 'Gadget', [spec({ maximum: 5 })]), needing('new-need', 'x:1')),
  ]);
  expect(plan.rows).toEqual({
    old: 'invalid drift old',
    edited: 'invalid both old',
    otherwise: 'invalid change',
    mended: 'Update none',
    dropped: 'Delete none',
    misspelt: 'invalid both old',
    'widgets.example.com': 'Update server',
    outgrown: 'Unchanged server',
    'gears.example.com': 'Unchanged local',
    'too-big': 'invalid change',
    'gadgets.example.com': 'Create server',
    vendored: 'Unchanged server',
    'bolts.example.com': 'invalid drift old',
    'of-bad-crd': 'Update none',
    migrated: 'Update none',
    'old-need': 'Update server',
    'new-need': 'Create server',
  });
  for (const name of ['widgets', 'gadgets'])
    expect(plan.finding(`CustomResourceDefinition/${name}.example.com`, 'crd-affects-objects')).toContain(
      'become invalid',
    );
  expect(plan.action('Service/edited').changes).toMatchObject([
    { path: 'spec.selector.n', before: '1', after: '2' },
  ]);
  expect(plan.codes('PersistentVolumeClaim/dropped')).toContain('data-loss');
  expect(plan.stdout).not.toContain('CANARY');
  const isOld = (name) =>
    plan.action(name).findings.find(({ code }) => code === 'missing-reference').alsoAtBase;
  expect([isOld('Deployment/old-need'), isOld('Deployment/new-need')]).toEqual([true, undefined]);
});

it("enforces the base's admission policies, but for what only the real cluster could answer", async () => {
  const about = (name) => ({
    resourceRules: [
      {
        apiGroups: [''],
        apiVersions: ['v1'],
        operations: ['*'],
        resources: ['configmaps'],
        resourceNames: [name],
      },
    ],
  });
  const validating = (name, expression, spec = {}, binding = {}) => [
    object('admissionregistration.k8s.io/v1', 'ValidatingAdmissionPolicy', `${name}-policy`, {
      spec: { matchConstraints: about(name), validations: [{ expression }], ...spec },
    }),
    object('admissionregistration.k8s.io/v1', 'ValidatingAdmissionPolicyBinding', `${name}-binding`, {
      spec: { policyName: `${name}-policy`, validationActions: ['Deny'], ...binding },
    }),
  ];
  const mutation = {
    patchType: 'ApplyConfiguration',
    applyConfiguration: { expression: 'Object{data: {"added": "yes"}}' },
  };
  const plan = await reviewOf(
    (n) => [
      ...validating('denied', 'object.data.a == "1"'),
      ...validating('older', 'false'),
      ...validating('asks-who', 'request.userInfo.username == "deployer"'),
      ...validating(
        'needs-params',
        'true',
        { paramKind: { apiVersion: 'example.com/v1', kind: 'Limit' } },
        { paramRef: { name: 'x', namespace: 'default', parameterNotFoundAction: 'Deny' } },
      ),
      object('admissionregistration.k8s.io/v1beta1', 'MutatingAdmissionPolicy', 'adds', {
        spec: { matchConstraints: about('mutated'), mutations: [mutation], reinvocationPolicy: 'Never' },
      }),
      object('admissionregistration.k8s.io/v1beta1', 'MutatingAdmissionPolicyBinding', 'adds', {
        spec: { policyName: 'adds' },
      }),
      ...['denied', 'older', 'asks-who', 'needs-params', 'mutated'].map((name) =>
        configMap(name, { a: `${n}` }),
      ),
    ],
    '--feature-gates=MutatingAdmissionPolicy=true',
    '--runtime-config=admissionregistration.k8s.io/v1beta1=true',
  );
  expect(plan.rows).toMatchObject({
    denied: 'invalid change',
    older: 'invalid both old',
    'asks-who': 'Update none',
    'needs-params': 'Update none',
    mutated: 'Update server',
  });
  expect(plan.action('ConfigMap/mutated')).toMatchObject({
    changes: [{ path: 'data.a' }],
    updated: { data: { added: 'yes' } },
  });
});

it('patches custom objects client-side, with a CRD from etcd or a stand-in', async () => {
  const plan = await reviewOf(
    (n) => [
      crd('example.com', 'Widget', [crdVersion(ANYTHING)]),
      object('example.com/v1', 'Widget', 'defined', { spec: { n } }),
      object('gateway.networking.k8s.io/v1', 'GatewayClass', 'unknown', { spec: { n } }),
    ],
    '--server-side=false',
  );
  expect(plan.rows).toEqual({
    'widgets.example.com': 'Unchanged local',
    defined: 'Update server',
    unknown: 'Update none',
  });
  expect(plan.action('GatewayClass/unknown')).toMatchObject({ namespace: '', changes: [{ path: 'spec.n' }] });
});
