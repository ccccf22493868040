// An Argo CD Application: one that is followed, or a live one with local input for its source.
import { randomUUID } from 'node:crypto';

import type { Cluster } from '../../cluster/cluster.ts';
import type { InventoryName } from '../../cluster/inventory/name.ts';
import { addressOf } from '../../cluster/paths.ts';
import { unique } from '../../model/collections.ts';
import { digestOf } from '../../model/digest.ts';
import { UserError } from '../../model/errors.ts';
import { finding, noticeIf } from '../../model/finding.ts';
import { describeId, idOf, keyOf, named, type ObjectId } from '../../model/identity.ts';
import { canonicalJson, stringifyJson } from '../../model/json-text.ts';
import { recordAt, textAt } from '../../model/json.ts';
import { foundValue } from '../../model/lookup.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import { asSentence, withoutCredentials } from '../../model/words.ts';
import type { Package } from '../../plan/rules.ts';
import { idsOf } from '../../plan/server-side.ts';
import type { Manifests } from '../../renderers/files/load.ts';
import { loadInput } from '../../renderers/input.ts';
import { renderVariants, Variant } from '../../renderers/variants.ts';
import { isOwnRepository } from '../../sources/checkouts.ts';
import { type App, type GitOpsDeployer, liveDeclaration, namespaceOf, type Site } from '../deployer.ts';
import { directoryOfInput, inputsFrom, plainReading } from '../reading.ts';
import { destinationOf, IN_CLUSTER } from './clusters.ts';
import { ignoredDifferences } from './ignore-differences.ts';
import { APP_PROJECT, APPLICATION, ARGO_API_VERSION, USUAL_NAMESPACE } from './kinds.ts';
import { openSources, type Rendering, syncedAmong } from './render.ts';
import { argoRules, automationOf } from './rules.ts';
import { settingsFor } from './settings.ts';
import { pathOfSource, sourceSpecsOf } from './sources.ts';
import { instanceNameOf, resourcesOf } from './tracking.ts';

/** Its namespace may be left out if it is the usual one. A sandbox has no Application to read, so one is assumed. */
async function givenApplication(app: App, site: Site): Promise<Manifest> {
  const { name, namespace } = app.inventory as InventoryName;
  const own = await namespaceOf(app, site);
  const ids = (namespace ? [namespace] : unique([own, USUAL_NAMESPACE])).map((each) =>
    named(APPLICATION, each, name),
  );
  const found = await Promise.all(ids.map((id) => site.find(id)));
  const manifest = found.map(foundValue).find(Boolean);
  if (manifest) return manifest;
  const [unread] = found.flatMap((each) => (each.state === 'unknown' ? each.why : []));
  if (site.deployed === 'record')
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

async function renderingOf(app: App, site: Site): Promise<Rendering> {
  const declaration = app.declaration ?? (await givenApplication(app, site));
  const [live, settings] = await Promise.all([
    liveDeclaration(declaration.object, site),
    settingsFor(declaration.object, site),
  ]);
  return {
    app,
    declaration,
    live,
    site,
    settings: { ...settings, namespace: textAt(live, 'status', 'controllerNamespace') ?? settings.namespace },
  };
}

/** The cluster that was read has the Application. Its objects must be there too. */
async function refuseOtherCluster({ object }: Manifest, site: Site): Promise<void> {
  const { cluster } = await destinationOf(object, site);
  if (!cluster || site.deployed !== 'record' || cluster.server === (await site.cluster()).info.server) return;
  throw new UserError(
    `${describeId(idOf(object))} deploys to another cluster, ${withoutCredentials(cluster.name ?? cluster.server ?? '')}. Pass its manifest to -f, with --follow.`,
  );
}

async function manifestsOf(rendering: Rendering): Promise<Manifests & Pick<Package, 'secretValues'>> {
  const { app, declaration, live, site } = rendering;
  if (app.intent === 'destroy') return { manifests: [], notices: [], leftOut: [] };
  if (!app.declaration && !directoryOfInput(app.input)) {
    const loaded = await loadInput(app.input, plainReading(app, site));
    return { ...loaded, ...syncedAmong(loaded.manifests, declaration) };
  }
  const members = new Set(resourcesOf(live).map((id) => keyOf({ ...id, namespace: '' })));
  const disclosure = {
    isPublic: (object: KubeObject) => members.has(keyOf({ ...idOf(object), namespace: '' })),
    reveals: app.overrides.showSecrets === true,
  };
  return renderVariants(async (variant) => {
    const rendered = await Promise.all(
      (await openSources(rendering, variant, true)).map((source) => source.render(variant)),
    );
    return { ...syncedAmong(rendered.flat(), declaration), leftOut: [] };
  }, disclosure);
}

export const argoCd: GitOpsDeployer = {
  describe: async (declaration, site) => ({
    destination: await destinationOf(declaration, site),
    dependsOn: [],
  }),

  async deploysPath(declaration, path, site) {
    const urls = sourceSpecsOf(declaration).flatMap((spec) =>
      spec.path && pathOfSource(spec) === path ? String(spec.repoURL) : [],
    );
    const isLikely = urls.length > 0 && path !== '.' && (await site.sources.own.remotes()).length === 0;
    return (
      isLikely || (await Promise.all(urls.map((url) => isOwnRepository(url, site.sources)))).includes(true)
    );
  },

  async inputsOf(app, site) {
    if (!app.declaration) return inputsFrom([randomUUID()]);
    if (app.intent === 'destroy') return inputsFrom([]);
    const rendering = await renderingOf(app, site);
    const sources = await openSources(rendering, new Variant('actual'), false);
    const project = await projectOf(rendering);
    const around = digestOf(stringifyJson([rendering.settings.data ?? null, project?.spec ?? null]));
    return inputsFrom(
      [around, ...sources.flatMap(({ texts }) => texts)],
      ...sources.map(({ files }) => files),
    );
  },

  async render(app, site) {
    const rendering = await renderingOf(app, site);
    const { declaration, live, settings } = rendering;
    const application = declaration.object;
    if (!app.declaration) await refuseOtherCluster(declaration, site);
    const [rendered, project, ignoredIn] = await Promise.all([
      manifestsOf(rendering),
      projectOf(rendering),
      ignoredDifferences(application, settings),
    ]);
    const { manifests, leftOut, secretValues } = rendered;
    const notices = [
      ...(app.declaration ? [] : (declaration.findings ?? [])).map(({ message }) => ({
        code: 'assumed-spec' as const,
        message,
      })),
      ...settings.notices,
      ...noticeIf(
        app.intent === 'apply' && !automationOf(application),
        'manual-sync',
        'It has no automated sync, so this is the plan of its next sync.',
      ),
      ...rendered.notices,
    ];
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
        notices,
        secretValues,
      };
    };
    return {
      app,
      manifests,
      leftOut,
      notices: [],
      readInventory: async (cluster) => packageOf(resourcesOf(live), cluster),
      assumeInventory: async (previous, cluster) => packageOf(idsOf(previous), cluster),
    };
  },
};

async function projectOf({ declaration, settings, site }: Rendering): Promise<KubeObject | undefined> {
  const name = textAt(declaration.object, 'spec', 'project') || 'default';
  return foundValue(await site.find(named(APP_PROJECT, settings.namespace, name)))?.object;
}
