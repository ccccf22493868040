// Roots that have the same object cannot be deployed to one cluster. Their objects are read off the text, with no render.
import { posix } from 'node:path';

import { oncePer, unique } from '../../model/collections.ts';
import { digestOf } from '../../model/digest.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { at, textAt } from '../../model/json.ts';
import { isRemote, kustomizationFileIn, valuesAt } from '../../renderers/kustomize/paths.ts';
import { filesInTree, type Tree } from '../../sources/tree.ts';
import { filesOfRoot, type Layout, pathsOfRoot, type Root } from './find-roots.ts';
import { entriesOfKustomization, mapsIn, textOf, unlessFaulty } from './survey.ts';

interface Named {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
}

const CLUSTER_WIDE =
  /^(?:Cluster|Namespace$|CustomResourceDefinition$|PersistentVolume$|APIService$)|(?:Class|WebhookConfiguration)$/;
const NEVER_RENAMED = /^(?:Namespace|CustomResourceDefinition|APIService)$/;

const objectsInText = oncePer((content: Buffer): Named[] =>
  textOf(content)
    .split(/^---/m)
    .flatMap((document) => {
      const [, kind] = /^(?:\{.*?| {0,2}")?\bkind"?: *["']?(\w+)/m.exec(document) ?? [];
      const [, metadata = ''] = /metadata"?:([^\n]*(?:\n[ \t#][^\n]*)*)/.exec(document) ?? [];
      const valueOf = (key: string): string =>
        new RegExp(String.raw`(?<![\w./-])${key}"?: *["']?([^\s"',}]+)`).exec(metadata)?.[1] ?? '';
      return kind && /^[^{]/.test(valueOf('name'))
        ? [{ kind, namespace: valueOf('namespace'), name: valueOf('name') }]
        : [];
    }),
);

/** A chart names its objects after its release, unless a template spells a name out. */
function objectsInChart(tree: Tree, chart: string): Named[] {
  const templates = unlessFaulty(() => [...filesInTree(tree, posix.join(chart, 'templates'))]) ?? [];
  return [
    ...['Deployment', 'StatefulSet', 'Service'].map((kind) => ({
      kind,
      namespace: '',
      name: posix.basename(chart),
    })),
    ...templates.flatMap((file) => objectsInText(tree.read(file))),
  ];
}

function objectsAt(layout: Layout, path: string, ancestors: readonly string[] = []): Named[] {
  const { tree, reach } = layout;
  if (ancestors.includes(path)) return [];
  if (tree.typeOf(path) === 'file')
    return posix.basename(path) === 'Chart.yaml'
      ? objectsInChart(tree, posix.dirname(path))
      : objectsInText(tree.read(path));
  const file = unlessFaulty(() => kustomizationFileIn(tree, path));
  if (!file) return [...reach.built(path)].flatMap((each) => objectsAt(layout, each));

  const [kustomization = {}] = mapsIn(tree, file);
  const namesAt = (field: string, kind: string): Named[] =>
    valuesAt(kustomization, field).map((name) => ({ kind, namespace: '', name: String(name) }));
  const [namespace, prefix = '', suffix = ''] = ['namespace', 'namePrefix', 'nameSuffix'].map((key) =>
    textAt(kustomization, key),
  );
  return [
    ...entriesOfKustomization(tree, path).flatMap((entry) =>
      entry.role === 'base' ? objectsAt(layout, entry.path, [...ancestors, path]) : [],
    ),
    ...namesAt('configmapgenerator.name', 'ConfigMap'),
    ...namesAt('helmcharts.name', 'ClusterChart'),
    ...namesAt('resources', 'ClusterRemoteBase').filter(({ name }) => isRemote(name)),
  ].map((object) => ({
    kind: object.kind,
    namespace: namespace ?? object.namespace,
    name: NEVER_RENAMED.test(object.kind) ? object.name : prefix + object.name + suffix,
  }));
}

const keyOfNamed = ({ kind, namespace, name }: Named): string =>
  `${kind}/${CLUSTER_WIDE.test(kind) ? '' : namespace || 'default'}/${name}`;

/** Two roots that have one of these in common collide. */
export function claimsOf(root: Root, layout: Layout): string[] {
  if (root.form === 'helmfile') return [];

  const paths = pathsOfRoot(root, layout);
  // Apps of one name in two namespaces belong to two installations of the tool, and deploy the same objects.
  const own = paths
    .flatMap((path) => objectsAt(layout, path))
    .map((object) =>
      keyOfNamed(root.tool && /^Application/.test(object.kind) ? { ...object, namespace: '' } : object),
    );
  if (!root.tool) return own;
  // A cluster has one Flux, which is pointed at one directory.
  if (root.syncedBy?.tool === 'flux') return ['flux', ...own];

  // Apps with other names still collide if they deploy the same objects to the same place.
  const files = new Set(filesOfRoot(root, layout));
  const places = [...files]
    .filter((file) => layout.reach.declaringTexts([file]).length > 0)
    .flatMap((file) => mapsIn(layout.tree, file))
    .map((object) =>
      stringifyJson(at(object, 'spec', 'destination') ?? at(object, 'spec', 'targetNamespace') ?? ''),
    );
  const deployed = [...layout.reach.deployedBy(paths)]
    .filter((file) => !files.has(file) && /\.ya?ml$/.test(file) && posix.basename(file) !== 'Chart.yaml')
    .flatMap((file) => objectsInText(layout.tree.read(file)));
  const where = digestOf(...unique(places).sort());
  return [...own, ...deployed.map((object) => `${where} ${keyOfNamed(object)}`)];
}

export interface Claimant {
  /** Such as `prod`. Roots with the same one are kept together where they can be. */
  readonly environment: string;
  readonly claims: readonly string[];
}

/** Sorts them into few clusters, in which none collide. */
export function intoClusters<T extends Claimant>(roots: readonly T[]): [T, ...T[]][] {
  const clusters: { members: [T, ...T[]]; claims: Set<string>; environments: Set<string> }[] = [];
  for (const root of roots) {
    const free = clusters.filter(({ claims }) => !root.claims.some((claim) => claims.has(claim)));
    const chosen = free.find(({ environments }) => environments.has(root.environment)) ?? free[0];
    if (!chosen) {
      clusters.push({
        members: [root],
        claims: new Set(root.claims),
        environments: new Set([root.environment]),
      });
      continue;
    }
    chosen.members.push(root);
    chosen.environments.add(root.environment);
    for (const claim of root.claims) chosen.claims.add(claim);
  }
  return clusters.map(({ members }) => members);
}
