// A git repository that Flux deploys to a lab. Flux's controllers have no package, so `reconcile` stands in for
// kustomize-controller, with the flux CLI's own build.

import { encodeKey } from '../../src/cluster/inventory/keys.ts';
import { parseManifests } from '../../src/renderers/files/load.ts';
import { idOf } from '../../src/model/identity.ts';
import { openLab } from './lab.ts';
import { ANYTHING, crd, object } from './objects.ts';
import { mustRun, tempDir } from './process.ts';
import { reportOf } from './report.ts';
import { repositoryIn } from './repository.ts';

const OWN_URL = 'https://git.invalid/team/fleet';
const SOURCE = 'source.toolkit.fluxcd.io';

function fluxCrd(group, kind, name, plural = undefined) {
  const version = { name, served: true, storage: true, schema: { openAPIV3Schema: ANYTHING } };
  return crd(group, kind, [version], 'Namespaced', plural);
}

export const FLUX_CRDS = [
  fluxCrd('kustomize.toolkit.fluxcd.io', 'Kustomization', 'v1'),
  fluxCrd('helm.toolkit.fluxcd.io', 'HelmRelease', 'v2'),
  fluxCrd('source.extensions.fluxcd.io', 'ArtifactGenerator', 'v1beta1'),
  ...['Git', 'Helm', 'OCI'].map((type) =>
    fluxCrd(SOURCE, `${type}Repository`, 'v1', `${type.toLowerCase()}repositories`),
  ),
];

let installed;

export async function openFleet(kubeconfig = undefined) {
  const lab = await openLab(kubeconfig);
  await (kubeconfig ? lab.seed(FLUX_CRDS) : (installed ??= lab.seed(FLUX_CRDS)));
  const { ns } = lab;
  lab.env.XDG_CACHE_HOME = tempDir();
  const make = (apiVersion, kind, name, spec) =>
    object(apiVersion, kind, name, { metadata: { namespace: ns }, spec });
  const source = (kind, name, spec) => make(`${SOURCE}/v1`, kind, name, spec);
  const sourceRef = { kind: 'GitRepository', name: 'fleet' };
  const repository = await repositoryIn(lab, {});
  await repository.git('remote', 'add', 'origin', `${OWN_URL}.git`);
  await lab.seed([source('GitRepository', 'fleet', { url: OWN_URL, ref: { branch: 'main' } })]);

  async function reconcile(name) {
    const { spec } = await lab.get(`kustomization/${name}`);
    const built = await mustRun(
      'flux',
      ['build', 'kustomization', name, '-n', ns, '--path', spec.path],
      lab.options(),
    );
    const objects = parseManifests(built, name).map((manifest) => manifest.object);
    await lab.seed(objects, '--field-manager=kustomize-controller', '--force-conflicts');
    const entries = objects.map((each) => ({ id: encodeKey(idOf(each)), v: 'v1' }));
    const status = JSON.stringify({ status: { inventory: { entries } } });
    await lab.kubectl(['patch', `kustomization/${name}`, '--type=merge', '-p', status]);
    for (const { kind, metadata } of objects)
      if (kind === 'Kustomization' && metadata.name !== name) await reconcile(metadata.name);
  }

  const kustomization = (name, spec = {}) =>
    make('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', name, {
      prune: true,
      path: `./${name}`,
      targetNamespace: ns,
      sourceRef,
      ...spec,
    });
  const tryPlan = (...args) => lab.kubeplan(['plan', '-f', ns, '--follow', ...args]);
  return {
    ...repository,
    lab,
    make,
    source,
    sourceRef,
    kustomization,
    helmRelease: (name, spec = {}) =>
      make('helm.toolkit.fluxcd.io/v2', 'HelmRelease', name, {
        ...(!spec.chartRef && { chart: { spec: { chart: 'chart', sourceRef } } }),
        ...spec,
      }),
    /** The root's own file. Its directory is named after the lab, so that no other test's Kustomization has that path. */
    root: `${ns}/apps.yaml`,
    reconcile,
    /** Makes these files the base. */
    async merge(files) {
      await repository.commit(files);
      await repository.git('branch', '--force', 'main');
    },
    async bootstrap() {
      await lab.seed([kustomization('root', { path: `./${ns}` })]);
      await reconcile('root');
    },
    tryPlan,
    async plan(...args) {
      const report = reportOf(await tryPlan('-o', 'json', ...args));
      const short = (name) => name.replace(/^.*\//, '');
      const app = (name) => report.apps.find((each) => short(each.name) === name);
      return {
        ...report,
        app,
        states: Object.fromEntries((report.apps ?? []).map(({ name, state }) => [short(name), state])),
        said: (name) => app(name).notices.map(({ code }) => code),
      };
    },
  };
}
