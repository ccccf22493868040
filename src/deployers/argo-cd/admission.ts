// Finds an Application's project, and refuses the Application where Argo CD would before it renders anything.
// Follows `GetAppProject` and `ValidatePermissions` in util/argo/argo.go of Argo CD 3.4.3.
import { unique } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { type Notice, noticeIf } from '../../model/finding.ts';
import { describeId, idOf, named } from '../../model/identity.ts';
import { at, type Json, type JsonObject, listAt, textAt, textsAt } from '../../model/json.ts';
import { foundValue } from '../../model/lookup.ts';
import { describeSource, type KubeObject, type Manifest } from '../../model/object.ts';
import { selectorFrom, selects } from '../../model/selector.ts';
import { withoutCredentials } from '../../model/words.ts';
import type { ResolveContext } from '../deployer.ts';
import { clustersIn, destinationOf, IN_CLUSTER, repositoriesIn } from './clusters.ts';
import { APP_PROJECT, USUAL_NAMESPACE } from './kinds.ts';
import { permitsDestination, permitsSource, type Project } from './project.ts';
import { type ArgoSettings, controllerParameters, itemsIn, matchesGlob, yamlSetting } from './settings.ts';
import { sourceSpecsOf } from './sources.ts';

const LISTS = [
  'sourceRepos',
  'destinations',
  ...['cluster', 'namespace'].flatMap((scope) => [`${scope}ResourceWhitelist`, `${scope}ResourceBlacklist`]),
];

/** The lists of several projects, joined. An empty whitelist differs from none, so one that no project has stays out. */
const joinedLists = (specs: readonly (Json | undefined)[]): JsonObject =>
  Object.fromEntries(
    LISTS.filter((key) => specs.some((spec) => at(spec, key))).map((key) => [
      key,
      specs.flatMap((spec) => listAt(spec, key)),
    ]),
  );

async function globalProjectsOf(
  project: KubeObject,
  settings: ArgoSettings,
  context: ResolveContext,
): Promise<KubeObject[]> {
  const found = listAt(yamlSetting(settings, 'globalProjects'))
    .filter((entry) => selects(selectorFrom(at(entry, 'labelSelector')), project))
    .map((entry) => context.find(named(APP_PROJECT, settings.namespace, textAt(entry, 'projectName') ?? '')));
  return (await Promise.all(found)).flatMap((each) => foundValue(each)?.object ?? []);
}

/** A pattern between slashes is a regular expression. */
async function isAmongNamespaces(namespace: string, patterns: readonly string[]): Promise<boolean> {
  const expressions = patterns.flatMap((pattern) => /^\/(.*)\/$/s.exec(pattern)?.[1] ?? []);
  if (patterns.some((pattern) => matchesGlob(pattern, namespace))) return true;
  const { RE2JS } = await import('re2js');
  return expressions.some((expression) => {
    try {
      return RE2JS.compile(expression).matcher(namespace).find();
    } catch {
      // Argo CD also has lookaheads, which RE2 lacks. What cannot be judged refuses nothing.
      return true;
    }
  });
}

/** Why Argo CD does not take an Application from the namespace that this one is in. */
async function namespaceFault(
  application: KubeObject,
  project: KubeObject | undefined,
  settings: ArgoSettings,
  context: ResolveContext,
): Promise<string | undefined> {
  const { namespace } = idOf(application);
  if (namespace === settings.namespace) return undefined;
  const move = `or move the Application to "${settings.namespace}"`;
  if (project && !(await isAmongNamespaces(namespace, textsAt(project, 'spec', 'sourceNamespaces'))))
    return `${describeId(idOf(project))} takes no Applications from the namespace "${namespace}". Add it to sourceNamespaces, ${move}`;
  const watched = textAt(await controllerParameters(settings, context), 'application.namespaces');
  return watched === undefined || (await isAmongNamespaces(namespace, itemsIn(watched)))
    ? undefined
    : `Argo CD does not watch the namespace "${namespace}". Add it to application.namespaces in argocd-cmd-params-cm, ${move}`;
}

/** `isKnown` is false if the Secrets that could permit more may not be read. */
async function projectFor(
  application: KubeObject,
  object: KubeObject,
  settings: ArgoSettings,
  context: ResolveContext,
): Promise<{ project: Project; isKnown: boolean }> {
  const specs = [object, ...(await globalProjectsOf(object, settings, context))].map(({ spec }) => spec);
  const { cluster: remote } = await destinationOf(application, context);
  const plain = { name: describeId(idOf(object)), lists: joinedLists(specs), cluster: remote ?? IN_CLUSTER };
  // Listing Secrets takes a right, and the render of every app that may have one. Most projects do without.
  if (!remote && !permissionFault(application, plain)) return { project: plain, isKnown: true };

  const [clusters, repositories = []] = await Promise.all([
    clustersIn(settings.namespace, context),
    repositoriesIn(settings.namespace, context),
  ]);
  const isScoped = ({ project }: { readonly project: string }): boolean => project === object.metadata.name;
  const scoped = {
    sourceRepos: repositories.filter(isScoped).map(({ url }) => url),
    destinations: (clusters ?? [{ server: '*', project: object.metadata.name ?? '', namespaces: [] }])
      .filter(isScoped)
      .flatMap(({ server, namespaces }) =>
        (namespaces.length > 0 ? namespaces : ['*']).map((namespace) => ({ server, namespace })),
      ),
  };
  const { name, server } =
    remote ?? clusters?.find((each) => each.server === IN_CLUSTER.server) ?? IN_CLUSTER;
  return {
    project: { ...plain, lists: joinedLists([...specs, scoped]), cluster: { name, server } },
    isKnown: clusters !== undefined,
  };
}

function permissionFault(application: KubeObject, project: Project): string | undefined {
  const url = sourceSpecsOf(application)
    .flatMap((source) => textAt(source, 'repoURL') ?? [])
    .find((each) => !permitsSource(project, each));
  if (url !== undefined)
    return `${project.name} does not permit the repository ${withoutCredentials(url)}. Add it to sourceRepos`;
  const namespace = textAt(application, 'spec', 'destination', 'namespace') ?? '';
  const cluster = withoutCredentials(project.cluster.name ?? project.cluster.server ?? '');
  return permitsDestination(project, namespace)
    ? undefined
    : `${project.name} does not permit the namespace "${namespace}" of the cluster ${cluster}. Add it to destinations`;
}

function sourceFault(application: KubeObject): string | undefined {
  if (at(application, 'spec', 'sourceHydrator')) return undefined;
  const mayBeRef = listAt(application, 'spec', 'sources').length > 0;
  const sources = sourceSpecsOf(application);
  if (sources.some(({ path, chart, ref }) => !path && !chart && !(mayBeRef && ref)))
    return 'a source has neither a path nor a chart. For the top of a repository, write path: "."';
  return sources.some(({ chart, targetRevision }) => chart && !targetRevision)
    ? "a source with a chart has no targetRevision. Give it the chart's version"
    : undefined;
}

export interface Admission {
  /** With the namespace of the project, if nothing else tells where Argo CD runs. */
  readonly settings: ArgoSettings;
  /** Undefined if it is not known. It then forbids nothing. */
  readonly project: Project | undefined;
  readonly notices: readonly Notice[];
  /** Why Argo CD syncs nothing for the Application. */
  readonly refusal: UserError | undefined;
}

export async function admit(
  { object: application, source }: Manifest,
  given: ArgoSettings,
  context: ResolveContext,
): Promise<Admission> {
  const name = textAt(application, 'spec', 'project') || 'default';
  // Every Argo CD has a project `default`, so the one in another namespace may well be another installation's.
  const namespaces = unique([
    given.namespace,
    ...(given.data || name === 'default' ? [] : [USUAL_NAMESPACE]),
  ]);
  const found = await Promise.all(namespaces.map((each) => context.find(named(APP_PROJECT, each, name))));
  const object = found.map(foundValue).find(Boolean)?.object;
  const settings = { ...given, namespace: object?.metadata.namespace ?? given.namespace };
  const { project, isKnown } = object ? await projectFor(application, object, settings, context) : {};

  // Argo CD makes `default` when it starts.
  const isMissing = name !== 'default' && found.every(({ state }) => state === 'absent');
  const unpermitted = project && permissionFault(application, project);
  const scoping =
    context.deployed === 'record' ? '' : ', or pass the Secret that scopes it to the project with --assume';
  const fault = isMissing
    ? `there is no AppProject ${settings.namespace}/${name}. Add it, or fix spec.project`
    : ((await namespaceFault(application, object, settings, context)) ??
      sourceFault(application) ??
      (unpermitted && isKnown ? unpermitted + scoping : undefined));
  return {
    settings,
    project,
    notices: [
      ...noticeIf(
        !object && name !== 'default',
        'assumed-spec',
        `The AppProject ${name} is not known, so it is taken to permit everything. --assume supplies it.`,
      ),
      ...noticeIf(
        unpermitted && !isKnown,
        'assumed-spec',
        `Argo CD's Secrets cannot be read, so one of them is taken to scope the source to ${project?.name}, which does not list it.`,
      ),
    ],
    refusal: fault
      ? new UserError(
          `${describeSource(source)}: Argo CD syncs nothing for ${describeId(idOf(application))}, because ${fault}.`,
        )
      : undefined,
  };
}
