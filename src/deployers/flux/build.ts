// Builds a Kustomization as kustomize-controller does: kustomize, then decryption, substitution and common metadata.
import { posix } from 'node:path';
import { describeMention } from '../../renderers/confinement.ts';
import { KUSTOMIZATION_NAMES } from '../../renderers/kustomize/paths.ts';
import {
  buildOnce,
  type Gathering,
  gatherKustomization,
  type KustomizeInput,
} from '../../renderers/kustomize/gather.ts';
import { type Manifests, parseManifests } from '../../renderers/files/load.ts';
import { pathInTree, type Tree } from '../../sources/tree.ts';
import { isStandInText, type Variant } from '../../renderers/variants.ts';
import { groupBy, indexBy } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { type Finding, finding } from '../../model/finding.ts';
import { describeId, idOf, keyOf } from '../../model/identity.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { at, isEmpty, type JsonObject, leavesIn, recordAt, without } from '../../model/json.ts';
import { foundOrAbsent } from '../../model/lookup.ts';
import {
  annotationOf,
  describeSource,
  type KubeObject,
  labelOf,
  type Manifest,
  withMarks,
} from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import { isCoreSecret } from '../../objects/secrets/secret-values.ts';
import type { Checkout, SourceAccess } from '../../sources/access.ts';
import { remoteBases } from '../../sources/remote-bases.ts';
import type { Site } from '../deployer.ts';
import { artifactOf } from './artifact.ts';
import { type Controller, controllerFrom } from './controllers.ts';
import { BadSubstitution, substitute } from './envsubst.ts';
import { kustomizationAt, withSpecMerged } from './kustomization-file.ts';
import { FLUX_PREFIX } from './rules.ts';
import { decryptedFile, isEncrypted, withDecryptedData, withStandIns } from './sops.ts';
import { type PostBuild, postBuildOf } from './variables.ts';

export interface KustomizationBuild {
  readonly kustomization: Manifest;
  readonly artifact: Tree;
  readonly directory: string;
  readonly controller: Controller;
  /** Manifests that stand for the resources of a generated kustomization. */
  readonly resources?: readonly Manifest[];
}

const RESOURCES_FILE = 'kubeplan-input.yaml';
const isDisabled = (object: KubeObject, step: string): boolean =>
  [labelOf(object, FLUX_PREFIX + step), annotationOf(object, FLUX_PREFIX + step)].includes('disabled');

/** All that the build reads from the artifact. */
export async function gatherBuild(
  { artifact, directory, controller, resources }: Omit<KustomizationBuild, 'kustomization'>,
  spec: JsonObject,
  sources: SourceAccess,
): Promise<KustomizeInput> {
  if (!resources && artifact.typeOf(directory) !== 'directory')
    throw new UserError(
      `there is no directory ${artifact.show(directory)}, so Flux fails and changes nothing. Fix spec.path.`,
    );
  const own = resources
    ? { resources: resources.length > 0 ? [RESOURCES_FILE] : [] }
    : kustomizationAt(artifact, directory);
  const merged = withSpecMerged(
    own,
    spec,
    controller,
    (path) => artifact.typeOf(pathInTree(directory, path) ?? '.') !== undefined,
  );
  const given = resources?.map(({ object }) => stringifyJson(object)).join('\n---\n');
  const fetch: Gathering['fetch'] = (mention) => {
    if (controller.flag('no-remote-bases') !== 'true') return remoteBases(sources)(mention);
    throw new UserError(
      `${describeMention(mention)} is remote, and the controller runs with --no-remote-bases. Keep a copy in the repository.`,
    );
  };
  const added = new Map(given ? [[posix.join(directory, RESOURCES_FILE), Buffer.from(given)]] : []);
  return gatherKustomization(
    artifact,
    directory,
    merged,
    { flags: ['--load-restrictor=LoadRestrictionsNone'], fetch },
    added,
  );
}

/** Manifests have their `sops` key through the build, and are decrypted after it. */
const isManifestFile = (content: Buffer): boolean => /^"?kind"?:/m.test(content.toString());

function withDecryptedFiles(input: KustomizeInput, variant: Variant): KustomizeInput {
  const files = [...input.files].map(([path, content]) =>
    isEncrypted(content) &&
    !isManifestFile(content) &&
    !input.configFiles.has(path) &&
    !KUSTOMIZATION_NAMES.includes(posix.basename(path))
      ? ([path, decryptedFile(content, input.show(path), variant)] as const)
      : ([path, content] as const),
  );
  return { ...input, files: new Map(files) };
}

function substituted(
  text: string,
  { object, source }: Manifest,
  { valueOf }: PostBuild,
  isStrict: boolean,
): { text: string; findings: Finding[] } {
  const fault = (why: string, advice: string): UserError =>
    new UserError(
      `${describeSource(source)}: Flux cannot substitute in ${describeId(idOf(object))}: ${why}. ${advice}`,
    );
  const escape = `Write "$\${" for a plain "\${", or annotate the object ${FLUX_PREFIX}substitute: disabled.`;
  const unset = new Set<string>();
  try {
    const result = substitute(text, (name, hasDefault) => {
      const value = valueOf(name);
      if (value === undefined && !hasDefault) unset.add(`\${${name}}`);
      return value ?? '';
    });
    if (unset.size > 0 && isStrict) throw fault(`nothing sets ${enumerate([...unset])}`, `Set it. ${escape}`);
    const warning = `Nothing sets ${enumerate([...unset])}, so Flux puts an empty string there. ${escape}`;
    return { text: result, findings: unset.size > 0 ? [finding('missing-reference', warning)] : [] };
  } catch (error) {
    throw error instanceof BadSubstitution ? fault(error.message, escape) : error;
  }
}

export const withCommonMetadata = (object: KubeObject, spec: JsonObject): KubeObject =>
  (['labels', 'annotations'] as const)
    .filter((map) => !isEmpty(recordAt(spec, 'commonMetadata', map)))
    .reduce((marked, map) => withMarks(marked, map, recordAt(spec, 'commonMetadata', map)), object);

export async function buildKustomization(
  build: KustomizationBuild,
  site: Site,
  variant: Variant,
): Promise<Pick<Manifests, 'manifests' | 'notices'>> {
  const { controller, resources } = build;
  const kustomization = variant.read(build.kustomization);
  const spec = recordAt(kustomization, 'spec');
  const gathered = await gatherBuild(build, spec, site.sources);
  const { documents } = await buildOnce(spec.decryption ? withDecryptedFiles(gathered, variant) : gathered);
  const origins = groupBy(
    resources?.toSorted((a, b) => idOf(b.object).name.length - idOf(a.object).name.length) ?? [],
    ({ object }) => object.kind,
  );

  const decrypted = documents.map(({ text, manifest }) => {
    const { object } = manifest;
    const source =
      origins.get(object.kind)?.find((each) => idOf(object).name.includes(idOf(each.object).name))?.source ??
      manifest.source;
    const decrypts = spec.decryption !== undefined && !isDisabled(object, 'decrypt');
    if (!decrypts && isCoreSecret(object) && object.sops)
      throw new UserError(
        `${describeSource(source)}: ${describeId(idOf(object))} is encrypted with SOPS, and the Kustomization does not decrypt it. Set spec.decryption.`,
      );
    const hasSops = decrypts && at(object, 'sops', 'mac') !== undefined;
    const clear = hasSops ? withStandIns(text, variant) : text;
    const read = (current: string): KubeObject => {
      const parsed =
        current === text
          ? object
          : (parseManifests(current, `${source.file} (after substitution)`)[0]?.object ?? object);
      const bare = hasSops ? (without(parsed, 'sops') as KubeObject) : parsed;
      return decrypts ? withDecryptedData(bare, variant) : bare;
    };
    return { text: clear, read, manifest: { object: read(clear), source } };
  });

  // A ConfigMap of the build itself is read from the cluster, and so counts from the next reconcile on.
  const own = indexBy(decrypted, ({ manifest }) => keyOf(idOf(manifest.object)));
  const find: Site['find'] = async (id) => {
    const { manifest } = own.get(keyOf(id)) ?? {};
    const standIns = [...leavesIn(manifest?.object)]
      .filter(([leaf]) => isStandInText(leaf))
      .map(([, place]) => place);
    return manifest ? foundOrAbsent({ ...manifest, unknownFields: standIns }) : site.find(id);
  };
  const postBuild = spec.postBuild ? await postBuildOf(kustomization, find, variant) : undefined;
  const isStrict = controller.gate('StrictPostBuildSubstitutions') ?? controller.isAtLeast(1, 9);

  const manifests = decrypted.map(({ text, read, manifest }): Manifest => {
    const result =
      postBuild && !postBuild.isSkipped && !isDisabled(manifest.object, 'substitute')
        ? substituted(text, manifest, postBuild, isStrict)
        : { text, findings: [] };
    const object = result.text === text ? manifest.object : read(result.text);
    return { ...manifest, object: withCommonMetadata(object, spec), findings: result.findings };
  });
  return { manifests, notices: postBuild?.notices ?? [] };
}

/** A directory as the `spec.path` of a Kustomization that asks for nothing more. */
export function gatherDirectory(
  { checkout, directory }: { checkout: Checkout; directory: string },
  sources: SourceAccess,
): Promise<KustomizeInput> {
  return gatherBuild(
    {
      artifact: artifactOf(checkout),
      directory,
      controller: controllerFrom('kustomize-controller', undefined),
    },
    {},
    sources,
  );
}
