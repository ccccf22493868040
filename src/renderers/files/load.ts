// The renderer of plain manifests.
import { decodeText } from '../../model/encoding.ts';
import { UserError } from '../../model/errors.ts';
import { at, type Json, textAt } from '../../model/json.ts';
import { KPTFILE, RESOURCE_GROUP } from '../../model/kinds.ts';
import { InputBudget } from '../../model/limits.ts';
import { isKubeObject, LOCAL_CONFIG, type Manifest } from '../../model/object.ts';
import { parseDocuments } from '../../model/yaml/documents.ts';
import type { Files } from '../../sources/tree.ts';
import { type LeavesOut, manifestsOf } from './objects.ts';

export interface FilesInput {
  readonly type: 'files';
  /** By the name that the user knows each by. */
  readonly files: Files;
  /**
   * What is no fault: objects that are marked as `local-config`, which need not be valid; or `other-files`, which do not
   * look like manifests at all.
   */
  readonly passesOver?: 'local-config' | 'other-files';
}

export const parseManifests = (
  text: string,
  file: string,
  budget?: InputBudget,
  leavesOut?: LeavesOut,
): Manifest[] => manifestsOf(parseDocuments(text, file, budget), file, leavesOut);

export const looksLikeManifest = (text: string): boolean =>
  ['apiVersion', 'kind', 'metadata'].every((key) => new RegExp(`${key}"?:`).test(text));

export function isLocalConfig(value: Json): boolean {
  const mark = at(value, 'metadata', 'annotations', LOCAL_CONFIG) ?? 'false';
  // kpt marks its own files too, and they say which inventory is meant.
  const isKpts = [KPTFILE, RESOURCE_GROUP].some(
    ({ group, kind }) =>
      textAt(value, 'kind') === kind && textAt(value, 'apiVersion')?.startsWith(`${group}/`),
  );
  return !isKpts && String(mark) !== 'false';
}

export function renderFiles({ files, passesOver }: FilesInput): Manifest[] {
  const budget = new InputBudget();
  return [...files].flatMap(([name, content]) => {
    const text = decodeText(content);
    try {
      return parseManifests(text, name, budget, passesOver === 'local-config' ? isLocalConfig : undefined);
    } catch (error) {
      if (passesOver === 'other-files' && !looksLikeManifest(text)) return [];
      throw error;
    }
  });
}

/** The objects in a file that may hold anything. What is no valid object is passed over. */
export function objectsAmong(content: Buffer, name: string): Manifest[] {
  const text = decodeText(content);
  try {
    return looksLikeManifest(text)
      ? parseManifests(text, name, undefined, (value) => !isKubeObject(value) || !value.metadata.name)
      : [];
  } catch (error) {
    if (error instanceof UserError) return [];
    throw error;
  }
}
