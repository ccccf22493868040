// A helmfile, as an app that has no objects of its own and whose children are its releases. helmfile keeps no record:
// it uninstalls only a release with `installed: false`, and one that leaves the file stays in the cluster.
import { basename, dirname, posix } from 'node:path';

import type { Cluster } from '../../cluster/cluster.ts';
import { groupBy, unique } from '../../model/collections.ts';
import { decodeText } from '../../model/encoding.ts';
import { orUserError, Unrendered, UserError } from '../../model/errors.ts';
import { DNS_LABEL, DNS_NAME } from '../../model/identity.ts';
import { shorten } from '../../model/words.ts';
import type { Package } from '../../plan/rules.ts';
import { withoutInventory } from '../../plan/server-side.ts';
import { type HelmfilePaths, NO_PATHS } from '../../renderers/input-paths.ts';
import { renderAll } from '../../renderers/input.ts';
import { unavailable } from '../../renderers/unavailable.ts';
import type { Location } from '../../sources/revision.ts';
import { type Files, filesInTree, pathInTree } from '../../sources/tree.ts';
import { cliUtilsRules } from '../cli-utils.ts';
import type { App, Deployer, RenderJob, ResolveContext } from '../deployer.ts';
import { placeInRepository } from '../plain-input.ts';
import { buildHelmfile, type Helmfile } from './evaluate.ts';
import { type HelmfileRelease, idOfRelease, needsOf } from './state.ts';

export function helmfileOf(
  { overrides }: App,
  { path, environment = 'default', context }: HelmfilePaths,
  { revision }: ResolveContext['sources']['own'],
): Helmfile {
  const { files: tree, path: directory } = placeInRepository(dirname(path), revision);
  const location = { tree, path: posix.join(directory, basename(path)) };
  if (!tree.typeOf(location.path))
    throw new UserError(
      `there is no helmfile at ${path}. Pass --helmfile a state file, or a directory of them.`,
    );
  return { location, environment, context, revision, programs: overrides.programs ?? {} };
}

const isProse = (path: string): boolean =>
  /(?:^|\/)\.git(?:hub|lab)$|\.(?:md|png|jpe?g|svg|gif)$/i.test(path);

/** What a helmfile may read, as far as its text tells: its directory, and what it names outside that. */
export function filesAround({ tree, path }: Location): Files {
  const paths = new Set(filesInTree(tree, posix.dirname(path), isProse));
  for (const file of paths)
    if (file === path || /helmfile|\.gotmpl$/.test(file))
      for (const written of decodeText(tree.read(file)).match(/\.\.\/[\w./-]*/g) ?? []) {
        // A template may go on where the path ends.
        const named = pathInTree(posix.dirname(file), written);
        const place = named && (tree.typeOf(named) ? named : posix.dirname(named));
        for (const each of place ? filesInTree(tree, place, isProse) : []) paths.add(each);
      }
  return new Map([...paths].map((file) => [file, tree.read(file)]));
}

/** `namespace` is for the releases that name none. */
export function releaseApps(parent: App, releases: readonly HelmfileRelease[], namespace: string): App[] {
  const addressOf = (release: HelmfileRelease): string => `${release.namespace || namespace}/${release.name}`;
  const namesakes = groupBy(releases, addressOf);
  const nameOf = (release: HelmfileRelease): string => {
    const isAmbiguous = namesakes.get(addressOf(release))?.some(({ context }) => context !== release.context);
    return `${parent.follow?.prefix ?? ''}release/${addressOf(release)}${isAmbiguous && release.context ? `@${release.context}` : ''}`;
  };
  return [...groupBy(releases, nameOf)].map(([name, [first, ...twins]]): App => {
    // State files may share a release, of which one installs it.
    const [release = first, second] = [first, ...twins].filter(({ isInstalled }) => isInstalled);
    if (second)
      throw new UserError(
        `the release ${addressOf(release)} is in ${release.file} and in ${second.file}. Keep one.`,
      );
    const { spec, context } = release;
    const address = { namespace: release.namespace || namespace, name: release.name };
    if (!DNS_LABEL.test(address.namespace) || !DNS_NAME.test(address.name))
      throw new UserError(
        `${release.file}: Helm refuses the release "${shorten(addressOf(release), 200)}". Use lower-case letters, digits and "-".`,
      );
    return {
      name,
      deployer: 'helmfile-release',
      input: {
        ...NO_PATHS,
        helmfile: parent.input.helmfile && { ...parent.input.helmfile, release: idOfRelease(release) },
      },
      inventory: { type: 'helm', ...address },
      destination: { context: context || undefined, namespace: address.namespace },
      intent: release.isInstalled ? 'apply' : 'destroy',
      overrides: {
        ...parent.overrides,
        allowEmpty: true,
        force: parent.overrides.force ?? (spec.forceConflicts === true || undefined),
        policy: parent.overrides.policy ?? (spec.takeOwnership === true ? 'force-adopt' : undefined),
      },
      follow: parent.follow,
      after: needsOf(release, releases).map(nameOf),
    };
  });
}

interface HelmfileJob extends RenderJob {
  readonly children: readonly App[];
}

export const helmfile: Deployer<HelmfileJob> = {
  async resolve(app, context) {
    const paths = app.input.helmfile;
    if (!paths) return { inputs: [], children: [] };
    const file = helmfileOf(app, paths, context.sources.own);
    const { tree } = file.location;
    const built = paths.isNamed
      ? await orUserError(buildHelmfile(file, 'actual'))
      : new Unrendered(
          `a helmfile can run any program, so kubeplan runs one only if the command line names it. Pass --helmfile ${paths.path}.`,
        );
    if (built instanceof Unrendered)
      return { inputs: [unavailable(built, filesAround(file.location))], children: [] };
    if (built instanceof UserError) throw built;
    const states = unique(built.releases.flatMap((release) => release.file ?? []));
    return {
      inputs: [],
      children: releaseApps(app, built.releases, await context.namespace()),
      consulted: states.filter((path) => tree.typeOf(path) === 'file').map(tree.read),
    };
  },

  render: async ({ inputs, children }, context) => ({
    manifests: await renderAll(inputs, context),
    notices: [],
    children,
  }),

  packager(app) {
    const empty = async ({ namespace }: Cluster): Promise<Package> => ({
      ...withoutInventory(undefined),
      manifests: [],
      namespace,
      rules: cliUtilsRules(undefined, app.overrides),
      notices: [],
    });
    return { readInventory: empty, assumeInventory: (_, cluster) => empty(cluster) };
  },
};
