// A Flux HelmRelease. The user's own `helm` renders it, and its inventory is Helm's record.
import { existsSync } from 'node:fs';

import type { Cluster } from '../../cluster/cluster.ts';
import { decodeText } from '../../model/encoding.ts';
import { orUserError, Unrendered, UserError } from '../../model/errors.ts';
import { noticeIf } from '../../model/finding.ts';
import { idOf } from '../../model/identity.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { at, isEqual, listAt, mergeDeep, numberAt, textAt } from '../../model/json.ts';
import { NAMESPACE } from '../../model/kinds.ts';
import { foundValue } from '../../model/lookup.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import type { Package } from '../../plan/rules.ts';
import { valuesFile } from '../../renderers/helm/helm.ts';
import { renderVariants, Variant } from '../../renderers/variants.ts';
import { type App, declarationOf, type GitOpsDeployer, liveDeclaration, type Site } from '../deployer.ts';
import { namedIn, seemsServerSide } from '../helm/package.ts';
import { readRelease } from '../helm/release.ts';
import { type ReleaseRun, renderRelease } from '../helm/render.ts';
import { inputsFrom } from '../reading.ts';
import { type Controller, findController } from './controllers.ts';
import { postRendered } from './post-render.ts';
import { placementOf, referencedTexts, sourceIdOf } from './references.ts';
import { chartSourceOf, packageChart } from './release-chart.ts';
import {
  type Deployed,
  helmReleasePackage,
  type RenderedHelmRelease,
  uninstallPackage,
} from './release-package.ts';
import {
  releasedNamesOf,
  type ReleaseNames,
  releaseNamesOf,
  type ReleaseRecord,
  releaseSettingsOf,
  stepFor,
  storageFor,
  usesServerSide,
} from './release-state.ts';
import { valuesOf } from './release-values.ts';

async function readDeployed(
  names: ReleaseNames,
  live: KubeObject | undefined,
  intent: App['intent'],
  site: Site,
): Promise<Deployed | undefined> {
  const release = await readRelease(storageFor(names), (await site.cluster()).reader, intent);
  if (!release) return undefined;
  // The controller upgrades a release that it did not write, or whose last revision failed.
  const settings = live && release.isDeployed ? releaseSettingsOf(live) : null;
  return {
    ...release,
    record: {
      names,
      chart: release.chart.name,
      version: release.chart.version,
      values: release.values,
      settings,
    },
  };
}

/** The HelmChart's generation, which counts the edits of the HelmRelease's `spec.chart`. */
async function generationFor(release: KubeObject, live: KubeObject | undefined, site: Site): Promise<number> {
  const { namespace, name } = idOf(release);
  const source = sourceIdOf(release, at(release, 'spec', 'chart', 'spec', 'sourceRef'));
  const chart = foundValue(
    await site.live.get({ ...source, kind: 'HelmChart', name: `${namespace}-${name}` }),
  );
  const keys = ['chart', 'version', 'valuesFiles'];
  const isEdited =
    chart &&
    keys.some(
      (key) =>
        !isEqual(
          at(release, 'spec', 'chart', 'spec', key) ?? at(live, 'spec', 'chart', 'spec', key),
          at(live, 'spec', 'chart', 'spec', key),
        ),
    );
  return (numberAt(chart, 'metadata', 'generation') ?? 1) + Number(isEdited === true);
}

/** `install.createNamespace` counts only with a `targetNamespace`. */
function impliedNamespace({ object, source }: Manifest): Manifest[] {
  const name =
    at(object, 'spec', 'install', 'createNamespace') === true
      ? textAt(object, 'spec', 'targetNamespace')
      : undefined;
  return name
    ? [
        {
          object: { apiVersion: 'v1', kind: NAMESPACE.kind, metadata: { name, labels: { name } } },
          source,
          implied: 'if-absent',
        },
      ]
    : [];
}

interface Known {
  readonly live: KubeObject | undefined;
  readonly deployed: Deployed | undefined;
  readonly controller: Controller;
}

async function renderVariant(
  app: App,
  site: Site,
  { live, deployed, controller }: Known,
  variant: Variant,
): Promise<RenderedHelmRelease> {
  const declaration = declarationOf(app);
  const release = variant.read(declaration);
  const source = await chartSourceOf(release, app, site, controller);
  const generation = source.valuesFiles.length > 0 ? await generationFor(release, live, site) : 1;
  const { chart, name, version } = await packageChart(
    source,
    generation,
    deployed?.record.version,
    site,
    variant,
  );
  const { values, gap } = await valuesOf(release, site, variant);
  const names = releaseNamesOf(declaration.object);
  // A directory from --source has no digest, and is taken for the chart that is deployed if its version is.
  const isDeployedVersion =
    deployed?.record.version.startsWith(`${version}+`) && !source.readValues && !version.includes('+');
  const record = {
    names,
    chart: name,
    version: (isDeployedVersion && deployed?.record.version) || version,
    values,
    settings: releaseSettingsOf(release),
  };

  const isReinstall = deployed !== undefined && stepFor(record, deployed.record, release) === 'reinstall';
  const preserves = at(release, 'spec', 'upgrade', 'preserveValues') === true && !isReinstall;
  const given = preserves ? mergeDeep(deployed?.record.values ?? {}, values) : values;
  // Helm's dry-run would take a release that is about to be uninstalled for one to upgrade.
  const hasRecord =
    site.deployed === 'record' &&
    !(isReinstall && isEqual(storageFor(names), storageFor(deployed.record.names)));
  const run: ReleaseRun = {
    chart,
    release: names.name,
    namespace: names.namespace,
    storageNamespace: names.storageNamespace,
    values: { values: [valuesFile(stringifyJson(given))] },
    flags: [
      ...(hasRecord ? ['--reset-values'] : []),
      ...(at(release, 'spec', deployed ? 'upgrade' : 'install', 'disableSchemaValidation') === true
        ? ['--skip-schema-validation']
        : []),
    ],
    attempt: variant.name,
    lacksValues: preserves && site.deployed === 'hidden',
    isUpgrade:
      site.deployed === 'yes' || site.deployed === 'hidden' || (deployed !== undefined && !isReinstall),
    installsCrds: true,
    hasRecord,
  };
  const rendered = await orUserError(renderRelease(run, site, variant));
  if (rendered instanceof UserError) throw gap ? new Unrendered(`${gap} ${rendered.message}`) : rendered;
  const manifests = (await postRendered(rendered.manifests, release)).map((manifest) => ({
    ...manifest,
    source: existsSync(manifest.source.file) ? manifest.source : declaration.source,
    unverifiedReason: gap ?? manifest.unverifiedReason,
  }));
  const notices = [...rendered.notices, ...noticeIf(gap, 'unknown-values', gap ?? '')];
  // What another app brings is not there yet for Helm's dry-run to find, and its faults show on the objects.
  const refusal = rendered.refusal?.withSecrets ? undefined : rendered.refusal;
  return {
    ...rendered,
    manifests: [...impliedNamespace(declaration), ...manifests],
    notices,
    refusal,
    record,
    gap,
  };
}

export const fluxHelm: GitOpsDeployer = {
  describe: async (declaration) => placementOf(declaration, releaseNamesOf(declaration).namespace),
  deploysPath: async () => false,

  async inputsOf(app, site) {
    const { object } = declarationOf(app);
    const source = await chartSourceOf(object, app, site, await findController('helm-controller', site));
    const { files } = await source.open(false);
    const valuesFiles = source.valuesFiles.map((path) =>
      decodeText(source.readValues?.(path) ?? Buffer.alloc(0)),
    );
    const values = await referencedTexts(listAt(object, 'spec', 'valuesFrom'), idOf(object).namespace, site);
    return inputsFrom(
      [stringifyJson([object.metadata.name, object.spec, source.spec]), ...valuesFiles, ...values],
      files,
    );
  },

  async render(app, site) {
    const declaration = declarationOf(app);
    const [live, controller] = await Promise.all([
      liveDeclaration(declaration.object, site),
      findController('helm-controller', site),
    ]);
    const names = live ? releasedNamesOf(live) : releaseNamesOf(declaration.object);
    const deployed =
      site.deployed === 'record' ? await readDeployed(names, live, app.intent, site) : undefined;
    const disclosure = {
      isPublic: namedIn(deployed?.manifests),
      reveals: app.overrides.showSecrets === true,
    };
    const rendered =
      app.intent === 'apply'
        ? await renderVariants(
            (variant) => renderVariant(app, site, { live, deployed, controller }, variant),
            disclosure,
          )
        : undefined;
    const packageOf = (
      before: Deployed | undefined,
      { mapper }: Cluster,
      wanted: RenderedHelmRelease | undefined = rendered,
    ): Package =>
      wanted
        ? helmReleasePackage(wanted, before, { declaration, controller, mapper })
        : uninstallPackage(before, { declaration, controller, mapper }, true);
    return {
      app,
      manifests: rendered?.manifests ?? [],
      leftOut: [],
      notices: [],
      readInventory: async (cluster) => packageOf(deployed, cluster),
      async assumeInventory(previous, cluster, base) {
        if (site.deployed === 'hidden') {
          // Whether the controller has anything to do is not known, so this is the plan of an upgrade.
          const record = { chart: '', version: '', values: {}, ...rendered?.record, names, settings: null };
          return packageOf(
            previous?.length
              ? { record, manifests: previous, isServerSide: seemsServerSide(previous) }
              : undefined,
            cluster,
          );
        }
        const manifests = base?.manifests.filter(({ implied }) => !implied) ?? [];
        const isServerSide = usesServerSide(declaration.object, controller, undefined);
        const before = base?.record && { record: base.record as ReleaseRecord, manifests, isServerSide };
        // Both revisions lack the same values, so what leaves here is likely to leave in fact.
        return packageOf(
          before,
          cluster,
          rendered && {
            ...rendered,
            gap: undefined,
            unverifiedReasonOf: (path) => rendered.gap ?? rendered.unverifiedReasonOf(path),
          },
        );
      },
    };
  },
};
