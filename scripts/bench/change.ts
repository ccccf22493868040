// What a one-line change costs, beside the floor: a sandbox's plan of one ConfigMap.
import { apiVersionOf } from '../../src/model/identity.ts';
import type { JsonObject } from '../../src/model/json.ts';
import { CONFIG_MAP, CRD, DEPLOYMENT } from '../../src/model/kinds.ts';
import { toYaml } from '../../src/report/formats/yaml.ts';
import { chartFiles } from './argo-cd.ts';
import { kustomizationOf, namesOf } from './flux.ts';
import { atMost, cold, compare, fileOf, plan, plane, repositoryOf } from './harness.ts';
import type { CommandLine } from './measure.ts';
import { itemOf } from './workload.ts';

const RELEASES = 85;

const releaseOf = (name: string, spec: JsonObject): JsonObject => ({
  apiVersion: 'helm.toolkit.fluxcd.io/v2',
  kind: 'HelmRelease',
  metadata: { name, namespace: 'apps' },
  spec,
});

/** As in many home labs, each release has a Kustomization, which patches it with defaults. */
function appFiles(name: string): [string, string][] {
  const sourceRef = { kind: 'GitRepository', name: 'flux-system', namespace: 'flux-system' };
  const patches = [{ target: { kind: 'HelmRelease' }, patch: toYaml(releaseOf('any', { timeout: '10m' })) }];
  const release = releaseOf(name, { chart: { spec: { chart: 'chart', sourceRef } }, values: { tag: 1 } });
  return [
    [`cluster/${name}.yaml`, toYaml(kustomizationOf(name, { patches }))],
    [`apps/${name}/kustomization.yaml`, toYaml({ resources: ['release.yaml'] })],
    [`apps/${name}/release.yaml`, toYaml(release)],
  ];
}

/** About 400 KB, as the Prometheus Operator's have on average. */
function largeCrd(index: number): JsonObject {
  const fields = (length: number, schema: JsonObject): JsonObject => ({
    type: 'object',
    properties: Object.fromEntries(Array.from({ length }, (_, field) => [`field${field}`, schema])),
  });
  const spec = fields(40, fields(40, { type: 'string', description: 'What the field is for. '.repeat(6) }));
  const schema = { openAPIV3Schema: { type: 'object', properties: { spec } } };
  return {
    apiVersion: apiVersionOf(CRD),
    kind: CRD.kind,
    metadata: { name: `part${index}s.example.com` },
    spec: {
      group: 'example.com',
      scope: 'Namespaced',
      names: { kind: `Part${index}`, plural: `part${index}s` },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  };
}

/** Each run makes an edit that no earlier one has made, by adding its process id to the first line with `text`. */
const afterEdit = (file: string, text: string, command: CommandLine): CommandLine => [
  'sh',
  '-c',
  'git checkout --quiet . && git show "HEAD:$0" | sed "s/$1/&$$/" > "$0" && shift && exec "$@"',
  file,
  text,
  ...command,
];

export async function oneLineChanges(): Promise<void> {
  const root = await repositoryOf('changes', {
    ...chartFiles(),
    ...Object.fromEntries(namesOf(RELEASES).flatMap(appFiles)),
    'README.md': 'Edition 1',
    'operator/crds.yaml': Array.from({ length: 10 }, (_, index) => toYaml(largeCrd(index))).join('---\n'),
    'operator/deployment.yaml': toYaml(itemOf(DEPLOYMENT, 'apps', 'operator').object),
  });
  const inSandbox = (...args: string[]): CommandLine => plan('--sandbox', '--offline', ...args);
  const fleet = inSandbox('-f', 'cluster', '--follow', '--base=HEAD');
  const release = afterEdit('apps/app-7/release.yaml', 'tag: 1', fleet);
  const works = {
    'one release, cold': [cold(release), 4],
    'one release, warm': [release, 1.6],
    'the README': [afterEdit('README.md', 'Edition 1', fleet), 0.5],
    'a Deployment beside ten CRDs': [
      afterEdit('operator/deployment.yaml', 'app:1', inSandbox('-f', 'operator', '--base=HEAD')),
      2.5,
    ],
  } as const;
  const took = await compare<string>(
    'A one-line change',
    {
      floor: inSandbox('-f', fileOf('floor.yaml', [itemOf(CONFIG_MAP, 'default', 'one')])),
      ...Object.fromEntries(Object.entries(works).map(([name, [command]]) => [name, command])),
    },
    plane.kubeconfig,
    1,
    root,
  );
  for (const [name, [, bound]] of Object.entries(works))
    atMost(`A change to ${name} ÷ floor`, Number(took[name]?.seconds) / Number(took.floor?.seconds), bound);
}
