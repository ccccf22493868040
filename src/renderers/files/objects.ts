import { UserError } from '../../model/errors.ts';
import { at, isList, isRecord, type Json, textAt } from '../../model/json.ts';
import {
  describeSource,
  isKubeObject,
  type KubeObject,
  type Manifest,
  type Source,
} from '../../model/object.ts';
import type { Document } from '../../model/yaml/documents.ts';

/** Files that are often kept beside manifests, by their name or kind. */
function explainNonManifest(value: Json, file: string): string | undefined {
  const name = file.split(/[\\/]/).at(-1) ?? '';
  const isKustomize = textAt(value, 'apiVersion')?.startsWith('kustomize.config.k8s.io/');
  if (isKustomize || (/^kustomization\.ya?ml$/.test(name) && !isKubeObject(value))) {
    return 'this is a kustomization, not a manifest. Use -k with its directory';
  }
  if (at(value, 'kind') !== undefined) return undefined;
  if (name === 'Chart.yaml' || /values.*\.ya?ml$/.test(name)) {
    return 'this is a Helm chart or values file, not a manifest. Use --chart and --values, or move it out of the directory';
  }
  if (isList(value))
    return 'a list is not a manifest. Separate objects with "---", or wrap them in a "kind: List"';
  if (at(value, 'apiVersion') !== undefined) return undefined;
  return 'this is not a Kubernetes manifest: it has no apiVersion and kind. Add them, move the file, or name the manifests with -f';
}

function problemOf(value: Json): string | undefined {
  for (const field of ['apiVersion', 'kind'])
    if (!textAt(value, field)) return `the object has no ${field}. Add it`;
  if (!/^(?:[^/]+\/)?[^/]+$/.test(textAt(value, 'apiVersion') ?? ''))
    return 'apiVersion must be VERSION or GROUP/VERSION';
  for (const field of ['name', 'namespace']) {
    if (typeof (at(value, 'metadata', field) ?? '') !== 'string')
      return `metadata.${field} is not a string. Quote it`;
  }
  const isNamed = textAt(value, 'metadata', 'name') || textAt(value, 'metadata', 'generateName');
  return isNamed ? undefined : `the ${textAt(value, 'kind')} has no metadata.name. Add it`;
}

/** Whether a deployer passes over this object. It need not be a valid one then. */
export type LeavesOut = (value: Json) => boolean;

function unwrap(
  value: Json,
  source: Source,
  itemLines: readonly number[],
  leavesOut: LeavesOut | undefined,
): Manifest[] {
  const items = at(value, 'items');
  const kind = textAt(value, 'kind') ?? '';
  if (kind.endsWith('List') && (isList(items) || items === null || kind === 'List')) {
    if (!isList(items ?? []))
      throw new UserError(`${describeSource(source)}: the items of a List must be a list.`);
    // A typed list, such as a ConfigMapList from the API, leaves out its items' kind.
    const implied =
      kind === 'List' ? {} : { apiVersion: at(value, 'apiVersion'), kind: kind.slice(0, -'List'.length) };
    return (isList(items) ? items : []).flatMap((item, index) =>
      unwrap(
        isRecord(item) ? { ...implied, ...item } : item,
        { ...source, line: itemLines[index] ?? source.line },
        [],
        leavesOut,
      ),
    );
  }
  if (leavesOut?.(value)) return [];
  const problem = explainNonManifest(value, source.file) ?? problemOf(value);
  if (problem) throw new UserError(`${describeSource(source)}: ${problem}.`);
  return [{ object: value as KubeObject, source }];
}

/** The objects in a file's documents, with Lists unwrapped. */
export const manifestsOf = (
  documents: readonly Document[],
  file: string,
  leavesOut?: LeavesOut,
): Manifest[] =>
  documents.flatMap(({ value, line, itemLines }) => unwrap(value, { file, line }, itemLines, leavesOut));
