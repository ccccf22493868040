import { expect, it } from 'vitest';
import { resolvePod } from '../../src/objects/references/pod.ts';
import { INVENTORY, openLab } from '../support/lab.ts';
import { annotated, claim, crd, object, pod, podSpec, rule, withMeta, workload } from '../support/objects.ts';

const GROUP = 'listeners.stackable.tech';
const CRDS = [
  crd(GROUP, 'Listener'),
  crd(GROUP, 'ListenerClass', undefined, 'Cluster', 'listenerclasses'),
  crd(GROUP, 'PodListeners', undefined, 'Namespaced', 'podlisteners'),
  crd('secrets.stackable.tech', 'SecretClass', undefined, 'Cluster', 'secretclasses'),
];
const stackable = (kind, name, spec) => object(`${GROUP}/v1`, kind, name, { spec });
const BY_CLASS = `${GROUP}/listener-class`;
const BY_NAME = `${GROUP}/listener-name`;

const ephemeral = (name, storageClassName, annotations) => ({
  name,
  ephemeral: {
    volumeClaimTemplate: { metadata: { annotations }, spec: claim('', { storageClassName }).spec },
  },
});
const tls = (scope, secretClass = 'tls') =>
  ephemeral('tls', 'secrets.stackable.tech', {
    'secrets.stackable.tech/class': secretClass,
    'secrets.stackable.tech/scope': scope,
  });
const listenerClaim = (name, annotations) => annotated(claim(name, { storageClassName: GROUP }), annotations);
const mounting = (claimName) => ({ name: 'net', persistentVolumeClaim: { claimName } });

async function stackableLab() {
  const lab = await openLab();
  await lab.seed([
    ...CRDS,
    object('secrets.stackable.tech/v1', 'SecretClass', 'tls'),
    stackable('ListenerClass', lab.ns, { serviceType: 'NodePort' }),
    object('v1', 'Node', lab.ns),
  ]);
  const addresses = (ExternalIP) =>
    Object.entries({ InternalIP: '192.0.2.1', ExternalIP, Hostname: 'host' }).map(([type, address]) => ({
      type,
      address,
    }));
  const setNode = (external) => lab.setStatus(`node/${lab.ns}`, { addresses: addresses(external) });
  await setNode('198.51.100.1');
  const inspect = async (what, ...args) => {
    const { code, stdout } = await lab.kubeplan(['inspect', what, '-o', 'json', ...args]);
    return { code, pods: JSON.parse(stdout).pods };
  };
  const publish = async (name, net) =>
    lab.seed([
      stackable('PodListeners', `pod-${(await lab.get(`pod/${name}`)).metadata.uid}`, { listeners: { net } }),
    ]);
  return { lab, inspect, publish, setNode };
}

it("resolves a workload's pods down to their listener addresses", async () => {
  const { lab, inspect, publish } = await stackableLab();
  const volumes = [
    tls('node,pod,service=api,listener-volume=net'),
    ephemeral('net', GROUP, { [BY_CLASS]: lab.ns }),
  ];
  const member = withMeta(pod('db-0', podSpec({}, { volumes, nodeName: lab.ns, subdomain: 'db' })), {
    labels: { app: 'db' },
  });
  await lab.seed([
    workload('StatefulSet', 'db'),
    member,
    claim('db-0-tls'),
    listenerClaim('db-0-net', { [BY_CLASS]: lab.ns }),
  ]);
  await lab.setStatus('pod/db-0', { podIP: '192.0.2.7', podIPs: [{ ip: '192.0.2.7' }] });
  const address = { address: 'db.example.com', addressType: 'Hostname', ports: { sql: 31000 } };
  await publish('db-0', { scope: 'Node', ingressAddresses: [address] });

  const dnsNames = [`db.${lab.ns}.svc.corp`, `db-0.db.${lab.ns}.svc.corp`];
  expect(await inspect('sts/db', '--cluster-domain=corp')).toMatchObject({
    code: 0,
    pods: [
      {
        name: 'db-0',
        ips: ['192.0.2.7'],
        headlessService: 'db',
        dnsNames,
        tiedToNode: true,
        errors: [],
        node: { name: lab.ns, internalAddresses: ['192.0.2.1'], externalAddresses: ['198.51.100.1'] },
        volumes: [
          {
            claim: 'db-0-tls',
            secret: {
              addresses: [
                lab.ns,
                '192.0.2.1',
                '198.51.100.1',
                ...dnsNames,
                '192.0.2.7',
                `api.${lab.ns}.svc.corp`,
                'db.example.com',
              ],
            },
          },
          {
            claim: 'db-0-net',
            listener: { name: 'db-0-net', class: lab.ns, serviceType: 'NodePort', addresses: [address] },
          },
          {},
        ],
      },
    ],
  });
  expect((await lab.kubeplan(['inspect', 'pod/db-0'])).stdout).toContain(
    `├─ volume net\n│  ├─ claim: db-0-net\n│  ├─ listener: db-0-net\n│  ├─ listener class: ${lab.ns} (NodePort)\n│  └─ addresses: db.example.com sql:31000\n`,
  );
});

it('gives each broken link its own error, with the object and the volume', async () => {
  const { lab, inspect, publish, setNode } = await stackableLab();
  const scoped = tls('listener-volume=net');
  await lab.seed([
    listenerClaim('bare', {}),
    listenerClaim('no-listener', { [BY_NAME]: 'gone' }),
    listenerClaim('classless', { [BY_NAME]: 'classless' }),
    listenerClaim('no-class', { [BY_CLASS]: 'gone' }),
    listenerClaim('good', { [BY_CLASS]: lab.ns }),
    stackable('Listener', 'classless', {}),
  ]);
  const cases = [
    ['InvalidScope', 'Pod', 'tls', [tls('node, pod')]],
    ['GetSecretClass', 'SecretClass', 'tls', [tls('pod', 'gone')]],
    ['GetClaim', 'PersistentVolumeClaim', 'net', [mounting('gone')]],
    ['GetListenerVolume', 'Pod', 'net', [scoped]],
    ['GetListenerPvc', 'PersistentVolumeClaim', 'net', [scoped, mounting('gone')]],
    ['UnresolvableListenerPvc', 'PersistentVolumeClaim', 'net', [scoped, mounting('bare')]],
    ['GetListener', 'Listener', 'net', [scoped, mounting('no-listener')]],
    ['ListenerHasNoClass', 'Listener', 'net', [scoped, mounting('classless')]],
    ['GetListenerClass', 'ListenerClass', 'net', [scoped, mounting('no-class')]],
    ['GetNode', 'Node', undefined, [], 'gone'],
    ['GetPodListeners', 'PodListeners', 'net', [scoped, mounting('good')], lab.ns],
    ['NoPodListenerAddresses', 'PodListeners', 'net', [scoped, mounting('good')], lab.ns],
    ['IllegalAddress', 'Node', undefined, [], lab.ns],
  ];
  await lab.seed(
    cases.map(([code, , , volumes, nodeName]) => pod(code.toLowerCase(), podSpec({}, { volumes, nodeName }))),
  );
  await publish('nopodlisteneraddresses', { scope: 'Node', ingressAddresses: null });
  for (const [code, kind, volume] of cases) {
    if (code === 'IllegalAddress') await setNode('not-an-ip');
    const { code: exit, pods } = await inspect(`pod/${code.toLowerCase()}`);
    expect([
      exit,
      pods[0].errors
        .filter(({ state }) => state === 'broken')
        .map((error) => [error.code, error.object.kind, error.volume]),
    ]).toEqual([3, [[code, kind, volume]]]);
  }
});

it('knows the first half of an unscheduled pod, and calls what it may not read unknown', async () => {
  const { lab, inspect } = await stackableLab();
  await lab.seed([
    pod(
      'p',
      podSpec({}, { volumes: [tls('listener-volume=net'), ephemeral('net', GROUP, { [BY_CLASS]: lab.ns })] }),
    ),
  ]);
  const { code, pods } = await inspect('pod/p');
  expect([code, pods[0].tiedToNode, pods[0].errors.map(({ code, state }) => `${code} ${state}`)]).toEqual([
    0,
    true,
    ['GetClaim pending', 'GetListenerPvc pending', 'NoNode pending'],
  ]);
  const limited = await inspect('pod/p', ...(await lab.user([rule(['pods'], ['get'])])));
  expect([limited.code, limited.pods[0].tiedToNode]).toEqual([0, null]);
});

it('has an error for a pod without a uid, which no server gives', async () => {
  const lookup = { get: async () => ({ state: 'absent' }) };
  const unsaved = pod(
    'p',
    podSpec(
      {},
      { nodeName: 'n', volumes: [tls('listener-volume=net'), ephemeral('net', GROUP, { [BY_CLASS]: 'c' })] },
    ),
  );
  expect((await resolvePod(unsaved, lookup, 'cluster.local')).errors.map(({ code }) => code)).toContain(
    'NoPodUid',
  );
});

it('follows the chain in a plan: a pruned ListenerClass is still referenced, and a missing one is missed', async () => {
  const { lab } = await stackableLab();
  const through = (name, annotations) =>
    workload('StatefulSet', name, podSpec(), { volumeClaimTemplates: [listenerClaim('net', annotations)] });
  const listener = stackable('Listener', 'front', { className: lab.ns });
  await lab.seedInventory([stackable('ListenerClass', lab.ns, { serviceType: 'NodePort' }), listener]);
  await lab.seed([through('db', { [BY_NAME]: 'front' })]);
  const plan = await lab.plan([listener, through('new', { [BY_CLASS]: 'gone' })], INVENTORY);
  expect(plan.finding(`ListenerClass/${lab.ns}`, 'still-referenced')).toContain(`StatefulSet ${lab.ns}/db`);
  expect(plan.finding('StatefulSet/new', 'missing-reference')).toBe(
    'ListenerClass gone, which volume "net" needs, does not exist.',
  );
});
