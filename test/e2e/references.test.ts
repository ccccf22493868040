import { expect, it } from 'vitest';

import { INVENTORY, openLab, ownPlane } from '../support/lab.ts';
import {
  annotated,
  binding,
  crd,
  deployment,
  inNamespace,
  object,
  podSpec,
  role,
  secret,
  service,
} from '../support/objects.ts';

const GATEWAYS = 'gateway.networking.k8s.io';

it('follows each row of the table, to what is missing and to what is still used', async () => {
  const lab = await openLab((await ownPlane()).kubeconfig);
  const { ns } = lab;
  await lab.seed(
    ['Gateway', 'HTTPRoute'].map((kind) =>
      annotated(crd(GATEWAYS, kind), { 'api-approved.kubernetes.io': 'unapproved, a test' }),
    ),
  );
  const ingress = (name, spec) =>
    object('networking.k8s.io/v1', 'Ingress', name, {
      spec: { defaultBackend: { resource: { kind: 'Bucket', name: 'b' } }, ...spec },
    });
  const route = (name, spec) =>
    inNamespace('default', object(`${GATEWAYS}/v1`, 'HTTPRoute', name, { spec }))[0];
  const hook = { name: 'a.example.com', admissionReviewVersions: ['v1'], sideEffects: 'None' };
  const pairs = [
    [
      deployment('scaled'),
      object('autoscaling/v2', 'HorizontalPodAutoscaler', 'a', {
        spec: {
          maxReplicas: 2,
          scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'scaled' },
        },
      }),
    ],
    [secret('tls', {}), ingress('tls', { tls: [{ secretName: 'tls' }] })],
    [
      object('networking.k8s.io/v1', 'IngressClass', 'edge', { spec: { controller: 'example.com/edge' } }),
      ingress('class', { ingressClassName: 'edge' }),
    ],
    [
      service('ingress'),
      ingress('backend', { defaultBackend: { service: { name: 'ingress', port: { number: 80 } } } }),
    ],
    [
      service('route'),
      route('backend', {
        rules: [
          {
            backendRefs: [
              { name: 'route', namespace: ns, port: 80 },
              { kind: 'Bucket', group: 'example.com', name: 'b' },
            ],
          },
        ],
      }),
    ],
    [
      object(`${GATEWAYS}/v1`, 'Gateway', 'edge', { spec: { listeners: [{ name: 'http' }] } }),
      route('parent', { parentRefs: [{ name: 'edge', namespace: ns, sectionName: 'http' }] }),
    ],
    [role('local', []), binding('local', role('local', []), 'someone')],
    [
      role('global', [], 'ClusterRole'),
      binding('global', role('global', [], 'ClusterRole'), 'someone', 'ClusterRoleBinding'),
    ],
    [
      service('hook'),
      object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'a', {
        webhooks: [{ ...hook, clientConfig: { service: { namespace: ns, name: 'hook', port: 80 } } }],
      }),
    ],
    [
      service('api'),
      object('apiregistration.k8s.io/v1', 'APIService', 'v1.example.com', {
        spec: {
          group: 'example.com',
          version: 'v1',
          groupPriorityMinimum: 1,
          versionPriority: 1,
          insecureSkipTLSVerify: true,
          service: { namespace: ns, name: 'api', port: 80 },
        },
      }),
    ],
    [
      object('node.k8s.io/v1', 'RuntimeClass', 'box', { handler: 'box' }),
      deployment('boxed', podSpec({}, { runtimeClassName: 'box' })),
    ],
  ];
  const [targets, users] = [pairs.map(([target]) => target), pairs.map(([, user]) => user)];
  const label = ({ kind, metadata }) => `${kind}/${metadata.name}`;
  const having = (plan, code) => plan.order.filter((name) => plan.codes(name).includes(code)).sort();

  expect(having(await lab.plan(users), 'missing-reference')).toEqual(users.map(label).sort());
  expect(having(await lab.plan([...targets, ...users]), 'missing-reference')).toEqual([]);

  await lab.seedInventory(targets);
  await lab.seed(users);
  expect(having(await lab.plan([], INVENTORY, '--allow-empty'), 'still-referenced')).toEqual(
    targets.map(label).sort(),
  );

  const moved = await lab.plan(
    [
      service('ingress', { ports: [{ port: 81 }] }),
      ingress('named', { defaultBackend: { service: { name: 'route', port: { name: 'web' } } } }),
      route('listener', { parentRefs: [{ name: 'edge', namespace: ns, sectionName: 'https' }] }),
    ],
    INVENTORY,
    '--no-prune',
  );
  expect(moved.finding('Service/ingress', 'still-referenced')).toContain('port "80"');
  expect(moved.finding('Ingress/named', 'missing-reference')).toContain('no port "web"');
  expect(moved.finding('HTTPRoute/listener', 'missing-reference')).toContain('no listener "https"');
});
