import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { unique } from '../model/collections.ts';
import { fingerprintOf } from '../system/poll.ts';
import { valueFilesOf } from './helm/chart.ts';
import { filesUnder, findFiles, isKptPackage } from './files/find.ts';
import type { Input } from './input.ts';
import { localMentions } from './kustomize/paths.ts';
import { isUrl, STDIN } from './files/load.ts';

/** With those of its `file://` dependencies. */
function chartFiles(chart: string, visited: Set<string>): string[] {
  if (visited.has(resolve(chart))) return [];
  visited.add(resolve(chart));
  const files = filesUnder(chart);
  const lists = files.filter((file) =>
    ['Chart.yaml', 'requirements.yaml'].some((name) => file === join(chart, name)),
  );
  const local = lists.flatMap((file) =>
    [...readFileSync(file, 'utf8').matchAll(/file:\/\/([^\s"',}]+)/g)].map(([, path = '']) =>
      join(chart, path),
    ),
  );
  return [...files, ...local.flatMap((path) => chartFiles(path, visited))];
}

/** Lists the files on which the input depends, as they are at each call. */
export function inputFiles({ files, kustomization, chart }: Input): () => string[] {
  let known = { fingerprint: '', roots: [] as string[] };
  const kustomized = (directory: string): string[] => {
    const all = unique(known.roots.flatMap((root) => filesUnder(root)));
    const fingerprint = fingerprintOf(all);
    if (fingerprint === known.fingerprint && known.roots.length > 0) return all;
    const roots = [directory, ...localMentions(directory).map(({ path }) => path)];
    const found = unique(roots.flatMap((root) => filesUnder(root)));
    known = { roots, fingerprint: fingerprintOf(found) };
    return found;
  };
  return () => [
    ...files
      .filter((path) => path !== STDIN && !isUrl(path))
      .flatMap((path) => (isKptPackage(path) ? filesUnder(path) : findFiles(path, true).files)),
    ...(kustomization ? kustomized(kustomization) : []),
    ...(chart ? [...(chart.remote ? [] : chartFiles(chart.path, new Set())), ...valueFilesOf(chart)] : []),
  ];
}
