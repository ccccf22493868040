// The version and the flags of a controller that a FluxInstance installs.
// Written from the documented behaviour of the FluxInstance API, as of flux-operator 0.58.
import { idOf } from '../../model/identity.ts';
import { at, textAt } from '../../model/json.ts';
import { DEPLOYMENT } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { highestMatch } from '../../sources/versions.ts';
import { isMultitenant } from './instance.ts';
import type { ControllerName } from './kinds.ts';
import { withInstancePatches } from './patches.ts';

/** The last release of each Flux 2.x that is known here, as its kustomize-controller and its helm-controller. */
const RELEASES: Readonly<Record<string, Record<ControllerName, string>>> = {
  '2.2': { 'kustomize-controller': '1.2.2', 'helm-controller': '0.37.4' },
  '2.3': { 'kustomize-controller': '1.3.0', 'helm-controller': '1.0.1' },
  '2.4': { 'kustomize-controller': '1.4.0', 'helm-controller': '1.1.0' },
  '2.5': { 'kustomize-controller': '1.5.1', 'helm-controller': '1.2.0' },
  '2.6': { 'kustomize-controller': '1.6.1', 'helm-controller': '1.3.0' },
  '2.7': { 'kustomize-controller': '1.7.3', 'helm-controller': '1.4.5' },
  '2.8': { 'kustomize-controller': '1.8.5', 'helm-controller': '1.5.5' },
  '2.9': { 'kustomize-controller': '1.9.4', 'helm-controller': '1.6.3' },
};

const minorOf = (version: string): string | undefined => /^v?(\d+\.\d+)/.exec(version)?.[1];
const PATCH_RELEASES = Array.from({ length: 20 }, (_, patch) => patch);

/** The operator installs the highest version in the range. One that runs already and is in the range is the better guess. */
function versionFor(name: ControllerName, range: string, running: string | undefined): string {
  const fitting = Object.entries(RELEASES)
    .filter(([minor]) =>
      highestMatch(
        PATCH_RELEASES.map((patch) => `${minor}.${patch}`),
        range,
      ),
    )
    .map(([, versions]) => versions[name]);
  if (running && fitting.some((version) => minorOf(version) === minorOf(running))) return running;
  // A range that fits none of them asks for a newer Flux.
  return fitting.at(-1) ?? Object.values(RELEASES).at(-1)?.[name] ?? '';
}

function lockdownFlags(name: ControllerName, instance: KubeObject): string[] {
  const account = textAt(instance, 'spec', 'cluster', 'tenantDefaultServiceAccount') || 'default';
  return [
    '--no-cross-namespace-refs=true',
    `--default-service-account=${account}`,
    ...(name === 'kustomize-controller' ? ['--no-remote-bases=true'] : []),
  ];
}

/** As much of the controller's Deployment as tells how it behaves. `running` is the version that is in the cluster. */
export function deploymentFor(
  name: ControllerName,
  instance: KubeObject,
  running: string | undefined,
): KubeObject | undefined {
  const version = versionFor(name, String(at(instance, 'spec', 'distribution', 'version') ?? '2.x'), running);
  // A patch may name one of the usual flags by its place.
  const usual = [
    'events-addr=',
    'watch-all-namespaces=true',
    'log-level=info',
    'log-encoding=json',
    'enable-leader-election',
  ];
  const args = [
    ...usual.map((flag) => `--${flag}`),
    ...(isMultitenant(instance) ? lockdownFlags(name, instance) : []),
  ];
  const labels = { 'app.kubernetes.io/component': name, 'app.kubernetes.io/part-of': 'flux' };
  const deployment = {
    apiVersion: 'apps/v1',
    kind: DEPLOYMENT.kind,
    metadata: { name, namespace: idOf(instance).namespace, labels },
    spec: { template: { spec: { containers: [{ name: 'manager', image: `${name}:v${version}`, args }] } } },
  };
  return withInstancePatches(deployment, instance, '/spec/template/spec/containers/0/args');
}
