// From a Flux source to its files.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isEmptyInput, NO_INPUT } from '../../renderers/input.ts';
import { fromTop, type Tree } from '../../sources/tree.ts';
import { remember } from '../../model/collections.ts';
import { Unrendered, UserError } from '../../model/errors.ts';
import { describeId, idOf, keyOf, type ObjectId } from '../../model/identity.ts';
import { at, listAt, textAt, textsAt } from '../../model/json.ts';
import { foundValue } from '../../model/lookup.ts';
import type { KubeObject } from '../../model/object.ts';
import { type Checkout, mappingOf, notAvailable } from '../../sources/access.ts';
import {
  checkoutOf,
  directoryCheckout,
  type GitRevision,
  isOwnRepository,
  ownCheckout,
} from '../../sources/checkouts.ts';
import { artifactInRegistry, type OciReference } from '../../sources/registry.ts';
import type { App, Site } from '../deployer.ts';
import { ARTIFACT_GENERATOR, Assembly, generateArtifact } from './artifact-generator.ts';
import { artifactOf } from './artifact.ts';
import { sourceIdOf } from './references.ts';

export interface Artifact {
  readonly tree: Tree;
  /** The commit or digest. Undefined if it is yet to be made, as for a change to this repository. */
  revision(): Promise<string | undefined>;
}

/** What bootstrap and the Flux Operator name the source of the cluster's own repository. */
const OWN_SOURCE = 'flux-system';
const MOST_NESTED = 10;

const trees = new Map<string, Tree>();
/** Many apps share a source, and so what has been read of it. */
const sharedTree = (checkout: Checkout, rules = ''): Tree =>
  remember(trees, `${checkout.root}\n${rules}`, () => artifactOf(checkout, rules));

export async function findSource(id: ObjectId, site: Pick<Site, 'find'>): Promise<KubeObject> {
  const found = await site.find(id);
  if (found.state === 'found') return found.value.object;
  throw new Unrendered(
    `its source, ${describeId(id)}, ${found.state === 'absent' ? 'does not exist' : `is not known (${found.why})`}. --assume supplies it.`,
  );
}

function gitRevisionOf(source: KubeObject | undefined): GitRevision | undefined {
  const [commit, name, range, tag, branch] = ['commit', 'name', 'semver', 'tag', 'branch'].map((key) =>
    textAt(source, 'spec', 'ref', key),
  );
  const exact = commit || name || (range ? undefined : tag ? `refs/tags/${tag}` : branch);
  return exact ? { name: exact } : range ? { range } : undefined;
}

/** Whether a GitRepository is the repository that kubeplan runs in. `root` declares the app that was followed first. */
export async function isOwnSource(id: ObjectId, root: KubeObject | undefined, site: Site): Promise<boolean> {
  if (id.kind !== 'GitRepository') return false;
  const url = textAt(foundValue(await site.find(id))?.object, 'spec', 'url');
  if (url === undefined)
    return (
      id.name === OWN_SOURCE &&
      (id.namespace === OWN_SOURCE || (root !== undefined && keyOf(sourceIdOf(root)) === keyOf(id)))
    );
  if (await isOwnRepository(url, site.sources)) return true;
  return !mappingOf(site.sources, url) && root !== undefined && keyOf(sourceIdOf(root)) === keyOf(id);
}

async function gitArtifact(id: ObjectId, app: App, site: Site, depth: number): Promise<Artifact> {
  const isOwn = await isOwnSource(id, app.root, site);
  const source = isOwn ? foundValue(await site.find(id))?.object : await findSource(id, site);
  const [url = '', revision] = [textAt(source, 'spec', 'url'), gitRevisionOf(source)];
  // The root's own files are the input, whichever revision its source is at.
  const own = isOwn
    ? await ownCheckout(isEmptyInput(app.input) && revision ? revision : { name: '' }, site.sources)
    : undefined;
  const checkout = own ?? (await checkoutOf(url, revision ?? { name: 'master' }, site.sources));
  if (
    !own &&
    at(source, 'spec', 'recurseSubmodules') === true &&
    existsSync(join(checkout.root, '.gitmodules')) &&
    !mappingOf(site.sources, url)
  )
    throw notAvailable(url, 'has submodules, which kubeplan does not fetch');

  const sparse = textsAt(source, 'spec', 'sparseCheckout').map(fromTop);
  const whole = sharedTree(checkout, textAt(source, 'spec', 'ignore'));
  const includes = listAt(source, 'spec', 'include');
  if (sparse.length + includes.length === 0) return { tree: whole, revision: checkout.commit };

  const copy = new Assembly();
  for (const path of sparse.length > 0 ? sparse : ['.']) copy.addAll(whole, path, path);
  for (const include of includes) {
    const name = textAt(include, 'repository', 'name') ?? '';
    const { tree } = await artifactFor({ ...id, name }, { ...app, input: NO_INPUT }, site, depth + 1);
    copy.addAll(tree, fromTop(textAt(include, 'fromPath') ?? ''), fromTop(textAt(include, 'toPath') || name));
  }
  return { tree: copy.toTree(whole.show), revision: checkout.commit };
}

export const ociReferenceOf = (source: KubeObject): OciReference => ({
  url: textAt(source, 'spec', 'url') ?? '',
  digest: textAt(source, 'spec', 'ref', 'digest'),
  tag: textAt(source, 'spec', 'ref', 'tag'),
  range: textAt(source, 'spec', 'ref', 'semver'),
  filter: textAt(source, 'spec', 'ref', 'semverFilter'),
  plainHttp: at(source, 'spec', 'insecure') === true,
  layer: textAt(source, 'spec', 'layerSelector', 'mediaType'),
});

async function generatedArtifact(id: ObjectId, app: App, site: Site, depth: number): Promise<Artifact> {
  for (const { object } of foundValue(await site.list(ARTIFACT_GENERATOR, id.namespace)) ?? []) {
    const sourceOf = async (alias: string): Promise<Tree> => {
      const reference = listAt(object, 'spec', 'sources').find((each) => textAt(each, 'alias') === alias);
      if (!reference)
        throw new UserError(`${describeId(idOf(object))} has no source with the alias "${alias}". Add it.`);
      return (await artifactFor(sourceIdOf(object, reference), { ...app, input: NO_INPUT }, site, depth + 1))
        .tree;
    };
    const tree = await generateArtifact(object, id.name, sourceOf);
    if (tree) return { tree, revision: async () => undefined };
  }
  throw new Unrendered(
    `no ArtifactGenerator that is known makes its source, ${describeId(id)}. --assume supplies one.`,
  );
}

export async function artifactFor(id: ObjectId, app: App, site: Site, depth = 0): Promise<Artifact> {
  if (depth > MOST_NESTED)
    throw new UserError(`${describeId(id)} is made from itself. Check what it includes or copies.`);
  if (id.kind === 'GitRepository') return gitArtifact(id, app, site, depth);
  if (id.kind === 'ExternalArtifact') return generatedArtifact(id, app, site, depth);
  const source = await findSource(id, site);
  const bucket = `https://${textAt(source, 'spec', 'endpoint')}/${textAt(source, 'spec', 'bucketName')}`;
  const mapped = id.kind === 'Bucket' ? mappingOf(site.sources, bucket) : undefined;
  if (id.kind === 'Bucket' && !mapped)
    throw notAvailable(bucket, 'is a bucket, which kubeplan does not fetch');
  if (!mapped && id.kind !== 'OCIRepository')
    throw new Unrendered(`kubeplan cannot take files from ${describeId(id)}.`);
  const checkout = mapped
    ? directoryCheckout(mapped.path)
    : await artifactInRegistry(ociReferenceOf(source), site.sources);
  return { tree: sharedTree(checkout, textAt(source, 'spec', 'ignore')), revision: checkout.commit };
}
