// Builds a Kustomization as kustomize-controller does: kustomize, then decryption, substitution and common metadata.
// Follows `build` in internal/controller/kustomization_controller.go of kustomize-controller 1.8.5.
import { posix } from 'node:path';

import { indexBy, oncePer, remember } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { finding, type Finding } from '../../model/finding.ts';
import { describeId, idOf, keyOf } from '../../model/identity.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { at, isEmpty, type JsonObject, leavesIn, recordAt, without } from '../../model/json.ts';
import { InputBudget } from '../../model/limits.ts';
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
import { UNKEPT } from '../../renderers/cache.ts';
import { parseManifests } from '../../renderers/files/load.ts';
import type { Input } from '../../renderers/input.ts';
import {
  buildKustomization,
  type BuiltObject,
  type KustomizationInput,
  nameIn,
  originTracer,
} from '../../renderers/kustomize/build.ts';
import { KUSTOMIZATION_NAMES } from '../../renderers/kustomize/paths.ts';
import { isStandInText, Variant } from '../../renderers/variants.ts';
import type { RenderContext, Rendered } from '../deployer.ts';
import { renderPaths } from '../plain-input.ts';
import { RESOURCES_FILE } from './build-input.ts';
import { BadSubstitution, substitute } from './envsubst.ts';
import { dataOf, type ReferencedData } from './references.ts';
import { FLUX_PREFIX } from './rules.ts';
import { decryptedFile, isEncrypted, withDecryptedData, withStandIns } from './sops.ts';
import { type PostBuild, postBuildOf } from './variables.ts';

export interface KustomizationJob {
  readonly kustomization: KubeObject;
  readonly build: KustomizationInput;
  /** Inputs whose manifests stand for the resources of a generated kustomization. */
  readonly resources?: readonly Input[];
  readonly variables: readonly ReferencedData[];
  /** A variable that nothing sets fails the build. */
  readonly isStrict: boolean;
}

const isDisabled = (object: KubeObject, step: string): boolean =>
  [labelOf(object, FLUX_PREFIX + step), annotationOf(object, FLUX_PREFIX + step)].includes('disabled');

async function withResources(build: KustomizationInput, resources: readonly Input[]): Promise<BuiltObject[]> {
  const manifests = (await renderPaths({ inputs: resources }, UNKEPT)).manifests.filter(
    ({ phases }) => !phases,
  );
  if (manifests.length === 0) return [];
  const text = manifests.map(({ object }) => stringifyJson(object)).join('\n---\n');
  const files = new Map([...build.files, [posix.join(build.directory, RESOURCES_FILE), Buffer.from(text)]]);
  const sourceOf = originTracer(manifests.map(({ object, source }) => ({ ...idOf(object), source })));
  return (await buildKustomization({ ...build, files }, UNKEPT)).map(({ text, manifest }) => ({
    text,
    manifest: { ...manifest, source: sourceOf(manifest.object) ?? manifest.source },
  }));
}

/** Manifests have their `sops` key through the build, and are decrypted after it. */
const isManifestFile = (content: Buffer): boolean => /^"?kind"?:/m.test(content.toString());

function withDecryptedFiles(input: KustomizationInput, variant: Variant): KustomizationInput {
  const files = [...input.files].map(([path, content]) =>
    isEncrypted(content) &&
    !isManifestFile(content) &&
    !input.configFiles?.has(path) &&
    !KUSTOMIZATION_NAMES.includes(posix.basename(path))
      ? ([path, decryptedFile(content, nameIn(input, path), variant)] as const)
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
  const [unset, budget] = [new Set<string>(), new InputBudget()];
  try {
    const result = substitute(text, (name, hasDefault) => {
      const value = valueOf(name);
      if (value === undefined && !hasDefault) unset.add(`\${${name}}`);
      budget.spendBytes(value?.length ?? 0, source.file);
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

/** What a built object has become, by its text. Both revisions, and each pass over an app, mostly substitute alike. */
const substitutionsOf = oncePer<KubeObject, Map<string, KubeObject>>(() => new Map());

export async function renderKustomization(
  { kustomization, build, resources, variables, isStrict }: KustomizationJob,
  { variant, mayKeep }: RenderContext,
): Promise<Rendered> {
  const spec = recordAt(kustomization, 'spec');
  const input = spec.decryption ? withDecryptedFiles(build, variant) : build;
  const built = await (resources ? withResources(input, resources) : buildKustomization(input, { mayKeep }));

  const decrypted = built.map(({ text, manifest: { object, source } }) => {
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
          : remember(
              substitutionsOf(object),
              current,
              () => parseManifests(current, `${source.file} (after substitution)`)[0]?.object ?? object,
            );
      const bare = hasSops ? (without(parsed, 'sops') as KubeObject) : parsed;
      return decrypts ? withDecryptedData(bare, variant) : bare;
    };
    return { text: clear, read, manifest: { object: read(clear), source } };
  });

  // A ConfigMap of the build itself is read from the cluster, and so counts from the next reconcile on.
  const own = indexBy(decrypted, ({ manifest }) => keyOf(idOf(manifest.object)));
  const current = variables.map((reference): ReferencedData => {
    const object = own.get(keyOf(reference.id))?.manifest.object;
    const unknownFields = [...leavesIn(object)]
      .filter(([leaf]) => isStandInText(leaf))
      .map(([, place]) => place);
    return object
      ? { ...reference, why: undefined, ...dataOf(reference.id, { object, unknownFields }) }
      : reference;
  });
  const postBuild = spec.postBuild ? postBuildOf(kustomization, current, variant) : undefined;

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
