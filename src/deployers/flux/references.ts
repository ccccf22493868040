// The ConfigMaps and Secrets that a Kustomization takes its variables from, and a HelmRelease its values.
import type { Variant } from '../../renderers/variants.ts';
import { describeId, idOf, isKind, named, type ObjectId } from '../../model/identity.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { at, entriesOf, listAt, recordAt, textAt, type Json } from '../../model/json.ts';
import { CONFIG_MAP, SECRET } from '../../model/kinds.ts';
import { foundValue, type Found } from '../../model/lookup.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import { withoutStringData } from '../../objects/secrets/secret-values.ts';
import type { GitOpsDeployer, Site } from '../deployer.ts';

export type Data =
  | { readonly state: 'found'; readonly entries: ReadonlyMap<string, string> }
  | { readonly state: 'absent' }
  /** `why` is a sentence that says how to supply it. */
  | { readonly state: 'unknown'; readonly why: string };

export const referencedId = (reference: Json, namespace: string): ObjectId =>
  named(
    textAt(reference, 'kind') === SECRET.kind ? SECRET : CONFIG_MAP,
    namespace,
    textAt(reference, 'name') ?? '',
  );

/** A Secret's entries are given in clear, and the caller passes them through `variant.secret`. */
export function referencedData(id: ObjectId, found: Found<Manifest>, variant: Variant): Data {
  if (found.state === 'absent') return found;
  if (found.state === 'unknown')
    return { state: 'unknown', why: `${describeId(id)} is not known (${found.why}); --assume supplies it.` };
  const object = withoutStringData(variant.read(found.value));
  const text = (value: Json): string =>
    isKind(id, SECRET) ? Buffer.from(String(value ?? ''), 'base64').toString() : String(value ?? '');
  return {
    state: 'found',
    entries: new Map(entriesOf(recordAt(object, 'data')).map(([key, value]) => [key, text(value)])),
  };
}

/** Whether a key's value only stands in for one that SOPS has encrypted. Its bytes are then no text. */
export const isStandIn = (found: Found<Manifest>, key: string): boolean =>
  foundValue(found)?.unknownFields?.some((place) => place.at(-1) === key) === true;

const SOURCE_GROUP = 'source.toolkit.fluxcd.io';

/** The source that a reference names. Its namespace defaults to that of the object which has the reference. */
export const sourceIdOf = (owner: KubeObject, reference = at(owner, 'spec', 'sourceRef')): ObjectId => ({
  group: SOURCE_GROUP,
  kind: textAt(reference, 'kind') ?? '',
  namespace: textAt(reference, 'namespace') || idOf(owner).namespace,
  name: textAt(reference, 'name') ?? '',
});

/** What a Kustomization and a HelmRelease say alike about where they deploy, and after what. */
export function placementOf(
  declaration: KubeObject,
  namespace: string,
): Awaited<ReturnType<GitOpsDeployer['describe']>> {
  const id = idOf(declaration);
  const kubeConfig = ['secretRef', 'configMapRef']
    .map((key) => textAt(declaration, 'spec', 'kubeConfig', key, 'name'))
    .find(Boolean);
  return {
    destination: {
      namespace,
      cluster: kubeConfig ? { name: `the one in the kubeconfig ${id.namespace}/${kubeConfig}` } : undefined,
    },
    dependsOn: listAt(declaration, 'spec', 'dependsOn').map((each) => ({
      ...id,
      namespace: textAt(each, 'namespace') || id.namespace,
      name: textAt(each, 'name') ?? '',
    })),
  };
}

/** The content of the objects that the references name, as text that differs whenever that does. */
export const referencedTexts = (
  references: readonly Json[],
  namespace: string,
  site: Site,
): Promise<string[]> =>
  Promise.all(
    references.map(async (reference) => {
      const found = await site.find(referencedId(reference, namespace));
      return stringifyJson(
        found.state === 'found' ? [found.value.object.data, found.value.object.stringData] : found.state,
      );
    }),
  );
