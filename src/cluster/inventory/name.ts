import { UserError } from '../../model/errors.ts';
import { DNS_LABEL, DNS_NAME } from '../../model/identity.ts';
import type { KubeObject } from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';

/** `[TYPE:][NAMESPACE/]NAME`, or the template among the manifests. */
export interface InventoryName {
  readonly type: string;
  /** Absent for the app's namespace. */
  readonly namespace?: string;
  readonly name: string;
  /** The package's own copy, which gives a new inventory its id, labels and annotations. */
  readonly template?: KubeObject;
  /** The resource of an ApplySet's parent, if it was named. */
  readonly parent?: string;
}

/** An inventory whose namespace is settled. */
export type InventoryAddress = InventoryName & { readonly namespace: string };

export function parseInventoryName(text: string, types: readonly string[]): InventoryName {
  // kubectl writes an ApplySet's parent as RESOURCE/NAME.
  const [, prefix, parent, rest] =
    /^(applyset:(?:[^/.]+\/)??)(secrets?|configmaps?|cm|[^/]+\.[^/]+)\/([^/]+)$/i.exec(text) ?? [];
  if (parent) return { ...parseInventoryName(`${prefix}${rest}`, types), parent };
  const [, word = 'configmap', namespace, name = ''] = /^(?:([^:/]*):)?(?:([^/]*)\/)?(.*)$/s.exec(text) ?? [];
  const type = word.toLowerCase();
  if (!types.includes(type))
    throw new UserError(
      `--inventory: "${word}" is not a type of inventory. The types are ${enumerate(types, 10)}.`,
    );
  if (!DNS_LABEL.test(namespace ?? 'default') || !DNS_NAME.test(name))
    throw new UserError(
      `--inventory: cannot read "${text}". Write [TYPE:][NAMESPACE/]NAME, with lower-case letters, digits and "-".`,
    );
  return { type, namespace, name };
}

export const addressIn = (namespace: string, inventory: InventoryName): InventoryAddress => ({
  ...inventory,
  namespace: inventory.namespace ?? namespace,
});
