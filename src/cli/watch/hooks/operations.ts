// Reads the cluster operations that a hook writes to KUBERNETES_PATCH_PATH.

import type { DeleteOptions } from '../../../cluster/changes.ts';
import { addressOf } from '../../../cluster/paths.ts';
import { type Document, parseDocuments } from '../../../model/yaml/documents.ts';
import { UserError } from '../../../model/errors.ts';
import { at, type Json, textAt } from '../../../model/json.ts';
import { isKubeObject, type KubeObject } from '../../../model/object.ts';

const CREATES = ['Create', 'CreateOrUpdate', 'CreateIfNotExists'] as const;
const DELETES = {
  Delete: 'Foreground',
  DeleteInBackground: 'Background',
  DeleteNonCascading: 'Orphan',
} as const;
const PATCH_KEYS = { MergePatch: 'mergePatch', JSONPatch: 'jsonPatch', JQPatch: 'jqFilter' } as const;

interface Addressed {
  readonly kind: string;
  readonly apiVersion?: string;
  readonly namespace?: string;
  readonly name: string;
  readonly ignoreHookError?: boolean;
}

export type HookOperation = Addressed &
  (
    | { readonly is: (typeof CREATES)[number]; readonly object: KubeObject }
    | { readonly is: 'delete'; readonly propagation: DeleteOptions['propagation'] }
    | {
        readonly is: keyof typeof PATCH_KEYS;
        readonly patch: Json;
        readonly subresource?: string;
        readonly ignoreMissing: boolean;
      }
  );

const FILE = 'the patch file';

/** An object or a patch may also be given as YAML or JSON text. */
const unwrapped = (value: Json | undefined): Json | undefined =>
  typeof value === 'string' ? parseDocuments(value, `text in ${FILE}`)[0]?.value : value;

function operationOf({ value, line }: Document): HookOperation {
  const refusal = (why: string): UserError => new UserError(`line ${line} of ${FILE}: ${why}`);
  const word = textAt(value, 'operation') ?? '';
  const create = CREATES.find((each) => each === word);
  if (create) {
    const object = unwrapped(at(value, 'object'));
    if (!isKubeObject(object)) throw refusal(`${word} needs an object with apiVersion, kind and metadata`);
    return { is: create, object, kind: object.kind, apiVersion: object.apiVersion, ...addressOf(object) };
  }
  if (!Object.hasOwn({ ...DELETES, ...PATCH_KEYS }, word))
    throw refusal(
      `operation must be one of ${[...CREATES, ...Object.keys({ ...DELETES, ...PATCH_KEYS })].join(', ')}`,
    );
  const [kind, name, apiVersion, namespace] = ['kind', 'name', 'apiVersion', 'namespace'].map((key) =>
    textAt(value, key),
  );
  if (!kind || !name) throw refusal(`${word} needs a kind and a name`);
  const address = { kind, name, apiVersion, namespace };
  if (word in DELETES)
    return { ...address, is: 'delete', propagation: DELETES[word as keyof typeof DELETES] };
  const is = word as keyof typeof PATCH_KEYS;
  const patch = is === 'JQPatch' ? textAt(value, PATCH_KEYS[is]) : unwrapped(at(value, PATCH_KEYS[is]));
  if (!patch) throw refusal(`${word} needs ${PATCH_KEYS[is]}`);
  return {
    ...address,
    is,
    patch,
    subresource: textAt(value, 'subresource')?.replace(/^\//, '') || undefined,
    ignoreMissing: at(value, 'ignoreMissingObject') === true,
    ignoreHookError: at(value, 'ignoreHookError') === true,
  };
}

/** One malformed operation refuses them all. */
export const parseOperations = (text: string): HookOperation[] => parseDocuments(text, FILE).map(operationOf);
