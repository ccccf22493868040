// Decides which inventory a run uses: the one named by flag, or the template among the manifests.
import { asKptTemplate, isKpts } from '../deployers/kpt/template.ts';
import type { Loaded } from '../manifests/load.ts';
import { UserError } from '../model/errors.ts';
import { DNS_LABEL, DNS_NAME, idOf, isKind } from '../model/identity.ts';
import { CONFIG_MAP } from '../model/kinds.ts';
import {
  describeSource,
  ID_LABEL,
  type KubeObject,
  labelOf,
  type Manifest,
  withMetadata,
} from '../model/object.ts';
import { enumerate } from '../model/words.ts';

const INVENTORY_TYPES = ['configmap', 'resourcegroup', 'applyset', 'flux', 'helm'] as const;
export type InventoryType = (typeof INVENTORY_TYPES)[number];

export interface Reference {
  readonly type: InventoryType;
  readonly namespace: string;
  readonly name: string;
  /** The package's own copy, which gives a new inventory its id, labels and annotations. */
  readonly template?: KubeObject;
  /** The resource of an ApplySet's parent, if it was named. */
  readonly parent?: string;
}

/** Reads `[TYPE:][NAMESPACE/]NAME`. */
export function parseReference(text: string, defaultNamespace: string): Reference {
  // kubectl writes an ApplySet's parent as RESOURCE/NAME.
  const [, prefix, parent, rest] =
    /^(applyset:(?:[^/.]+\/)??)(secrets?|configmaps?|cm|[^/]+\.[^/]+)\/([^/]+)$/i.exec(text) ?? [];
  if (parent) return { ...parseReference(`${prefix}${rest}`, defaultNamespace), parent };
  const [, word = 'configmap', namespace = defaultNamespace, name = ''] =
    /^(?:([^:/]*):)?(?:([^/]*)\/)?(.*)$/s.exec(text) ?? [];
  const type = INVENTORY_TYPES.find((known) => known === word.toLowerCase());
  if (!type)
    throw new UserError(
      `--inventory: "${word}" is not a type of inventory. The types are ${enumerate(INVENTORY_TYPES)}.`,
    );
  if (!DNS_LABEL.test(namespace) || !DNS_NAME.test(name)) {
    throw new UserError(
      `--inventory: cannot read "${text}". Write [TYPE:][NAMESPACE/]NAME, with lower-case letters, digits and "-".`,
    );
  }
  return { type, namespace, name };
}

function asTemplate({ object, source }: Manifest, defaultNamespace: string): Reference | undefined {
  if (!labelOf(object, ID_LABEL)) return undefined;
  const id = idOf(object);
  if (!isKind(id, CONFIG_MAP)) {
    throw new UserError(
      `${describeSource(source)}: a ${id.kind} cannot be an inventory. Remove its label ${ID_LABEL}.`,
    );
  }
  return { type: 'configmap', namespace: id.namespace || defaultNamespace, name: id.name, template: object };
}

export interface Located extends Pick<Loaded, 'doubtAbout'> {
  readonly reference?: Reference;
  /** The manifests to apply: a template never is. */
  readonly manifests: readonly Manifest[];
  readonly destroy?: boolean;
}

export function locateInventory(
  flag: string | undefined,
  manifests: readonly Manifest[],
  defaultNamespace: string,
): Located {
  const kpts = manifests.filter(isKpts);
  const found = manifests.flatMap((manifest) => {
    const reference = kpts.includes(manifest)
      ? asKptTemplate(manifest, kpts, defaultNamespace)
      : asTemplate(manifest, defaultNamespace);
    return reference ? [{ manifest, reference }] : [];
  });
  if (found.length > 1) {
    throw new UserError(
      `there are several inventory templates: ${enumerate(found.map(({ manifest }) => describeSource(manifest.source)))}. Plan one package at a time.`,
    );
  }
  const template = found[0]?.reference;
  const given = flag === undefined ? undefined : parseReference(flag, defaultNamespace);
  const meansTemplate =
    !given ||
    (given.type === template?.type &&
      given.name === template.name &&
      (given.namespace === template.namespace || !flag?.includes('/')));
  return {
    reference: meansTemplate ? template : given,
    manifests: manifests.filter((manifest) => manifest !== found[0]?.manifest && !kpts.includes(manifest)),
  };
}

/** For a tool that is run in the inventory's namespace. A cluster-scoped object loses it again when its kind is known. */
export const inNamespaceOf = ({ namespace }: Reference, object: KubeObject): KubeObject =>
  object.metadata.namespace ? object : withMetadata(object, { namespace });
