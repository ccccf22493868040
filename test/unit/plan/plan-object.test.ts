// What the planner makes of each answer that a server can give. test/e2e/rejections.test.ts holds the wording to real servers.
import { describe, expect, it } from 'vitest';
import { cliUtilsRules } from '../../../src/deployers/cli-utils.ts';
import { MUTATION } from '../../../src/model/object.ts';
import { withRules } from '../../../src/plan/rules.ts';
import {
  annotated,
  claim,
  configMap,
  crd,
  crdVersion,
  DEPENDS_ON,
  inNamespace,
  KEEP,
  namespace,
  object,
  pod,
  podSpec,
  secret,
  service,
  serviceAccount,
  withMeta,
} from '../../support/objects.ts';
import { appPackage, listing, manifestsOf } from '../../support/packages.ts';
import { describeAction, planAll, refusal, scriptedCluster } from '../../support/scripted-cluster.ts';

const NATIVE = cliUtilsRules(undefined, {});

async function plan(
  objects,
  { live = [], refuse = undefined, listed = [], rules = NATIVE, options = {} } = {},
) {
  const cluster = scriptedCluster([namespace('shop'), ...live], refuse);
  const given = { manifests: manifestsOf(objects), inventory: listing(listed), rules };
  const { actions } = (await planAll(cluster, [appPackage('app', given, options)])).get('app');
  return { actions, told: actions.map(describeAction), sent: cluster.sent, last: actions.at(-1) };
}
const on = (method, failure) => ({ refuse: (request) => request.method === method && failure });
const DENIED = refusal(403, 'configmaps "c" is forbidden: User "me" cannot patch resource "configmaps"');
const causes = (reason, field, message) => ({ details: { causes: [{ reason, field, message }] } });
const [c, edited] = [configMap('c'), configMap('c', { a: '2' })];

it.each([
  ['new', c, [], 'c Create'],
  ['the same', c, [c], 'c Unchanged'],
  ['edited', edited, [c], 'c Update'],
  ['being deleted', edited, [withMeta(c, { deletionTimestamp: 'now' })], 'c Error terminating'],
  ['exported', withMeta(c, { uid: 'x' }), [], 'c Create +exported-metadata'],
  ['of an unknown kind', object('v1', 'Typo', 'c'), [], 'c Error unknown-kind'],
  ['of an unknown version', { ...c, apiVersion: 'v2' }, [], 'c Error unknown-kind'],
  ['badly named', configMap('a/b'), [], 'a/b Error invalid'],
])('an object that is %s', async (_, manifest, live, expected) =>
  expect((await plan([manifest], { live })).told).toEqual([expected]),
);

it.each([
  [on('PATCH', refusal(422, 'bad')), 'invalid', 'server', undefined],
  [on('PATCH', DENIED), 'forbidden', 'server', true],
  [on('PATCH', refusal(503, 'busy')), 'unavailable', 'none', undefined],
  [on('PATCH', refusal(403, 'exceeded quota: q')), 'quota', 'server', undefined],
  [{ refuse: ({ path }) => path.endsWith('/c') && refusal(403, 'no') }, 'forbidden', 'none', undefined],
  [
    { refuse: ({ path }) => path.endsWith('/c') && refusal(404, 'a gateway') },
    'unavailable',
    'none',
    undefined,
  ],
])('a refusal is an Error: %#', async (script, reason, verified, lacksWriteAccess) => {
  const { last } = await plan([c], script);
  expect([last.type, last.reason, last.verified, last.lacksWriteAccess]).toEqual([
    'Error',
    reason,
    verified,
    lacksWriteAccess,
  ]);
});

it.each([
  [false, false],
  [true, true],
])('with showSecrets %s, a message may quote a Secret: %s', async (showSecrets, quotes) => {
  const script = { ...on('PATCH', refusal(422, 'hunter2 is bad')), options: { showSecrets } };
  expect((await plan([secret('s', { k: 'hunter2' })], script)).last.message.includes('hunter2')).toBe(quotes);
});

it('shows the difference that a conflict hides', async () => {
  const conflict = refusal(
    409,
    'conflict',
    causes('FieldManagerConflict', '.data.a', 'conflict with "them"'),
  );
  const { last } = await plan([edited], {
    live: [c],
    refuse: ({ method, force }) => method === 'PATCH' && !force && conflict,
  });
  expect(last).toMatchObject({
    reason: 'conflict',
    conflicts: [{ path: '.data.a', manager: 'them' }],
    updated: { data: { a: '2' } },
  });
});

it.each([
  [c, edited, false, 'c Error immutable', /^data.a cannot be changed in place.*--allow-replace/],
  [c, edited, true, 'c Update replace', /deleted and created again/],
  [claim('c'), claim('c', { volumeName: 'x' }), true, 'c Error immutable', /never replaced/],
])('an immutable field: %#', async (before, after, allowReplace, expected, message) => {
  const immutable = refusal(422, 'no', causes('FieldValueForbidden', 'data', 'field is immutable'));
  const rules = cliUtilsRules(undefined, { allowReplace });
  const { told, last } = await plan([after], { live: [before], rules, ...on('PATCH', immutable) });
  expect([told, last.message]).toEqual([[expected], expect.stringMatching(message)]);
});

it.each([
  ['all', c, 1],
  ['changed', c, 0],
  ['changed', edited, 1],
])('--verify %s skips a dry-run only on proof', async (verify, manifest, requests) => {
  const fieldsV1 = { 'f:data': { 'f:a': {} } };
  const live = [
    withMeta(c, { managedFields: [{ manager: 'kubectl', operation: 'Apply', apiVersion: 'v1', fieldsV1 }] }),
  ];
  expect((await plan([manifest], { live, options: { verify } })).sent).toHaveLength(requests);
});

it("tells of another's key that stays, and of another applier", async () => {
  const entry = (manager, fields) => ({
    manager,
    operation: 'Apply',
    apiVersion: 'v1',
    fieldsV1: { 'f:data': fields },
  });
  const managedFields = [entry('kubectl', { 'f:a': {} }), entry('them', { 'f:a': {}, 'f:b': {} })];
  const { last } = await plan([c], {
    live: [withMeta(configMap('c', { a: '1', b: '2' }), { managedFields })],
  });
  expect(last.findings.map(({ code, message }) => `${code} ${message}`)).toEqual([
    expect.stringMatching(/^field-stays .*"them" owns it: data.b/),
    expect.stringMatching(/^other-manager .*--field-manager them/),
  ]);
});

describe('what the same change brings', () => {
  const lacking =
    (test, failure) =>
    ({ body }) =>
      body && test(body) && failure;
  const noNamespace = lacking(
    ({ metadata }) => metadata?.namespace === 'new',
    refusal(404, 'namespaces "new" not found', { details: { kind: 'namespaces' } }),
  );
  const asRunner = pod('p', podSpec({}, { serviceAccountName: 'runner' }));
  const noAccount = lacking(
    ({ spec }) => spec?.serviceAccountName === 'runner',
    refusal(403, 'error looking up service account shop/runner: not found'),
  );
  const noClass = lacking(
    ({ spec }) => spec?.priorityClassName,
    refusal(403, 'no PriorityClass with name high was found'),
  );
  const urgent = pod('p', podSpec({}, { priorityClassName: 'high' }));
  const high = object('scheduling.k8s.io/v1', 'PriorityClass', 'high', { value: 9 });
  const quota = (secrets) => object('v1', 'ResourceQuota', 'q', { spec: { hard: { secrets } } });
  const overQuota = lacking(
    ({ kind, metadata }) => kind === 'Secret' && metadata.namespace === 'shop',
    refusal(403, 'exceeded quota: q, requested: secrets=1, used: secrets=1, limited: secrets=1'),
  );
  const onPort = (name, nodePort) => service(name, { type: 'NodePort', ports: [{ port: 80, nodePort }] });
  const portTaken = lacking(
    ({ spec }) => spec?.ports?.[0].nodePort === 30001,
    refusal(422, 'port is already allocated'),
  );

  it.each([
    [
      'a namespace',
      [namespace('new')],
      inNamespace('new', secret('s', { k: 'v' }))[0],
      noNamespace,
      [],
      'missing-namespace',
    ],
    [
      'a namespace and an account',
      [namespace('new'), ...inNamespace('new', serviceAccount('runner'))],
      inNamespace('new', asRunner)[0],
      noNamespace,
      [],
      'missing-namespace',
    ],
    ['an account', [serviceAccount('runner')], asRunner, noAccount, [], 'forbidden'],
    ['a priority class', [high], urgent, noClass, [], 'forbidden'],
    ['a larger quota', [quota('2')], secret('s', {}), overQuota, [quota('1')], 'quota'],
    [
      'a free port',
      [onPort('old', 30002)],
      onPort('s', 30001),
      portTaken,
      [onPort('old', 30001)],
      'collision',
    ],
  ])('%s', async (_, providers, user, refuse, live, reason) => {
    expect((await plan([user], { refuse, live })).last).toMatchObject({ type: 'Error', reason });
    const { last } = await plan([user, ...providers], { refuse, live });
    expect(last).toMatchObject({
      type: 'Create',
      verified: 'stand-in',
      updated: { metadata: user.metadata },
    });
    expect(last.updated.spec ?? {}).toMatchObject(user.spec ?? {});
  });

  it("sends no Secret's value to another namespace", async () => {
    const { sent, last } = await plan(
      [namespace('new'), ...inNamespace('new', secret('s', { k: 'hunter2' }))],
      { refuse: noNamespace },
    );
    const elsewhere = sent.filter(({ path }) => path.includes('/default/')).map(({ body }) => body.data);
    expect([elsewhere, last.updated.data]).toEqual([[{ k: btoa('xxxxxxx') }], { k: btoa('hunter2') }]);
  });

  const sized = (size) => crd('example.com', 'Thing', [crdVersion({ type: 'object', properties: { size } })]);
  const thing = (spec) => object('example.com/v1', 'Thing', 't', { spec });
  const SMALL = sized({ type: 'integer', maximum: 5, default: 3 });

  it.each([
    [thing({}), [], { type: 'Create', verified: 'schema', updated: { spec: { size: 3 } } }],
    [thing({ size: 9 }), [], { type: 'Error', message: expect.stringContaining('spec.size must be <= 5') }],
    [
      thing({ colour: 1 }),
      [],
      { type: 'Error', message: expect.stringContaining('spec.colour is not a known') },
    ],
    [inNamespace('new', thing({}))[0], [], { type: 'Error', reason: 'missing-namespace' }],
    [
      thing({ size: 9 }),
      [sized({ type: 'integer' }), thing({ size: 9 })],
      { type: 'Unchanged', verified: 'schema' },
    ],
    [
      thing({ size: 8 }),
      [sized({ type: 'integer' }), thing({ size: 9 })],
      { type: 'Error', reason: 'invalid' },
    ],
  ])('a schema: %#', async (manifest, live, expected) =>
    expect((await plan([SMALL, manifest], { live })).last).toMatchObject(expected),
  );

  it('a schema that existing objects do not fit', async () => {
    const { last } = await plan([SMALL], {
      live: [sized({ type: 'integer' }), thing({ size: 9, colour: 1 })],
    });
    expect(last.findings.map(({ message }) => message)).toEqual([
      '1 existing object will lose fields: shop/t (spec.colour).',
      '1 existing object will become invalid: shop/t (spec.size must be <= 5).',
    ]);
  });
});

const needing = (name, other) =>
  annotated(configMap(name), { [DEPENDS_ON]: `/namespaces/shop/ConfigMap/${other}` });

it.each([
  ['sets the order', [needing('a', 'b'), configMap('b')], ['b Create', 'a Create']],
  ['names nothing', [needing('a', 'x')], ['a Error invalid']],
  ['is a cycle', [needing('a', 'b'), needing('b', 'a')], ['b Error invalid', 'a Error invalid']],
  ['names a failure', [needing('a', 'b'), needing('b', 'x')], ['b Error invalid', 'a Skip dependency']],
  ['cannot be read', [annotated(c, { [DEPENDS_ON]: 'x' })], ['c Error invalid']],
])('depends-on that %s', async (_, objects, expected) =>
  expect((await plan(objects)).told).toEqual(expected),
);

it.each([
  ['exists', { live: [c], listed: [c] }, ['c Delete']],
  ['is gone', { listed: [c] }, []],
  ['is being deleted', { live: [withMeta(c, { deletionTimestamp: 'now' })], listed: [c] }, []],
  ['is marked to be kept', { live: [annotated(c, KEEP)], listed: [c] }, ['c Skip keep']],
  ['may not be deleted', { live: [c], listed: [c], ...on('DELETE', DENIED) }, ['c Error forbidden']],
  ['cannot be read', { listed: [c], ...on('GET', refusal(500, 'down')) }, ['c Error unavailable']],
  [
    'is of a built-in kind that is not served',
    { listed: [object('batch/v1', 'CronJob', 'c')] },
    ['c Skip unreadable'],
  ],
  [
    'holds one that is kept',
    { live: [annotated(c, KEEP)], listed: [c, namespace('shop')] },
    ['c Skip keep', 'shop Skip in-use'],
  ],
])('a member that has left and %s', async (_, script, expected) =>
  expect((await plan([], script)).told).toEqual(expected),
);

describe('an apply-time mutation', () => {
  const rules = withRules(NATIVE, { traits: { mutates: true } });
  const copying = (kind, name, sourcePath, targetPath = '$.data.a') =>
    annotated(configMap('c', { a: 'at ${x}' }), {
      [MUTATION]: JSON.stringify([{ sourceRef: { kind, name }, sourcePath, targetPath, token: '${x}' }]),
    });
  const source = configMap('source', { b: 'home' });

  it.each([
    [[copying('ConfigMap', 'source', '$.data.b')], [source], { updated: { data: { a: 'at home' } } }],
    [[source, copying('ConfigMap', 'source', '$.data.b')], [], { updated: { data: { a: 'at home' } } }],
    [[source, copying('ConfigMap', 'source', '$.status.b')], [], { verified: 'none', unknown: ['/data/a'] }],
    [
      [copying('Secret', 's', '$.data.k')],
      [{ ...secret('s', undefined), data: { k: 'eA==' } }],
      { hiddenValues: [{ after: ['data', 'a'] }] },
    ],
    [
      [copying('ConfigMap', 'source', '$.data.b')],
      [],
      { message: expect.stringContaining('neither in the package') },
    ],
    [
      [copying('ConfigMap', 'source', '$.data.x')],
      [source],
      { message: expect.stringContaining('Fix the sourcePath') },
    ],
    [
      [copying('ConfigMap', 'source', '$.data.b', '$.x')],
      [source],
      { message: expect.stringContaining('Fix the targetPath') },
    ],
    [[copying('ConfigMap', 'c', '$.data.a')], [], { type: 'Error', reason: 'invalid' }],
    [[annotated(c, { [MUTATION]: 'text' })], [], { message: expect.stringContaining('must be a list') }],
  ])('%#', async (objects, live, expected) =>
    expect((await plan(objects, { live, rules })).last).toMatchObject(expected),
  );
});
