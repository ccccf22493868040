// From a Flux source to its files. Follows the reconcilers in internal/controller of source-controller 1.8.5.
import { Unrendered, UserError } from '../../model/errors.ts';
import { describeId, idOf, keyOf, named, type ObjectId } from '../../model/identity.ts';
import { at, listAt, textAt, textsAt } from '../../model/json.ts';
import { FLUX_KUSTOMIZATION } from '../../model/kinds.ts';
import { foundValue } from '../../model/lookup.ts';
import type { KubeObject } from '../../model/object.ts';
import { mappingOf, notAvailable, type SourceAccess } from '../../sources/access.ts';
import { checkoutOf, isOwnRepository } from '../../sources/checkouts.ts';
import type { GitRevision } from '../../sources/git.ts';
import { artifactInRegistry, type OciReference } from '../../sources/registry.ts';
import type { Checkout } from '../../sources/revision.ts';
import { fromTop, type Tree } from '../../sources/tree.ts';
import type { App, ObjectFinder, ResolveContext, SourcePath } from '../deployer.ts';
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

export async function findSource(id: ObjectId, { find }: ObjectFinder): Promise<KubeObject> {
  const found = await find(id);
  if (found.state === 'found') return found.value.object;
  throw new Unrendered(
    `its source, ${describeId(id)}, ${found.state === 'absent' ? 'does not exist' : `is not known (${found.why})`}. --assume supplies it.`,
    { code: 'source-unavailable' },
  );
}

function gitRevisionOf(source: KubeObject | undefined): GitRevision | undefined {
  const [commit, name, range, tag, branch] = ['commit', 'name', 'semver', 'tag', 'branch'].map((key) =>
    textAt(source, 'spec', 'ref', key),
  );
  const exact = commit || name || (range ? undefined : tag ? `refs/tags/${tag}` : branch);
  return exact ? { name: exact } : range ? { range } : undefined;
}

const bucketUrlOf = (source: KubeObject): string =>
  `https://${textAt(source, 'spec', 'endpoint')}/${textAt(source, 'spec', 'bucketName')}`;

/** A FluxInstance's source is taken for this repository if the path that it syncs is here. A fork has no remote that says so. */
async function syncsOwnPath(
  { namespace, name }: ObjectId,
  { find, sources }: ResolveContext,
): Promise<boolean> {
  const root = foundValue(await find(named(FLUX_KUSTOMIZATION, namespace, name)))?.object;
  const path = fromTop(textAt(root, 'spec', 'path') ?? '');
  return path === '.' ? name === OWN_SOURCE : sources.own.revision.files.typeOf(path) === 'directory';
}

/** Whether a source is the repository that kubeplan runs in. */
async function isOwnSource(id: ObjectId, { follow }: App, context: ResolveContext): Promise<boolean> {
  const { object: source, implied } = foundValue(await context.find(id)) ?? {};
  const url = source && (id.kind === 'Bucket' ? bucketUrlOf(source) : textAt(source, 'spec', 'url'));
  if (url !== undefined && (await isOwnRepository(url, context.sources))) return true;
  if (follow?.ownSources.includes(keyOf(id)) || (implied && (await syncsOwnPath(id, context))))
    return url === undefined || !mappingOf(context.sources, url);
  return !source && id.kind === 'GitRepository' && id.name === OWN_SOURCE && id.namespace === OWN_SOURCE;
}

/** Undefined for what is read from the work tree, whichever branch that stands for. */
const revisionFor = ({ isRoot }: App, source: KubeObject | undefined): GitRevision | undefined =>
  isRoot || source?.kind !== 'GitRepository' ? undefined : gitRevisionOf(source);

export async function pathsInSource(
  id: ObjectId,
  paths: readonly string[],
  app: App,
  context: ResolveContext,
): Promise<SourcePath[]> {
  const [isOwn, found, remotes] = await Promise.all([
    isOwnSource(id, app, context),
    context.find(id),
    context.sources.own.remotes(),
  ]);
  const revision = revisionFor(app, foundValue(found)?.object);
  return paths.map((path) => ({
    source: keyOf(id),
    path,
    isOwn,
    isLikelyOwn:
      id.kind === 'GitRepository' && (id.name === OWN_SOURCE || (path !== '.' && remotes.length === 0)),
    revision,
  }));
}

async function gitArtifact(
  id: ObjectId,
  app: App,
  context: ResolveContext,
  depth: number,
): Promise<Artifact> {
  const { sources } = context;
  const isOwn = await isOwnSource(id, app, context);
  const source = isOwn ? foundValue(await context.find(id))?.object : await findSource(id, context);
  const url = textAt(source, 'spec', 'url') ?? '';
  const own = isOwn ? await sources.own.checkoutAt(revisionFor(app, source)) : undefined;
  const submodules = at(source, 'spec', 'recurseSubmodules') === true;
  const checkout =
    own ?? (await checkoutOf(url, gitRevisionOf(source) ?? { name: 'master' }, sources, { submodules }));

  const sparse = textsAt(source, 'spec', 'sparseCheckout').map(fromTop);
  const whole = artifactOf(checkout.files, textAt(source, 'spec', 'ignore'));
  const includes = listAt(source, 'spec', 'include');
  if (sparse.length + includes.length === 0) return { tree: whole, revision: checkout.commit };

  const copy = new Assembly();
  for (const path of sparse.length > 0 ? sparse : ['.']) copy.addAll(whole, path, path);
  for (const include of includes) {
    const name = textAt(include, 'repository', 'name') ?? '';
    const { tree } = await artifactFor({ ...id, name }, { ...app, isRoot: false }, context, depth + 1);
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

async function generatedArtifact(
  id: ObjectId,
  app: App,
  context: ResolveContext,
  depth: number,
): Promise<Artifact> {
  for (const { object } of foundValue(await context.list(ARTIFACT_GENERATOR, id.namespace)) ?? []) {
    const sourceOf = async (alias: string): Promise<Tree> => {
      const reference = listAt(object, 'spec', 'sources').find((each) => textAt(each, 'alias') === alias);
      if (!reference)
        throw new UserError(`${describeId(idOf(object))} has no source with the alias "${alias}". Add it.`);
      return (await artifactFor(sourceIdOf(object, reference), { ...app, isRoot: false }, context, depth + 1))
        .tree;
    };
    const tree = await generateArtifact(object, id.name, sourceOf);
    if (tree) return { tree, revision: async () => undefined };
  }
  throw new Unrendered(
    `no ArtifactGenerator that is known makes its source, ${describeId(id)}. --assume supplies one.`,
  );
}

export async function artifactFor(
  id: ObjectId,
  app: App,
  context: ResolveContext,
  depth = 0,
): Promise<Artifact> {
  if (depth > MOST_NESTED)
    throw new UserError(`${describeId(id)} is made from itself. Check what it includes or copies.`);
  if (id.kind === 'GitRepository') return gitArtifact(id, app, context, depth);
  if (id.kind === 'ExternalArtifact') return generatedArtifact(id, app, context, depth);
  const { sources } = context;
  const isOwn = await isOwnSource(id, app, context);
  const source = isOwn ? foundValue(await context.find(id))?.object : await findSource(id, context);
  const checkout = isOwn || !source ? sources.own.revision : await checkoutOfSource(source, sources);
  return { tree: artifactOf(checkout.files, textAt(source, 'spec', 'ignore')), revision: checkout.commit };
}

async function checkoutOfSource(source: KubeObject, sources: SourceAccess): Promise<Checkout> {
  if (source.kind === 'OCIRepository') return artifactInRegistry(ociReferenceOf(source), sources);
  if (source.kind !== 'Bucket')
    throw new Unrendered(`kubeplan cannot take files from ${describeId(idOf(source))}.`);
  const mapped = mappingOf(sources, bucketUrlOf(source));
  if (mapped) return mapped.checkout;
  throw notAvailable(bucketUrlOf(source), 'is a bucket, which kubeplan does not fetch');
}
