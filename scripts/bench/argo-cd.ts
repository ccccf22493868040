// A generated Argo CD repository: an app of apps, each of which installs one chart with its own values.
import { writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';

import type { Resource } from '../../src/model/identity.ts';
import type { JsonObject } from '../../src/model/json.ts';
import { toYaml } from '../../src/report/formats/yaml.ts';
import { atMost, cold, compare, plan, plane, repositoryOf, write } from './harness.ts';
import type { CommandLine } from './measure.ts';
import { itemOf, KINDS } from './workload.ts';

const APPS = 66;
/** Of each of the benchmark's kinds, so an app has 16 objects. */
const COPIES = 4;
const NAMES = Array.from({ length: APPS }, (_, index) => `app-${index}`);

const applicationOf = (name: string): JsonObject => ({
  apiVersion: 'argoproj.io/v1alpha1',
  kind: 'Application',
  metadata: { name, namespace: 'argocd' },
  spec: {
    project: 'default',
    source: {
      repoURL: 'https://git.invalid/fleet',
      path: 'chart',
      helm: { valueFiles: [`/values/${name}.yaml`] },
    },
    destination: { name: 'in-cluster', namespace: 'apps' },
    syncPolicy: { automated: { prune: true } },
  },
});

const templateOf = (kind: Resource): string =>
  `{{- range until ${COPIES} }}\n---\n${toYaml(itemOf(kind, 'apps', 'NAME').object)
    .replaceAll('NAME', '{{ $.Release.Name }}-{{ . }}')
    .replace('app:1', 'app:{{ $.Values.tag }}')}{{- end }}`;

export const chartFiles = (): Record<string, string> => ({
  'chart/Chart.yaml': '{apiVersion: v2, name: app, version: 1.0.0}',
  ...Object.fromEntries(KINDS.map((kind) => [`chart/templates/${kind.plural}.yaml`, templateOf(kind)])),
});

/** `helm template` for each app, on all cores. */
const floorOf = (argumentsFile: string): CommandLine => [
  'sh',
  '-c',
  `xargs -L 1 -P ${availableParallelism()} helm template < "$0"`,
  argumentsFile,
];

export async function argoRepository(): Promise<void> {
  const root = await repositoryOf('argo-cd', {
    ...chartFiles(),
    ...Object.fromEntries([
      ...NAMES.map((name) => [`cluster/${name}.yaml`, toYaml(applicationOf(name))] as const),
      ...NAMES.map((name) => [`values/${name}.yaml`, 'tag: 1'] as const),
    ]),
  });
  writeFileSync(join(root, 'values/app-7.yaml'), 'tag: 2');
  const follow = [
    '-f',
    'cluster',
    '--follow',
    '--sandbox',
    '--offline',
    '--source=https://git.invalid/fleet=.',
  ];
  const took = await compare(
    `${APPS} Argo CD apps`,
    {
      'kubeplan, all': cold(plan(...follow)),
      'kubeplan, one app changed': cold(plan(...follow, '--base=HEAD')),
      floor: floorOf(
        write('helm-arguments', NAMES.map((name) => `${name} chart -f values/${name}.yaml\n`).join('')),
      ),
    },
    plane.kubeconfig,
    1,
    root,
  );
  atMost('Argo CD, all apps: kubeplan ÷ floor', took['kubeplan, all'].seconds / took.floor.seconds, 2.2);
  atMost(
    'Argo CD, one app: kubeplan ÷ floor',
    took['kubeplan, one app changed'].seconds / took.floor.seconds,
    1,
  );
}
