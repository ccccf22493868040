// The file in the repository that an annotation or a SARIF result points at. GitHub drops one that has none.
import { groupBy, indexBy, remember } from '../../model/collections.ts';
import type { Source } from '../../model/object.ts';
import type { Report } from '../document.ts';

/** What the edge knows about the files. */
export interface RepositoryFiles {
  /** The file's path from the top of the repository; undefined if it is not in it. */
  pathOf(file: string): string | undefined;
  /** Files that name the input, such as a remote chart's values or the config. */
  readonly inputs: readonly string[];
}

export interface SourceAndApp {
  readonly source?: Source;
  readonly app?: string;
}

/** For a report whose files are not at hand: a relative path is taken at its word. */
const asWritten = (file: string): string | undefined =>
  /^(?:\/|\.\.\/|<|[^/]*:)/.test(file.replaceAll('\\', '/'))
    ? undefined
    : file.replaceAll('\\', '/').replace(/^(?:\.\/)+/, '');

/**
 * An object's own file, or else the nearest one: where its app is declared, another file of its app, the same for
 * each parent, and then the input.
 */
export function locatorFor(
  { actions, apps = [] }: Report,
  files?: RepositoryFiles,
): (subject: SourceAndApp) => Source | undefined {
  const written = [...actions, ...apps].flatMap(({ source }) => source?.file ?? []);
  const paths = new Map<string, string | undefined>();
  const onDisk = (file: string): string | undefined => remember(paths, file, () => files?.pathOf(file));
  const pathOf = [...written, ...(files?.inputs ?? [])].some(onDisk) ? onDisk : asWritten;
  const locate = (source: Source | undefined): Source | undefined => {
    const file = source && pathOf(source.file);
    return file ? { file, line: source.line } : undefined;
  };
  const topOfFirst = (names: readonly string[]): Source | undefined => {
    const file = names.find(pathOf);
    return file ? locate({ file, line: 1 }) : undefined;
  };

  const [byName, byApp] = [indexBy(apps, ({ name }) => name), groupBy(actions, ({ app = '' }) => app)];
  const homes = new Map<string, Source | undefined>();
  const homeOf = (name: string): Source | undefined => {
    if (homes.has(name)) return homes.get(name);
    // Set first, so that parents which form a circle in an edited report end the search.
    homes.set(name, undefined);
    const app = byName.get(name);
    const home =
      locate(app?.source) ??
      topOfFirst((byApp.get(name) ?? []).flatMap(({ source }) => source?.file ?? [])) ??
      (app?.parent ? homeOf(app.parent) : topOfFirst([...(files?.inputs ?? []), ...written]));
    homes.set(name, home);
    return home;
  };
  return ({ source, app = '' }) => locate(source) ?? homeOf(app);
}
