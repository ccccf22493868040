import { unique } from '../model/collections.ts';
import { fingerprintOf } from '../system/poll.ts';
import { valueFilesOf } from './chart.ts';
import { filesUnder, findFiles, isKptPackage } from './files.ts';
import type { Input } from './input.ts';
import { localMentions } from './kustomization-paths.ts';
import { isUrl, STDIN } from './load.ts';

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
    ...(chart ? [...filesUnder(chart.path), ...valueFilesOf(chart)] : []),
  ];
}
