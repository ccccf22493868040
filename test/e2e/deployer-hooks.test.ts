// Helm's and Argo CD's hooks, as the planner tries them against a real server.
import { expect, it } from 'vitest';
import { liveEnvironment } from '../../src/environments/live.ts';
import { NO_PROGRESS } from '../../src/environments/environment.ts';
import { withHookFindings } from '../../src/findings/hooks.ts';
import { makePlans } from '../../src/plan/planner.ts';
import { openLab, uniqueName } from '../support/lab.ts';
import {
  binding,
  crd,
  inNamespace,
  job,
  namespace,
  object,
  pod,
  podSpec,
  role,
  rule,
  serviceAccount,
  withMeta,
} from '../support/objects.ts';
import { appPackage, manifestsOf } from '../support/packages.ts';

const hooksOf = (objects, phases = ['pre-upgrade']) => manifestsOf(objects, { phases });
const summary = ({ id, type, reason, verified, cause }) =>
  [id.name, type, reason, verified, cause].filter(Boolean).join(' ');

async function planHooks(lab, given, more = {}) {
  const environment = liveEnvironment({ kubeconfig: lab.env.KUBECONFIG });
  const prepared = await environment.prepare({ apps: [], bases: [], neighbours: [], assumed: [] });
  const packages = [{ ...appPackage('app', { namespace: lab.ns, ...given }), ...more }];
  const plans = await makePlans({
    packages,
    cluster: prepared.cluster,
    bystanders: [],
    precedes: () => false,
  });
  const settings = { showSecrets: false, mask: [], progress: NO_PROGRESS };
  return (await withHookFindings([plans.get('app')], prepared, settings))[0];
}

it('tries each hook as a create, whatever exists under its name', async () => {
  const lab = await openLab();
  await lab.seed([job('migrate'), job('same')]);
  const generated = (each) => withMeta(each, { name: undefined, generateName: `${each.metadata.name}-` });
  const invalid = (name) => job(name, podSpec({}, { restartPolicy: 'Always' }));
  const base = [job('migrate'), job('same'), generated(job('notify')), invalid('broken')];
  const plan = await planHooks(
    lab,
    {
      hooks: [
        ...hooksOf([job('migrate', podSpec({ image: 'two' })), ...base.slice(1), generated(invalid('new'))]),
        ...hooksOf([invalid('smoke')], ['test']),
      ],
    },
    { baseHooks: hooksOf(base) },
  );
  expect([plan.actions, plan.hooks.map(summary)]).toEqual([
    [],
    [
      'migrate Update server change',
      'same Unchanged server',
      'notify- Unchanged server',
      'broken Error invalid server drift',
      'new- Error invalid server change',
      'smoke Create local change',
    ],
  ]);
  expect(await lab.names('jobs')).toEqual(['migrate', 'same']);
});

it('lets a hook count on what the change and the other hooks bring, and finds what gates need', async () => {
  const lab = await openLab();
  const [fresh, strict, group] = [uniqueName('new'), uniqueName('strict'), `${uniqueName('g')}.example.com`];
  await lab.seed([
    namespace(strict, { 'pod-security.kubernetes.io/enforce': 'baseline' }),
    ...inNamespace(strict, serviceAccount('default')),
  ]);
  const reader = role('reader', [rule(['secrets'], ['get'])]);
  const asRunner = podSpec({}, { serviceAccountName: 'runner' });
  const { hooks } = await planHooks(lab, {
    manifests: manifestsOf([namespace(fresh), crd(group, 'Backup')]),
    hooks: hooksOf([
      ...inNamespace(fresh, job('elsewhere')),
      object(`${group}/v1`, 'Backup', 'backup', { spec: {} }),
      pod('check', asRunner),
      job('migrate', asRunner),
      serviceAccount('runner'),
      binding('bind', reader, 'someone'),
      reader,
      ...inNamespace(strict, job('root', podSpec({ securityContext: { privileged: true } }))),
    ]),
  });
  expect(hooks.map((hook) => [summary(hook), ...hook.findings.map(({ code }) => code)])).toEqual([
    ['elsewhere Create stand-in'],
    ['backup Create schema'],
    ['check Create stand-in'],
    ['migrate Create server'],
    ['runner Create server'],
    ['bind Create server', 'privilege'],
    ['reader Create server', 'privilege'],
    ['root Create server', 'server-warning', 'privilege', 'pod-refused'],
  ]);
});
