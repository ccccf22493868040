// Gathers what a Kustomization's build reads from its artifact.
import { UserError } from '../../model/errors.ts';
import { stringifyJson } from '../../model/json-text.ts';
import type { JsonObject } from '../../model/json.ts';
import { CONFIG_NAME } from '../../renderers/files/find.ts';
import type { KustomizationInput } from '../../renderers/kustomize/build.ts';
import { gatherKustomization, type GatherOptions } from '../../renderers/kustomize/gather.ts';
import { describeMention } from '../../renderers/kustomize/paths.ts';
import type { SourceAccess } from '../../sources/access.ts';
import { remoteBases } from '../../sources/remote-bases.ts';
import type { Location } from '../../sources/revision.ts';
import { WhileFilesStay } from '../../sources/same-files.ts';
import { pathInTree, type Tree } from '../../sources/tree.ts';
import { artifactOf } from './artifact.ts';
import { type Controller, controllerFrom } from './controllers.ts';
import { kustomizationAt, withSpecMerged } from './kustomization-file.ts';

/** Stands for the resources where an input takes the directory's place. */
export const RESOURCES_FILE = 'kubeplan-input.yaml';

interface BuildSettings {
  readonly spec: JsonObject;
  readonly controller: Controller;
  readonly hasResources?: boolean;
}

async function gather(
  location: Location,
  { spec, controller, hasResources }: BuildSettings,
  fetch: GatherOptions['fetch'],
): Promise<KustomizationInput> {
  const { tree, path: directory } = location;
  if (!hasResources && tree.typeOf(directory) !== 'directory')
    throw new UserError(
      `there is no directory ${tree.show(directory)}, so Flux fails and changes nothing. Fix spec.path.`,
    );
  const own = hasResources ? { resources: [RESOURCES_FILE] } : kustomizationAt(tree, directory);
  const exists = (path: string): boolean => tree.typeOf(pathInTree(directory, path) ?? '.') !== undefined;
  const flags = ['--load-restrictor=LoadRestrictionsNone'];
  return gatherKustomization(location, {
    flags,
    edited: withSpecMerged(own, spec, controller, exists),
    fetch,
  });
}

const gathered = new WhileFilesStay<KustomizationInput>();

/** All that the build reads from the artifact. */
export function gatherBuild(
  { tree, path }: Location,
  settings: BuildSettings,
  sources: SourceAccess,
): Promise<KustomizationInput> {
  const { spec, controller, hasResources } = settings;
  let hasRemoteBases = false;
  const fetch: GatherOptions['fetch'] = (mention) => {
    hasRemoteBases = true;
    if (controller.flag('no-remote-bases') !== 'true') return remoteBases(sources)(mention);
    throw new UserError(
      `${describeMention(mention)} is remote, and the controller runs with --no-remote-bases. Keep a copy in the repository.`,
    );
  };
  return gathered.resultOf(
    stringifyJson([path, hasResources, spec, spec.images && controller.version]),
    tree,
    (noted) => gather({ tree: noted, path }, settings, fetch),
    // What may be fetched differs between the base and a branch.
    () => !hasRemoteBases,
  );
}

/** kubeplan's config is no manifest of a directory that something else than Flux may deploy. */
const withoutConfig = (tree: Tree): Tree => ({
  ...tree,
  list: (path) => tree.list(path).filter((name) => name !== CONFIG_NAME),
});

/** A directory as the `spec.path` of a Kustomization that asks for nothing more. */
export const gatherDirectory = (
  { files, path }: { readonly files: Tree; readonly path: string },
  sources: SourceAccess,
): Promise<KustomizationInput> =>
  gatherBuild(
    { tree: withoutConfig(artifactOf(files)), path },
    { spec: {}, controller: controllerFrom('kustomize-controller', undefined) },
    sources,
  );
