// Where the work tree and the base revision each get their sources from.
import { join, relative } from 'node:path';

import type { SourceAccess } from '../sources/access.ts';
import { workTreeRepository } from '../sources/checkouts.ts';
import { permissionsOfBranch, TRUSTED } from '../sources/permissions.ts';
import type { Revision } from '../sources/revision.ts';
import { isWithin, realPath, repositoryOf } from '../system/repository.ts';

export interface SourceOptions {
  readonly offline?: boolean;
  readonly mappings?: readonly { readonly url: string; readonly path: string }[];
}

/** `near` is a path of the input. With a `base`, the work tree is a branch under review. */
export function workTreeSources(
  near: string,
  { offline = false, mappings = [] }: SourceOptions = {},
  base?: Revision,
): SourceAccess {
  return {
    offline,
    isRestricted: offline || mappings.length > 0 || base !== undefined,
    mappings: mappings.map((mapping) => ({
      ...mapping,
      root: repositoryOf(mapping.path) ?? realPath(mapping.path),
    })),
    own: workTreeRepository(base?.root ?? repositoryOf(near) ?? realPath('.'), base?.ref),
    ...(base ? permissionsOfBranch(base, process.argv.slice(2)) : TRUSTED),
  };
}

export function sourcesAtBase(branch: SourceAccess, { root, tree, commit }: Revision): SourceAccess {
  const moved = (path: string): string =>
    isWithin(root, realPath(path)) ? join(tree, relative(root, realPath(path))) : path;
  return {
    ...branch,
    mappings: branch.mappings.map((mapping) => ({
      url: mapping.url,
      path: moved(mapping.path),
      root: moved(mapping.root),
    })),
    // Its files have the names of the work tree's, so that an equal build is shared between the two.
    own: {
      ...branch.own,
      checkout: { root: tree, commit: async () => commit, show: branch.own.checkout.show },
    },
    ...TRUSTED,
  };
}
