// The files that git ignores are no part of a revision, but for the charts that Helm has fetched.
import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import ignore from 'ignore';

import { remember } from '../model/collections.ts';
import { decodeText } from '../model/encoding.ts';
import type { CommitFiles } from './git-files.ts';
import type { FileStore, Tree } from './tree.ts';

/** The archives that `helm dependency build` leaves in a chart, and their directory. */
function chartThatFetched(path: string): string | undefined {
  const [match, chart = '.'] = /^(?:(.*)\/)?charts(?:\/[^/]+\.tgz)?$/.exec(path) ?? [];
  return match === undefined ? undefined : chart;
}

export function ignoredAmong(root: string, ignored: readonly string[]): (path: string) => boolean {
  const all = new Set(ignored);
  const isHidden = (path: string): boolean =>
    path !== '.' && (all.has(path) || isHidden(posix.dirname(path)));
  const isFetchedChart = (path: string): boolean => {
    const chart = chartThatFetched(path);
    return chart !== undefined && !isHidden(chart) && existsSync(join(root, chart, 'Chart.yaml'));
  };
  return (path) => all.size > 0 && isHidden(path) && !isFetchedChart(path);
}

/** A branch could drop a rule from .gitignore, to read a file that the job has written there. */
export function ignoredAtBase(untracked: readonly string[], base: Tree): string[] {
  const rules = new Map<string, ReturnType<typeof ignore> | undefined>();
  const rulesIn = (directory: string): ReturnType<typeof ignore> | undefined =>
    remember(rules, directory, () => {
      const file = posix.join(directory, '.gitignore');
      return base.typeOf(file) === 'file' ? ignore().add(decodeText(base.read(file))) : undefined;
    });
  return untracked.filter((path) => {
    const parts = path.split('/');
    const verdicts = parts.map((_, depth) =>
      rulesIn(parts.slice(0, depth).join('/') || '.')?.test(parts.slice(depth).join('/')),
    );
    return verdicts.findLast((each) => each?.ignored || each?.unignored)?.ignored && !base.typeOf(path);
  });
}

/** The base gets the dependencies that were fetched into a chart, as long as the branch does not change what they are. */
export function withFetchedCharts(
  files: CommitFiles,
  ignored: readonly string[],
  workTree: FileStore,
): CommitFiles {
  const archives = ignored.flatMap((path) => {
    const chart = chartThatFetched(path);
    const lists = ['Chart.yaml', 'Chart.lock', 'requirements.yaml'].map((name) =>
      posix.join(chart ?? '', name),
    );
    if (!chart || lists.some((list) => files.exported.includes(list) || files.added.includes(list)))
      return [];
    const type = workTree.entryAt(path)?.type;
    return type === 'directory'
      ? workTree.list(path).map((name) => `${path}/${name}`)
      : type === 'file'
        ? [path]
        : [];
  });
  return { ...files, paths: [...files.paths, ...archives] };
}
