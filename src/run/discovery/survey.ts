// Sorts a repository's files into charts, kustomizations and manifests, without rendering any.
import { posix } from 'node:path';

import { oncePer } from '../../model/collections.ts';
import { decodeText } from '../../model/encoding.ts';
import { MachineError, UserError } from '../../model/errors.ts';
import { isRecord, type JsonObject } from '../../model/json.ts';
import { isManifestName } from '../../renderers/files/find.ts';
import { looksLikeManifest } from '../../renderers/files/load.ts';
import {
  documentsIn,
  isRemote,
  KUSTOMIZATION_NAMES,
  kustomizationFileIn,
  type Mention,
  mentionsInKustomization,
  valuesAt,
} from '../../renderers/kustomize/paths.ts';
import { pathInTree, type Tree } from '../../sources/tree.ts';

/** Directories with other people's files, or with files that are wrong on purpose. */
const PASSED_OVER = /^(?:\..*|node_modules|vendor|testdata|__fixtures__|__snapshots__)$/;
/** Hidden directories in which teams keep what they deploy. */
const HIDDEN_DEPLOYMENT = /^\.(?:k8s|kube(?:rnetes)?|helm|deploy(?:ment)?|argocd|flux|gitops|kustomize)$/;

/** Tools whose own settings are written like Kubernetes objects. */
const TOOL_CONFIG =
  /apiVersion"?: *["']?(?:builtin\b|skaffold\/|(?:[\w.-]+\.)?(?:kind\.x-k8s\.io|config\.k8s\.io|kubeadm\.k8s\.io|audit\.k8s\.io|backstage\.io|k3d\.io|eksctl\.io|tanka\.dev|kyverno\.io\/v1alpha1|kuttl\.dev|kops\.k8s\.io|devspace\.sh)\b)/;

/** The key must start a document, or a workflow that prints a manifest would pass for one. */
const OBJECT_START = /^(?:\{.*|\{\s*)?["']?apiVersion["']?\s*:/m;

const HELMFILE = /^helmfile\.(?:d|ya?ml(?:\.gotmpl)?)$/;

export const textOf = oncePer((content: Buffer): string => decodeText(content));

const holdsManifests = (path: string, text: string): boolean =>
  looksLikeManifest(text) && (path.endsWith('.json') || OBJECT_START.test(text)) && !TOOL_CONFIG.test(text);

/** Paths are from the top of the repository, in order. */
export interface Survey {
  readonly tree: Tree;
  /** The directories of the charts that lie in no other. */
  readonly charts: readonly string[];
  /** The directories that have a kustomization. */
  readonly kustomizations: readonly string[];
  /** The files with Kubernetes objects, outside the charts. */
  readonly manifests: readonly string[];
  /** The other YAML and JSON files outside the charts. */
  readonly others: readonly string[];
  readonly helmfiles: readonly string[];
}

/** A file that is at fault fails the app that reads it, with a message. It must not keep the others from being found. */
export function unlessFaulty<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof UserError && !(error instanceof MachineError)) return undefined;
    throw error;
  }
}

export function surveyOf(tree: Tree): Survey {
  const found: { [Key in Exclude<keyof Survey, 'tree'>]: string[] } = {
    charts: [],
    kustomizations: [],
    manifests: [],
    others: [],
    helmfiles: [],
  };
  function walk(directory: string): void {
    const names = tree.list(directory);
    const isChart = names.includes('Chart.yaml');
    if (isChart) found.charts.push(directory);
    if (names.some((name) => KUSTOMIZATION_NAMES.includes(name))) found.kustomizations.push(directory);
    for (const name of names) {
      const path = posix.join(directory, name);
      const type = unlessFaulty(() => tree.typeOf(path));
      if (type && HELMFILE.test(name)) found.helmfiles.push(path);
      else if (isChart) continue;
      else if (type === 'directory') {
        if (!tree.isLink(path) && (!PASSED_OVER.test(name) || HIDDEN_DEPLOYMENT.test(name))) walk(path);
      } else if (type && isManifestName(name) && !KUSTOMIZATION_NAMES.includes(name))
        found[holdsManifests(path, textOf(tree.read(path))) ? 'manifests' : 'others'].push(path);
    }
  }
  walk('.');
  return { tree, ...found };
}

/** The maps among a file's documents. One that does not parse has none. */
export const mapsIn = (tree: Tree, file: string): JsonObject[] =>
  (unlessFaulty(() => documentsIn(tree, file)) ?? []).map(({ value }) => value).filter(isRecord);

/** The files and directories of this repository that a kustomization names. */
export function entriesOfKustomization(
  tree: Tree,
  directory: string,
): { path: string; role: Mention['role'] }[] {
  const file = unlessFaulty(() => kustomizationFileIn(tree, directory));
  const documents = (file && unlessFaulty(() => documentsIn(tree, file))) || [];
  const chartHome = documents.some(({ value }) => valuesAt(value, 'helmcharts').length > 0) ? ['charts'] : [];
  return [
    ...mentionsInKustomization(documents, file ?? ''),
    ...chartHome.map((entry) => ({ entry, role: 'file' as const })),
  ].flatMap(({ entry, role }) => {
    const path = isRemote(entry) ? undefined : pathInTree(directory, entry);
    return path && unlessFaulty(() => tree.typeOf(path)) ? [{ path: tree.realPath(path), role }] : [];
  });
}
