// A rendered chart and the deployed revision, as the planner takes them.
// Follows pkg/action/install.go and upgrade.go of Helm 3.19 and 4.2.
import type { Cluster } from '../../cluster/cluster.ts';
import { Mapper } from '../../cluster/mapper.ts';
import type { Address } from '../../cluster/paths.ts';
import { asUnverified } from '../../model/action.ts';
import { indexBy } from '../../model/collections.ts';
import { resourcesDefinedBy } from '../../model/crd.ts';
import { UserError } from '../../model/errors.ts';
import { describeId, idOf, keyOf, kindKey, type ObjectId, qualifiedName } from '../../model/identity.ts';
import { describeSource, type KubeObject, type Manifest } from '../../model/object.ts';
import { managedEntries } from '../../objects/ssa/managed-fields.ts';
import { factsOf } from '../../plan/facts.ts';
import type { Package } from '../../plan/rules.ts';
import type { App } from '../deployer.ts';
import { storageOf } from './release.ts';
import { isFromCrds, type RenderedRelease } from './render.ts';
import { helmRules, type ReleaseFacts } from './rules.ts';

export interface ReleaseState extends Pick<
  ReleaseFacts,
  'name' | 'namespace' | 'isServerSide' | 'updatesCrds'
> {
  /** The deployed revision's objects. Undefined for an install. */
  readonly deployed: readonly Manifest[] | undefined;
  readonly storage: Address;
}

/** An object's identity once Helm has filled in the release's namespace. */
function identityIn(
  namespace: string,
  mapper: Mapper,
  manifests: readonly Manifest[],
): (object: KubeObject) => ObjectId {
  const declared = indexBy(resourcesDefinedBy(manifests.map(({ object }) => object)), kindKey);
  return (object) => {
    const id = idOf(object);
    return {
      ...id,
      namespace:
        (mapper.preferred(id) ?? declared.get(kindKey(id)))?.namespaced === false
          ? ''
          : id.namespace || namespace,
    };
  };
}

export function releasePackage(
  rendered: RenderedRelease,
  state: ReleaseState,
  app: Pick<App, 'overrides' | 'intent'>,
  mapper: Mapper,
): Package {
  const { namespace, deployed, storage, isServerSide } = state;
  const idIn = identityIn(namespace, mapper, rendered.manifests);
  const keyIn = ({ object }: Manifest): string => keyOf(idIn(object));
  const byKey = indexBy(deployed ?? [], keyIn);
  const deployedAs = (object: KubeObject): Manifest | undefined => byKey.get(keyOf(idIn(object)));
  const crds = new Set(rendered.manifests.filter(({ implied }) => implied).map(keyIn));

  // Helm writes an object as often as it is rendered, so the last one wins. Only a second create fails.
  const last = indexBy(rendered.manifests, keyIn);
  const repeated =
    !deployed &&
    !isServerSide &&
    rendered.manifests.find((each) => last.get(keyIn(each)) !== each && !each.implied);
  const twice = repeated
    ? new UserError(
        `${describeSource(repeated.source)}: ${describeId(idOf(repeated.object))} is rendered twice, so Helm fails to create it the second time. Keep one.`,
      )
    : undefined;
  return {
    manifests: [...last.values()],
    namespace,
    inventory: {
      info: { type: 'helm', ...storage, id: qualifiedName(storage) },
      members: [...byKey.values()].map(({ object }) => idIn(object)),
      sources: [storageOf(storage), ...rendered.reads],
    },
    rules: {
      ...helmRules({ ...state, deployedAs, isImplied: (id) => crds.has(keyOf(id)) }, app),
      // A template that cannot be rendered exactly may still make an object that seems to have left the release.
      conclude: (actions) =>
        actions.map((action) =>
          action.live && !action.source
            ? asUnverified(action, rendered.unverifiedReasonOf(deployedAs(action.live)?.template ?? ''))
            : action,
        ),
    },
    notices: [],
    refusal: rendered.refusal ?? twice,
  };
}

/** Helm stores the release before it applies anything, so not even the chart can bring that namespace. */
export async function namespaceRefusal(
  { namespace }: Address,
  cluster: Cluster,
): Promise<UserError | undefined> {
  const message = `the namespace "${namespace}" does not exist, and Helm has to store the release there first. Create it, as --create-namespace does.`;
  return (await factsOf(cluster).namespace(namespace)) === 'absent' ? new UserError(message) : undefined;
}

export const withoutCrds = <T extends RenderedRelease>(rendered: T): T => ({
  ...rendered,
  manifests: rendered.manifests.filter((each) => !isFromCrds(each)),
});

/** Without the release's record, the entries in `managedFields` that were kept with its members tell how it was applied. */
export const seemsServerSide = (members: readonly Manifest[] = []): boolean =>
  members.every(({ object }) => managedEntries(object).every(({ operation }) => operation === 'Apply')) ||
  members.some(({ object }) => managedEntries(object).some(({ operation }) => operation === 'Apply'));
