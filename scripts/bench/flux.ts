// A generated Flux repository. Each app is a Kustomization whose directory has one object of each of the benchmark's kinds.

import type { JsonObject } from '../../src/model/json.ts';
import { toYaml } from '../../src/report/formats/yaml.ts';
import { atMost, cold, compare, plan, plane, repositoryOf } from './harness.ts';
import { itemOf, KINDS } from './workload.ts';

export const kustomizationOf = (name: string, more: JsonObject = {}): JsonObject => ({
  apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
  kind: 'Kustomization',
  metadata: { name, namespace: 'flux-system' },
  spec: {
    interval: '10m',
    prune: true,
    path: `./apps/${name}`,
    sourceRef: { kind: 'GitRepository', name: 'flux-system' },
    ...more,
  },
});

export const namesOf = (size: number): string[] => Array.from({ length: size }, (_, index) => `app-${index}`);

const generated = (size: number): Promise<string> =>
  repositoryOf(
    `flux-${size}`,
    Object.fromEntries(
      namesOf(size).flatMap(
        (name, index) =>
          [
            [`cluster/${name}.yaml`, toYaml(kustomizationOf(name))],
            [
              `apps/${name}/kustomization.yaml`,
              toYaml({ resources: KINDS.map(({ plural }) => `${plural}.yaml`) }),
            ],
            ...KINDS.map((kind): [string, string] => [
              `apps/${name}/${kind.plural}.yaml`,
              toYaml(itemOf(kind, `team-${index % 10}`, name).object),
            ]),
          ] as [string, string][],
      ),
    ),
  );

export async function fluxRepository(): Promise<void> {
  const follow = ['-f', 'cluster', '--follow', '--sandbox', '--offline'];
  const build =
    'for app; do flux build kustomization "$app" --path "apps/$app" --kustomization-file "cluster/$app.yaml" --dry-run || exit 2; done';
  const small = await generated(100);
  const took = await compare(
    '100 Flux apps',
    {
      'kubeplan, all': cold(plan(...follow)),
      'flux build, one by one': ['sh', '-c', build, 'sh', ...namesOf(100)],
    },
    plane.kubeconfig,
    1,
    small,
  );
  const { all } = await compare(
    '1,000 Flux apps',
    { all: cold(plan(...follow)) },
    plane.kubeconfig,
    0,
    await generated(1000),
  );
  atMost(
    '100 apps: kubeplan ÷ flux build',
    took['kubeplan, all'].seconds / took['flux build, one by one'].seconds,
    1,
  );

  atMost('1,000 ÷ 100 apps', all.seconds / took['kubeplan, all'].seconds, 10);
  atMost('1,000 apps: peak MB', all.megabytes, 400);
}
