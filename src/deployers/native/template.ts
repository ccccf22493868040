// Decides which inventory an app uses: the one that is named, or the template among its manifests.
import { addressIn, type InventoryAddress, type InventoryName } from '../../cluster/inventory/name.ts';
import { UserError } from '../../model/errors.ts';
import { idOf, isKind } from '../../model/identity.ts';
import { CONFIG_MAP } from '../../model/kinds.ts';
import { describeSource, ID_LABEL, labelOf, type Manifest, type Source } from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import { asKptTemplate, isKpts } from '../kpt/template.ts';

function asTemplate({ object, source }: Manifest): InventoryName | undefined {
  if (!labelOf(object, ID_LABEL)) return undefined;
  const id = idOf(object);
  if (!isKind(id, CONFIG_MAP))
    throw new UserError(
      `${describeSource(source)}: a ${id.kind} cannot be an inventory. Remove its label ${ID_LABEL}.`,
    );
  return { type: 'configmap', namespace: id.namespace || undefined, name: id.name, template: object };
}

export interface Templated {
  readonly template?: InventoryName & { readonly source: Source };
  /** The manifests to apply: a template never is. */
  readonly manifests: readonly Manifest[];
}

export function findTemplate(all: readonly Manifest[]): Templated {
  const kpts = all.filter(isKpts);
  const found = all.flatMap((manifest) => {
    const name = kpts.includes(manifest) ? asKptTemplate(manifest, kpts) : asTemplate(manifest);
    return name ? [{ manifest, name }] : [];
  });
  const [first, second] = found;
  if (second)
    throw new UserError(
      `there are several inventory templates: ${enumerate(found.map(({ manifest }) => describeSource(manifest.source)))}. Plan one package at a time.`,
    );
  return {
    template: first && { ...first.name, source: first.manifest.source },
    manifests: all.filter((manifest) => manifest !== first?.manifest && !kpts.includes(manifest)),
  };
}

/** A name that means the template gets the template's id, labels and annotations. */
export function chooseInventory(
  given: InventoryName | undefined,
  template: InventoryName | undefined,
  namespace: string,
): InventoryAddress | undefined {
  const own = template && addressIn(namespace, template);
  const meansTemplate =
    !given ||
    (!given.template &&
      given.type === own?.type &&
      given.name === own.name &&
      (given.namespace ?? own.namespace) === own.namespace);
  return meansTemplate ? own : addressIn(namespace, given);
}
