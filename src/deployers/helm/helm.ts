// A Helm release as an inventory: the deployed revision's manifest, and the rules of `helm upgrade --install`.

import type { Cluster } from '../../cluster/cluster.ts';
import type { Opened } from '../../inventory/inventory.ts';
import { inNamespaceOf, type Located, type Reference } from '../../inventory/reference.ts';
import { parseRendered, withoutHooks } from '../../manifests/helm-output.ts';
import { indexBy } from '../../model/collections.ts';
import { idOf, keyOf, type ObjectId, qualifiedName } from '../../model/identity.ts';
import { annotationOf, type KubeObject, labelOf, type Manifest, withMarks } from '../../model/object.ts';
import { count } from '../../model/words.ts';
import { readRelease, storageOf } from './release.ts';

const MANAGED_BY = 'app.kubernetes.io/managed-by';
const [RELEASE_NAME, RELEASE_NAMESPACE] = ['meta.helm.sh/release-name', 'meta.helm.sh/release-namespace'];
const POLICY = 'helm.sh/resource-policy';

/** Helm creates these on install if they are missing. They are no part of the release, and never upgraded. */
const isFromCrds = ({ template = '' }: Manifest): boolean => /^(?:charts\/[^/]+\/)*crds\//.test(template);

export async function openHelm(
  reference: Reference,
  { reader, mapper }: Cluster,
  input: Located,
): Promise<Opened> {
  const { type, namespace, name } = reference;
  const release = await readRelease(reference, reader);
  const idIn = (object: KubeObject): ObjectId => {
    const id = idOf(inNamespaceOf(reference, object));
    return mapper.preferred(id)?.namespaced === false ? { ...id, namespace: '' } : id;
  };
  const deployed = indexBy(
    parseRendered(release?.manifest ?? '', `the manifest of the Helm release ${name}`),
    ({ object }) => keyOf(idIn(object)),
  );
  const deployedAs = (object: KubeObject): Manifest | undefined => deployed.get(keyOf(idIn(object)));

  const { manifests, notices } = withoutHooks(input.manifests);
  const crds = new Set(manifests.filter(isFromCrds).map(({ object }) => keyOf(idIn(object))));
  const isCrd = (object: KubeObject): boolean => crds.has(keyOf(idIn(object)));
  const remarks = [
    !release && {
      code: 'new-inventory',
      message: `There is no release ${qualifiedName(reference)}, so this is the plan of an install.`,
    },
    release &&
      crds.size > 0 && {
        code: 'helm-crds',
        message: `Helm does not upgrade the chart's crds/, so ${count(crds.size, 'object')} there ${crds.size === 1 ? 'is' : 'are'} no part of the plan.`,
      },
  ].filter((notice) => typeof notice === 'object');

  return {
    info: { type, namespace, name, id: qualifiedName(reference) },
    revision: String(release?.revision),
    members: [...deployed.values()].map(({ object }) => idIn(object)),
    sources: [storageOf(reference)],
    notices: [...remarks, ...notices],
    manifests: manifests
      .filter((manifest) => !release || !isFromCrds(manifest))
      .map((manifest) => ({
        ...manifest,
        object: inNamespaceOf(reference, manifest.object),
        unverifiedReason: input.doubtAbout?.(manifest.template ?? ''),
      })),
    mark: (object) =>
      isCrd(object)
        ? object
        : withMarks(withMarks(object, 'labels', { [MANAGED_BY]: 'Helm' }), 'annotations', {
            [RELEASE_NAME]: name,
            [RELEASE_NAMESPACE]: namespace,
          }),
    // Helm asks who owns an object only when it is new to the release.
    ownerOf(live) {
      const owner = {
        name: annotationOf(live, RELEASE_NAME) ?? '',
        namespace: annotationOf(live, RELEASE_NAMESPACE) ?? '',
      };
      const isNamed = qualifiedName(owner) === qualifiedName(reference);
      if (deployedAs(live) || (isNamed && labelOf(live, MANAGED_BY) === 'Helm')) return { is: 'us' };
      return owner.name && !isNamed
        ? { is: 'other', name: `the Helm release ${qualifiedName(owner)}` }
        : { is: 'nobody' };
    },
    keptBy(live) {
      // An upgrade reads the policy from the live object, and an uninstall from the stored manifest.
      const policy = annotationOf(input.destroy ? deployedAs(live)?.object : live, POLICY);
      return policy === 'keep' || (input.destroy && policy !== undefined)
        ? `${POLICY}: ${policy}`
        : undefined;
    },
    deployer: {
      name: 'Helm',
      manager: 'helm',
      force: release?.isServerSide === false,
      takesOver: false,
      skips: (manifest, live) => (live && isCrd(manifest) ? 'crds/' : undefined),
      absorbs: () => [],
      clientSide: (manifest) =>
        release?.isServerSide === false
          ? { previous: deployedAs(manifest)?.object ?? manifest, ignoresDrift: true }
          : undefined,
      doubtAboutPrune: (live) => input.doubtAbout?.(deployedAs(live)?.template ?? ''),
    },
  };
}
