// What an AppProject forbids its Applications.
// Follows pkg/apis/application/v1alpha1/app_project_types.go and `NormalizeGitURL` in util/git/git.go of Argo CD 3.4.3.
import { globMatcher, withoutBraces } from '../../model/glob.ts';
import { kindKey, type ObjectId } from '../../model/identity.ts';
import { at, type JsonObject, listAt, textAt, textsAt } from '../../model/json.ts';
import { matchesGlob } from './settings.ts';

/** An AppProject, as it holds for one Application. */
export interface Project {
  /** For messages. */
  readonly name: string;
  /** Its lists, with those of its global projects and with the repositories and clusters that are scoped to it. */
  readonly lists: JsonObject;
  /** The Application's destination. Only the cluster's Secret has both the name and the address. */
  readonly cluster: { readonly name?: string; readonly server?: string };
}

const isDenial = (pattern: string): boolean => pattern.startsWith('!');

const passes = (pattern: string, matches: (pattern: string) => boolean): boolean =>
  isDenial(pattern) ? !matches(pattern.slice(1)) : matches(pattern);

/** Unlike kubeplan's own canonical form, it tells https from ssh. */
export const normalizedUrl = (url: string): string =>
  url
    .trim()
    .toLowerCase()
    .replace(/^([^/:]+@[^/:]+):/, '$1/')
    .replace(/^ssh:\/\/|\.git$/g, '');

export function permitsSource({ lists }: Project, url: string): boolean {
  const matches = (written: string): boolean => {
    const [pattern, text] = [normalizedUrl(written), normalizedUrl(url)];
    // A single `*` stops at a slash, unless it is the whole pattern.
    return pattern === '*' || pattern.includes('**')
      ? matchesGlob(pattern, text)
      : withoutBraces(pattern).some((each) => globMatcher(each)(text));
  };
  const patterns = textsAt(lists, 'sourceRepos');
  return (
    patterns.some((pattern) => passes(pattern, matches)) &&
    patterns.filter(isDenial).every((pattern) => passes(pattern, matches))
  );
}

/** An entry with `!` refuses even what another entry permits. A name or address that is not known passes any pattern. */
export function permitsDestination({ lists, cluster }: Project, namespace: string): boolean {
  const verdicts = listAt(lists, 'destinations').map((entry) => {
    const judge = (key: string, text: string | undefined): { fits: boolean; denies: boolean } => {
      const pattern = textAt(entry, key) ?? '';
      const fits = text === undefined ? pattern !== '' : passes(pattern, (each) => matchesGlob(each, text));
      return { fits, denies: !fits && isDenial(pattern) };
    };
    const [name, server, place] = [
      judge('name', cluster.name),
      judge('server', cluster.server),
      judge('namespace', namespace),
    ];
    if ((name.fits || server.fits) && place.fits) return 'permit';
    return name.denies || (server.denies && place.fits) || (place.denies && server.fits) ? 'deny' : 'none';
  });
  return verdicts.includes('permit') && !verdicts.includes('deny');
}

function permitsKind({ lists }: Project, id: ObjectId): boolean {
  const scope = id.namespace ? 'namespace' : 'cluster';
  const isIn = (list: string): boolean =>
    listAt(lists, list).some(
      (entry) =>
        (['group', 'kind'] as const).every((key) => matchesGlob(textAt(entry, key) ?? '', id[key])) &&
        (id.namespace !== '' || matchesGlob(textAt(entry, 'name') || '*', id.name)),
    );
  const allowsAll = id.namespace !== '' && at(lists, 'namespaceResourceWhitelist') === undefined;
  return (allowsAll || isIn(`${scope}ResourceWhitelist`)) && !isIn(`${scope}ResourceBlacklist`);
}

/** The start of a sentence that says why the project does not let the Application have this object. */
export function projectRefusal(project: Project | undefined, id: ObjectId): string | undefined {
  if (!project) return undefined;
  const what = !permitsKind(project, id)
    ? `the kind ${kindKey(id)}`
    : id.namespace && !permitsDestination(project, id.namespace) && `the namespace "${id.namespace}"`;
  return what ? `${project.name} does not permit ${what}` : undefined;
}
