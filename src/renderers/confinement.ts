// A branch under review is untrusted: no link or path in its files may read a file of the runner into the report.
// Every kind of input is checked here before anything reads it.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { UserError } from '../model/errors.ts';
import { shorten } from '../model/words.ts';
import { leadsOut, leavesRepository, realPath, repositoryOf } from '../system/repository.ts';
import { readChartFiles } from './helm/chart-files.ts';
import { schemaReferencesIn } from './helm/chart-schemas.ts';
import { type LocalChart, valueFilesOf } from './helm/chart.ts';
import { parseDocuments } from '../model/yaml/documents.ts';
import type { Input } from './input.ts';
import {
  isRemote,
  kustomizationIn,
  type Mention,
  mentionsInPlugins,
  mentionsUnder,
} from './kustomize/paths.ts';
import { runKustomize } from './kustomize/kustomize.ts';
import { InputBudget } from '../model/limits.ts';
import { isUrl, STDIN } from './files/load.ts';

function refuseLink(root: string, path: string): void {
  if (leavesRepository(root, path)) throw leadsOut(`the link ${path}`);
}

/** Checks the links in a directory tree that lead to a directory, or that have a name for which `isRead` holds. */
function refuseLinksUnder(
  root: string,
  path: string,
  isRead: (name: string) => boolean,
  visited = new Set<string>(),
): void {
  const isDirectory = (each: string): boolean => existsSync(each) && statSync(each).isDirectory();
  if (!isDirectory(path) || visited.has(realPath(path))) return;
  visited.add(realPath(path));
  for (const entry of readdirSync(path, { withFileTypes: true }).filter(({ name }) => name !== '.git')) {
    const child = join(path, entry.name);
    if (entry.isSymbolicLink() && (isRead(entry.name) || isDirectory(child))) refuseLink(root, child);
    if (!entry.isFile()) refuseLinksUnder(root, child, isRead, visited);
  }
}

export const describeMention = ({ file, entry }: Pick<Mention, 'file' | 'entry'>): string =>
  `${file}: the path "${shorten(entry.replace(/\/\/[^/]*@/, '//'), 200)}"`;

function refuseMention(root: string, { file, entry, path }: Mention): void {
  // An inline patch stands where a path can, and holds what looks like one.
  if (/\s/.test(entry) && !existsSync(path)) return;
  const shown = describeMention({ file, entry });
  if (isAbsolute(entry) || /^(?:git::)?file:/i.test(entry) || leavesRepository(root, path))
    throw leadsOut(shown);
  // kustomize hands the ref to git as it is, and git would take it for an option.
  const query = new URLSearchParams(isRemote(entry) ? entry.replace(/^[^?]*/, '') : '');
  if ([...query.values()].some((value) => value.startsWith('-')))
    throw new UserError(`${shown} has a ref that starts with "-". Name a branch, a tag or a commit.`);
}

async function confineKustomization(root: string, directory: string): Promise<void> {
  const builtPlugins: Mention[] = [];
  for (const found of mentionsUnder(directory)) {
    refuseMention(root, found);
    if (found.role === 'plugin' && kustomizationIn(found.path)) builtPlugins.push(found);
  }
  // A patch in such a directory can add a path to a config. Inner ones come last in the scan, and must be safe to build.
  for (const plugin of builtPlugins.toReversed()) {
    const configs = parseDocuments(
      await runKustomize(plugin.path, new InputBudget(), { untrusted: true }),
      plugin.path,
    );
    for (const found of mentionsInPlugins(
      configs.map(({ value }) => value),
      plugin,
    ))
      refuseMention(root, found);
  }
}

async function confineChart(root: string, chart: string): Promise<void> {
  refuseLinksUnder(root, chart, () => true);
  if (existsSync(chart)) confineSchemas({ name: chart, files: await readChartFiles(chart) });
}

export function confineSchemas({ name, files }: Omit<LocalChart, 'path'>): void {
  const found = schemaReferencesIn(files).find(({ leadsTo }) => leadsTo === 'file');
  if (found) throw leadsOut(`${name}/${found.file}: the reference "${shorten(found.reference, 200)}"`);
}

/** A path that is written within a repository may not be a link out of it. */
export function confinePath(path: string, root = repositoryOf(path)): void {
  if (root) refuseLink(root, path);
}

const isManifestLike = (name: string): boolean => /\.(?:ya?ml|json)$|^Kptfile$|^\.krmignore$/.test(name);

/** `rootOf` gives the repository of each path. A path that has none is the user's own, and is read as it is. */
export async function confineInput(
  { files, kustomization, chart }: Input,
  rootOf: (path: string) => string | undefined = repositoryOf,
): Promise<void> {
  const within = async (path: string, check: (root: string) => Promise<void> | void): Promise<void> => {
    const root = rootOf(path);
    if (!root) return;
    refuseLink(root, path);
    await check(root);
  };
  for (const path of [...files, ...(chart ? valueFilesOf(chart) : [])].filter(
    (each) => each !== STDIN && !isUrl(each),
  ))
    await within(path, (root) => refuseLinksUnder(root, path, isManifestLike));
  if (kustomization) await within(kustomization, (root) => confineKustomization(root, kustomization));
  if (chart && !chart.remote) await within(chart.path, (root) => confineChart(root, chart.path));
}
