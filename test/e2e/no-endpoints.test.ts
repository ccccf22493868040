import { describe, expect, it } from 'vitest';

import { eventually, hasControllers, INVENTORY, openLab, uniqueName } from '../support/lab.ts';
import { openNodes } from '../support/nodes.ts';
import {
  crd,
  deployment,
  object,
  pod,
  podSpec,
  rule,
  service,
  withMeta,
  workload,
} from '../support/objects.ts';

const labelled = (name, labels, port = 'http') => {
  const built = deployment(name, podSpec({ ports: [{ name: port, containerPort: 8080 }] }));
  Object.assign(built.spec.template.metadata.labels, labels);
  return built;
};
const selecting = (name, selector, targetPort = 'http') =>
  service(name, { selector, ports: [{ port: 80, targetPort }] });
const flagged = ({ actions }) =>
  actions
    .filter(({ findings }) => findings.some(({ code }) => code === 'no-endpoints'))
    .map(({ kind, name }) => `${kind}/${name}`)
    .sort();

describe('no-endpoints', () => {
  it.skipIf(!hasControllers())(
    'is on the object whose change empties the endpoints, as their controller then does',
    async () => {
      const { lab, plane, program, deploy } = await openNodes();
      plane.run(program('kube-controller-manager'), [
        `--kubeconfig=${plane.kubeconfig}`,
        '--leader-elect=false',
        '--secure-port=0',
        '--controllers=endpoint',
      ]);
      const served = async () => {
        for (const name of await lab.names('pods'))
          await lab
            .setStatus(`pod/${name}`, { podIP: '10.0.0.1', podIPs: [{ ip: '10.0.0.1' }] })
            .catch(() => undefined);
        const { items = [] } = (await lab.get('endpoints')) ?? {};
        return items
          .filter(({ subsets }) => subsets?.some(({ addresses, ports }) => addresses && ports))
          .map(({ metadata }) => metadata.name);
      };
      const names = ['both', 'label', 'port', 'selector', 'shared'];
      await deploy(
        ...names.flatMap((name) => [labelled(name, { tier: name }), selecting(name, { tier: name })]),
        labelled('twin', { tier: 'shared' }),
      );
      await eventually(served).toEqual(names);

      const after = [
        labelled('both', { tier: 'renamed' }, 'web'),
        selecting('both', { tier: 'renamed' }, 'web'),
        labelled('label', { tier: 'other' }),
        labelled('port', { tier: 'port' }, 'web'),
        selecting('selector', { tier: 'selectro' }),
        labelled('shared', { tier: 'alone' }),
      ];
      const plan = await lab.plan(after);
      expect(flagged(plan)).toEqual(['Deployment/label', 'Deployment/port', 'Service/selector']);
      expect(plan.finding('Service/selector', 'no-endpoints')).toContain('has tier=selector');
      await deploy(...after);
      await eventually(served).toEqual(['both', 'shared']);
    },
  );

  it('is on a pruned workload whose Service stays', async () => {
    const lab = await openLab();
    await lab.seedInventory([
      labelled('a'),
      selecting('a', { app: 'a' }),
      labelled('b'),
      selecting('b', { app: 'b' }),
    ]);
    expect(flagged(await lab.plan([selecting('a', { app: 'a' })], INVENTORY))).toEqual(['Deployment/a']);
  });

  it('is on a new Service only if that nearly matches', async () => {
    const [lab, group] = [await openLab(), `${uniqueName('g')}.example.com`];
    await lab.seed([withMeta(pod('bare'), { labels: { app: 'bare' } }), crd(group, 'Database')]);
    const plan = await lab.plan([
      labelled('web', { version: 'v1', 'app.kubernetes.io/name': 'shop' }),
      workload('StatefulSet', 'db'),
      object(`${group}/v1`, 'Database', 'webs'),
      selecting('typo', { app: 'wbe' }),
      selecting('key', { name: 'shop' }),
      selecting('port', { app: 'web' }, 'https'),
      selecting('canary', { app: 'web', version: 'v2' }),
      selecting('elsewhere', { app: 'search' }),
      selecting('operated', { app: 'webs' }),
      selecting('bare', { app: 'bare' }, 80),
      selecting('db', { app: 'db', role: 'primary' }, 80),
      selecting('db-0', { 'statefulset.kubernetes.io/pod-name': 'db-0' }, 80),
      service('manual'),
    ]);
    expect(flagged(plan)).toEqual(['Service/key', 'Service/port', 'Service/typo']);
  });

  it('is not raised where pods may not be listed', async () => {
    const lab = await openLab();
    await lab.seed([labelled('web'), selecting('web', { app: 'web' })]);
    const plan = await lab.plan(
      [selecting('web', { app: 'other' })],
      ...(await lab.user([rule(['services'], ['*']), rule(['*'], ['*'], ['apps'])])),
    );
    expect(flagged(plan)).toEqual([]);
    expect(plan.notices.map(({ code }) => code)).toContain('impact-unknown');
  });
});
