// Which repository a path lies in, and whether it leads out of it.
import { existsSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { UserError } from '../model/errors.ts';

/** With links resolved as far as the path exists. A link to nothing still counts as its target. */
export function realPath(path: string, hops = 0): string {
  if (existsSync(path)) return realpathSync.native(path);
  const whole = resolve(path);
  const place = join(realPath(dirname(whole), hops), basename(whole));
  try {
    return hops < MOST_LINKS ? realPath(resolve(dirname(place), readlinkSync(place)), hops + 1) : place;
  } catch {
    return place;
  }
}

const MOST_LINKS = 40;

export function isWithin(root: string, path: string): boolean {
  const inner = relative(root, path);
  return inner.split(sep)[0] !== '..' && !isAbsolute(inner);
}

const ancestorsOf = (path: string): string[] =>
  dirname(path) === path ? [path] : [...ancestorsOf(dirname(path)), path];

const isTopLevel = (directory: string): boolean => existsSync(join(directory, '.git'));

/**
 * The real path of the repository that a path on the command line is written within: git's top level, or without git
 * the current directory. Undefined for a path elsewhere. The search stops at a link that leaves a repository, so that
 * such a link cannot choose its own.
 */
export function repositoryOf(path: string): string | undefined {
  const here = realpathSync.native('.');
  const current = ancestorsOf(here).findLast(isTopLevel);
  let root: string | undefined;
  for (const ancestor of ancestorsOf(resolve(path))) {
    const real = realPath(ancestor);
    if (root && !isWithin(root, real)) break;
    // A submodule is a part of the current repository.
    if (current && isWithin(current, real)) return current;
    if (isTopLevel(real) || (!current && real === here)) root = real;
  }
  return root;
}

/** Whether reading this path would leave the repository's own files. `.git` is none of them: it can hold credentials. */
export function leavesRepository(root: string, path: string): boolean {
  const real = realPath(path);
  return !isWithin(root, real) || relative(root, real).toLowerCase().split(sep).includes('.git');
}

export const leadsOut = (what: string): UserError =>
  new UserError(
    `${what} leads out of the repository, and a branch under review may read nothing there. Replace it with a copy, or with a path inside.`,
  );

/** A file's path from the top of its repository, with forward slashes. Undefined unless it is a file in one. */
export function pathInRepository(path: string): string | undefined {
  const root = existsSync(path) && statSync(path).isFile() ? repositoryOf(path) : undefined;
  return root && !leavesRepository(root, path)
    ? relative(root, realPath(path)).replaceAll(sep, '/')
    : undefined;
}

/** The path if it is a directory, or else the nearest one above it that exists. */
export const nearestDirectory = (path: string): string =>
  existsSync(path) && statSync(path).isDirectory() ? path : nearestDirectory(dirname(path));
