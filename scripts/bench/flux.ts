// A generated Flux repository. Each app is a Kustomization whose directory has one object of each of the benchmark's kinds.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { type JsonObject, setAt } from '../../src/model/json.ts';
import { CONFIG_MAP } from '../../src/model/kinds.ts';
import { toYaml } from '../../src/report/formats/yaml.ts';
import { atMost, compare, plan, plane, repositoryOf, write } from './harness.ts';
import { itemOf, KINDS } from './workload.ts';

const kustomizationOf = (name: string): JsonObject => ({
  apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
  kind: 'Kustomization',
  metadata: { name, namespace: 'flux-system' },
  spec: {
    interval: '10m',
    prune: true,
    path: `./apps/${name}`,
    sourceRef: { kind: 'GitRepository', name: 'flux-system' },
  },
});

const namesOf = (size: number): string[] => Array.from({ length: size }, (_, index) => `app-${index}`);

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
  writeFileSync(
    join(small, 'apps/app-7/configmaps.yaml'),
    toYaml(setAt(itemOf(CONFIG_MAP, 'team-7', 'app-7').object, ['data', 'level'], 'debug')),
  );
  const took = await compare(
    '100 Flux apps',
    {
      'kubeplan, all': plan(...follow),
      'flux build, one by one': ['sh', '-c', build, 'sh', ...namesOf(100)],
      'kubeplan, one file changed': plan(...follow, '--base=HEAD'),
      'an empty sandbox': plan('-f', write('nothing.yaml', ''), '--allow-empty', '--sandbox'),
    },
    plane.kubeconfig,
    1,
    small,
  );
  const { all } = await compare(
    '1,000 Flux apps',
    { all: plan(...follow) },
    plane.kubeconfig,
    0,
    await generated(1000),
  );
  atMost(
    '100 apps: kubeplan ÷ flux build',
    took['kubeplan, all'].seconds / took['flux build, one by one'].seconds,
    1,
  );
  atMost(
    "One file: seconds over the sandbox's start",
    took['kubeplan, one file changed'].seconds - took['an empty sandbox'].seconds,
    2,
  );
  atMost('1,000 ÷ 100 apps', all.seconds / took['kubeplan, all'].seconds, 11);
  atMost('1,000 apps: peak MB', all.megabytes, 1024);
}
