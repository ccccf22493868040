// An Argo CD Application. Its inventory is in its status. Follows controller/state.go of Argo CD 3.4.3.
import type { Cluster } from '../../cluster/cluster.ts';
import type { InventoryName } from '../../cluster/inventory/name.ts';
import { addressOf } from '../../cluster/paths.ts';
import { unique } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { finding, noticeIf } from '../../model/finding.ts';
import { describeId, idOf, named, type ObjectId } from '../../model/identity.ts';
import { canonicalJson } from '../../model/json-text.ts';
import { recordAt, textAt } from '../../model/json.ts';
import { foundValue } from '../../model/lookup.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import { asSentence, withoutCredentials } from '../../model/words.ts';
import type { Package } from '../../plan/rules.ts';
import { idsOf } from '../../plan/server-side.ts';
import { onlyDirectoryOf } from '../../renderers/input-paths.ts';
import { render } from '../../renderers/input.ts';
import {
  type App,
  declarationOf,
  type Deployer,
  liveDeclaration,
  type Rendered,
  type RenderJob,
  type ResolveContext,
} from '../deployer.ts';
import { resolvePaths } from '../plain-input.ts';
import { admit } from './admission.ts';
import { destinationOf, IN_CLUSTER } from './clusters.ts';
import { renderArgoChart } from './helm.ts';
import { ignoredDifferences, type IgnoredIn } from './ignore-differences.ts';
import { APPLICATION, ARGO_API_VERSION, USUAL_NAMESPACE } from './kinds.ts';
import { asApplied } from './live-fields.ts';
import type { Project } from './project.ts';
import { resolveSources, syncedAmong } from './render.ts';
import { argoRules } from './rules.ts';
import { type ArgoSettings, settingsFor } from './settings.ts';
import { pathInSource, pathOfSource, sourceSpecsOf } from './sources.ts';
import { automationOf } from './sync-options.ts';
import { instanceNameOf, resourcesOf } from './tracking.ts';

/** Its namespace may be left out if it is the usual one. A sandbox has no Application to read, so one is assumed. */
async function givenApplication(app: App, context: ResolveContext): Promise<Manifest> {
  const { name, namespace } = app.inventory as InventoryName;
  const own = await context.namespace();
  const ids = (namespace ? [namespace] : unique([own, USUAL_NAMESPACE])).map((each) =>
    named(APPLICATION, each, name),
  );
  const found = await Promise.all(ids.map((id) => context.find(id)));
  const manifest = found.map(foundValue).find(Boolean);
  if (manifest) return manifest;
  const [unread] = found.flatMap((each) => (each.state === 'unknown' ? each.why : []));
  if (context.deployed === 'record')
    throw new UserError(
      unread
        ? `cannot read the Application ${name}: ${asSentence(unread)}`
        : `the Application ${name} does not exist. Write it as argocd:NAMESPACE/NAME.`,
      { code: unread ? 'forbidden' : 'invalid-input' },
    );
  const spec = {
    source: { path: '.' },
    destination: { server: IN_CLUSTER.server, namespace: own },
    syncPolicy: { automated: { prune: true } },
  };
  const object = {
    apiVersion: ARGO_API_VERSION,
    kind: APPLICATION.kind,
    metadata: { name, namespace: namespace ?? USUAL_NAMESPACE },
    spec,
  };
  const assumed = finding(
    'unverified',
    `There is no Application ${name} to read, so it is taken to sync and prune automatically, into "${own}". --assume supplies it.`,
  );
  return { object, source: { file: describeId(idOf(object)), line: 1 }, findings: [assumed] };
}

/** The cluster that was read has the Application. Its objects must be there too. */
async function refuseOtherCluster({ object }: Manifest, context: ResolveContext): Promise<void> {
  const { cluster } = await destinationOf(object, context);
  if (!cluster || context.deployed !== 'record' || cluster.server === (await context.cluster()).info.server)
    return;
  throw new UserError(
    `${describeId(idOf(object))} deploys to another cluster, ${withoutCredentials(cluster.name ?? cluster.server ?? '')}. Pass its manifest to -f, with --follow.`,
  );
}

interface ApplicationJob extends RenderJob {
  /** As this variant has it. */
  readonly application: KubeObject;
  readonly settings: ArgoSettings;
  readonly project: Project | undefined;
  readonly isRemoved: boolean;
}

interface SyncedManifests extends Rendered {
  readonly ignoredIn: IgnoredIn;
}

export const argoCd: Deployer<ApplicationJob, SyncedManifests> = {
  async findDeclaration(app, context) {
    const declaration = await givenApplication(app, context);
    await refuseOtherCluster(declaration, context);
    return declaration;
  },

  async place(app, context) {
    const { object } = declarationOf(app);
    const paths = sourceSpecsOf(object)
      .filter(({ path, chart, ref }) => path || !(chart || ref))
      .map((spec) =>
        pathInSource(
          String(spec.repoURL),
          String(spec.targetRevision ?? ''),
          pathOfSource(spec),
          app,
          context.sources,
        ),
      );
    return {
      destination: await destinationOf(object, context),
      dependsOn: [],
      paths: await Promise.all(paths),
    };
  },

  async resolve(app, context) {
    const declaration = declarationOf(app);
    const [live, configured] = await Promise.all([
      liveDeclaration(app, context),
      settingsFor(declaration.object, context),
    ]);
    const application = asApplied(context.variant.read(declaration), live);
    const admission = await admit(
      { ...declaration, object: application },
      { ...configured, namespace: textAt(live, 'status', 'controllerNamespace') ?? configured.namespace },
      context,
    );
    const isRemoved = app.intent === 'destroy';
    if (admission.refusal && !isRemoved) throw admission.refusal;
    const { project } = admission;
    const settings = { ...admission.settings, notices: [...configured.notices, ...admission.notices] };
    const isRenderedAlready = app.inventory && !onlyDirectoryOf(app.input, context.sources.own.revision);
    const sources = isRemoved
      ? { inputs: [] }
      : await (isRenderedAlready
          ? resolvePaths(app, context)
          : resolveSources(app, { application, settings, live }, context));
    return { ...sources, application, settings, project, isRemoved, members: resourcesOf(live) };
  },

  async render({ inputs, application, settings, isRemoved }, context) {
    const [ignoredIn, ...rendered] = await Promise.all([
      ignoredDifferences(application, settings),
      ...inputs.map((input) =>
        input.type === 'chart' ? renderArgoChart(input, context) : render(input, context),
      ),
    ]);
    if (isRemoved) return { manifests: [], notices: settings.notices, ignoredIn };
    const { manifests, notices } = syncedAmong(rendered.flat(), {
      object: application,
      source: context.source,
    });
    const manual = noticeIf(
      !automationOf(application),
      'manual-sync',
      'It has no automated sync, so this is the plan of its next sync.',
    );
    return { manifests, notices: [...settings.notices, ...manual, ...notices], ignoredIn };
  },

  packager(app, { application, settings, project, members: listed = [] }, { manifests, ignoredIn }) {
    const address = addressOf(application);
    const packageOf = (members: readonly ObjectId[], { mapper }: Cluster): Package => {
      const resource = mapper.preferred(APPLICATION);
      return {
        manifests,
        namespace: textAt(application, 'spec', 'destination', 'namespace') ?? '',
        inventory: {
          info: { type: 'argocd', ...address, id: instanceNameOf(application, settings) },
          revision: canonicalJson(recordAt(application, 'spec')),
          members,
          sources: resource ? [{ resource, ...address, shapesInput: true }] : [],
        },
        rules: argoRules({ application, settings, project, ignoredIn, manifests }, app),
        notices: [],
      };
    };
    return {
      readInventory: async (cluster) => packageOf(listed, cluster),
      assumeInventory: async (previous, cluster) => packageOf(idsOf(previous), cluster),
    };
  },
};
