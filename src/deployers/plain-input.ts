// Resolves the input that the command line or the config names: files as kubectl reads them, `-k`, `--chart` and `--exec`.
import { sep } from 'node:path';

import { noticeIf } from '../model/finding.ts';
import { describeId, idOf } from '../model/identity.ts';
import { enumerate } from '../model/words.ts';
import type { CacheUse } from '../renderers/cache.ts';
import type { FileList } from '../renderers/files/find.ts';
import { gatherFiles } from '../renderers/files/gather.ts';
import type { FilesInput } from '../renderers/files/load.ts';
import { withHelmPhases } from '../renderers/helm/output.ts';
import { locateInput } from '../renderers/input-paths.ts';
import { type Input, render } from '../renderers/input.ts';
import { pathBelow } from '../sources/directory.ts';
import { type Checkout, directoryCheckout, type Location, type Revision } from '../sources/revision.ts';
import { realPath, repositoryOf } from '../system/repository.ts';
import type { App, Rendered, RenderJob, ResolveContext } from './deployer.ts';

export interface FileRules extends Pick<FilesInput, 'passesOver'> {
  /** The files that one `-f` stands for. */
  find?(location: Location, recursive: boolean): FileList;
}

export async function resolvePaths(
  app: App,
  context: ResolveContext,
  { find, passesOver }: FileRules = {},
): Promise<RenderJob> {
  const [{ input }, { sources }] = [app, context];
  const { files, leftOut, ignored } = await gatherFiles(input, sources.own.revision, find);
  const inputs: Input[] = files.size > 0 ? [{ type: 'files', files, passesOver }] : [];
  if (input.kustomization) {
    const [{ gatherKustomization }, { remoteBases }] = await Promise.all([
      import('../renderers/kustomize/gather.ts'),
      import('../sources/remote-bases.ts'),
    ]);
    const location = locateInput(input.kustomization, input, sources.own.revision);
    inputs.push(await gatherKustomization(location, { flags: [], fetch: remoteBases(sources) }));
  }
  if (input.chart)
    inputs.push((await (await import('./chart-input.ts')).resolveChart(input.chart, app, context)).input);
  if (input.command) inputs.push(...(await resolveCommand(input.command, app, sources.own.revision)));
  return { inputs, leftOut, ignored };
}

/** It runs in a copy of the repository, or outside any of the current directory. */
async function resolveCommand(words: readonly string[], app: App, revision: Revision): Promise<Input[]> {
  const { commandInput } = await import('../renderers/command.ts');
  const top = repositoryOf('.') ?? realPath('.');
  const tree = top === revision.root ? revision.files : directoryCheckout(top).files;
  const location = { tree, path: pathBelow(top, realPath('.')) };
  if (!tree.typeOf(location.path) && 'sha' in revision) return [];
  // Its arguments may hold a credential.
  const name = `the command ${words[0]}`;
  return [await commandInput({ name, words, location, revision }, app.overrides.programs)];
}

/** A chart's hooks are checked, though only Helm runs them. */
export async function renderPaths({ inputs }: RenderJob, use: CacheUse): Promise<Rendered> {
  const rendered = await Promise.all(
    inputs.map(async (input) => {
      const manifests = await render(input, use);
      return input.type === 'chart' ? manifests.map(withHelmPhases) : manifests;
    }),
  );
  const hooks = rendered
    .flat()
    .filter(({ phases }) => phases)
    .map(({ object }) => describeId(idOf(object)));
  return {
    manifests: rendered.flat(),
    notices: noticeIf(
      hooks.length > 0,
      'helm-hooks',
      `Only Helm runs a chart's hooks, so they are in no count: ${enumerate(hooks)}.`,
    ),
  };
}

/**
 * The repository that a directory of the input lies in, and its path there. Outside any, the path that a declaration
 * gives it tells how deep it is.
 */
export function placeInRepository(
  directory: string,
  revision: Revision,
  declaredPath = '.',
): Checkout & { readonly path: string } {
  const real = realPath(directory);
  const implied = real.endsWith(sep + declaredPath) ? real.slice(0, -declaredPath.length - 1) : real;
  const root = repositoryOf(directory) ?? implied;
  if (root !== revision.root) return { ...directoryCheckout(root), path: pathBelow(root, real) };
  const { tree, path } = revision.locate(directory, true);
  const inRepository = revision.isConfined ? tree.realPath(path) : pathBelow(root, real);
  const files = revision.files.isIgnored(inRepository) ? tree : revision.files;
  return { files, commit: revision.commit, path: inRepository };
}
