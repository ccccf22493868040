// A ResourceSet of the Flux Operator: templates that are filled in once for each row of inputs. Its inventory is in its status.
// Written from the documented behaviour of the ResourceSet API, as of flux-operator 0.58.
import type { Cluster } from '../../cluster/cluster.ts';
import { addressOf } from '../../cluster/paths.ts';
import { orUserError, Unrendered, UserError } from '../../model/errors.ts';
import { noticeIf } from '../../model/finding.ts';
import { idOf, type ObjectId, qualifiedName, splitApiVersion } from '../../model/identity.ts';
import { canonicalJson } from '../../model/json-text.ts';
import { listAt, recordAt, textAt } from '../../model/json.ts';
import { annotationOf, describeSource, type Manifest } from '../../model/object.ts';
import type { Package } from '../../plan/rules.ts';
import { idsOf } from '../../plan/server-side.ts';
import {
  declarationOf,
  type Deployer,
  liveDeclaration,
  type RenderJob,
  type ResolveContext,
} from '../deployer.ts';
import { withCommonMetadata } from '../flux/build.ts';
import { inventorySourcesOf, membersOf, missingNamespaceAmong, outlastsApply } from '../flux/package.ts';
import { type SetObject, withReferencedData } from './copied-data.ts';
import { findRows } from './inputs.ts';
import { OPERATOR_PREFIX } from './kinds.ts';
import { isSuspended, resourceSetRules } from './rules.ts';
import { objectsOfSet } from './templates.ts';

/** Only the filled-in objects tell which ConfigMaps and Secrets they copy, so they are made while the set is resolved. */
interface SetJob extends RenderJob {
  readonly objects: readonly SetObject[];
  readonly members: readonly ObjectId[];
  /** It was suspended in the cluster, and its manifest does not undo that. */
  readonly staysSuspended: boolean;
}

async function generate(declaration: Manifest, context: ResolveContext): Promise<SetObject[]> {
  const set = context.variant.read(declaration);
  const objects = await objectsOfSet(set, await findRows(set, context));
  return withReferencedData(
    objects.map((object) => withCommonMetadata(object, recordAt(set, 'spec'))),
    context,
  );
}

export const resourceSet: Deployer<SetJob> = {
  async place(app) {
    const dependsOn = listAt(declarationOf(app).object, 'spec', 'dependsOn').map((each) => ({
      group: splitApiVersion(textAt(each, 'apiVersion') ?? '').group,
      kind: textAt(each, 'kind') ?? '',
      namespace: textAt(each, 'namespace') ?? '',
      name: textAt(each, 'name') ?? '',
    }));
    return { destination: { namespace: '' }, dependsOn, paths: [] };
  },

  async resolve(app, context) {
    const declaration = declarationOf(app);
    const [live, mark] = [await liveDeclaration(app, context), `${OPERATOR_PREFIX}reconcile`];
    const staysSuspended =
      live !== undefined &&
      isSuspended(live) &&
      !annotationOf(declaration.object, mark) &&
      outlastsApply(live, 'metadata', 'annotations', mark);
    const objects = app.intent === 'destroy' ? [] : await orUserError(generate(declaration, context));
    if (objects instanceof UserError)
      throw objects instanceof Unrendered ? objects : objects.within(describeSource(declaration.source));
    return {
      inputs: [],
      objects,
      members: membersOf(live),
      staysSuspended,
      values: objects.map(({ object }) => object),
    };
  },

  render: async ({ objects }, { source }) => ({
    manifests: objects.map((each) => ({ ...each, source })),
    notices: [],
  }),

  packager(app, job, { manifests }) {
    const { object: set } = declarationOf(app);
    const [address, account] = [addressOf(set), textAt(set, 'spec', 'serviceAccountName')];
    const packageOf = (members: readonly ObjectId[], { mapper }: Cluster): Package => ({
      manifests,
      namespace: '',
      inventory: {
        info: { type: 'resourceset', ...address, id: qualifiedName(address) },
        revision: canonicalJson(recordAt(set, 'spec')),
        members,
        sources: inventorySourcesOf([idOf(set)], mapper),
      },
      rules: resourceSetRules(set, app, missingNamespaceAmong(manifests, mapper)),
      notices: noticeIf(
        (isSuspended(set) || job.staysSuspended) && app.intent === 'apply',
        'suspended',
        'The ResourceSet is suspended, so this happens only when it is resumed.',
      ),
      serviceAccount: account ? { namespace: address.namespace, name: account } : undefined,
    });
    return {
      readInventory: async (cluster) => packageOf(job.members, cluster),
      assumeInventory: async (previous, cluster) => packageOf(idsOf(previous), cluster),
    };
  },
};
