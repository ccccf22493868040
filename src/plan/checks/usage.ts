// What an object counts for in a ResourceQuota.
import { unique } from '../../model/collections.ts';
import { idOf, isKind, type Resource } from '../../model/identity.ts';
import { at, type Json, type JsonObject, listAt, recordAt, textAt, textsAt } from '../../model/json.ts';
import { PVC, POD, SERVICE } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { ONE, parseQuantity } from '../../model/quantity.ts';
import { selects } from '../../model/selector.ts';
import { containersOf } from '../../model/workloads.ts';

export type Usage = ReadonlyMap<string, bigint>;

const COUNTED_BY_NAME = [
  'pods',
  'services',
  'secrets',
  'configmaps',
  'persistentvolumeclaims',
  'replicationcontrollers',
  'resourcequotas',
];

/** The most that a Pod needs at one time. Init containers run one by one, except those that keep running. */
function podAmount(pod: KubeObject, side: string, resource: string): bigint {
  const amountOf = (container: Json): bigint => parseQuantity(at(container, 'resources', side, resource));
  let [sidecars, peak] = [0n, 0n];
  for (const container of listAt(pod, 'spec', 'initContainers')) {
    const atOnce = sidecars + amountOf(container);
    if (textAt(container, 'restartPolicy') === 'Always') sidecars = atOnce;
    if (atOnce > peak) peak = atOnce;
  }
  const running = listAt(pod, 'spec', 'containers').reduce<bigint>(
    (sum, container) => sum + amountOf(container),
    sidecars,
  );
  return (
    (amountOf(recordAt(pod, 'spec')) || (running > peak ? running : peak)) +
    parseQuantity(at(pod, 'spec', 'overhead', resource))
  );
}

function podUsage(pod: KubeObject): [string, bigint][] {
  return ['requests', 'limits'].flatMap((side) =>
    unique(
      [recordAt(pod, 'spec'), ...containersOf(pod)].flatMap((owner) =>
        Object.keys(recordAt(owner, 'resources', side)),
      ),
    ).flatMap((resource) =>
      [`${side}.${resource}`, ...(side === 'requests' ? [resource] : [])].map((name): [string, bigint] => [
        name,
        podAmount(pod, side, resource),
      ]),
    ),
  );
}

function claimUsage(claim: KubeObject): [string, bigint][] {
  const [size, storageClass] = [
    parseQuantity(at(claim, 'spec', 'resources', 'requests', 'storage')),
    textAt(claim, 'spec', 'storageClassName'),
  ];
  const prefix = `${storageClass}.storageclass.storage.k8s.io`;
  return [
    ['requests.storage', size],
    [`${prefix}/requests.storage`, size],
    [`${prefix}/persistentvolumeclaims`, ONE],
  ];
}

function serviceUsage(service: KubeObject): [string, bigint][] {
  const type = textAt(service, 'spec', 'type');
  const nodePorts = listAt(service, 'spec', 'ports').filter(
    (port) => type === 'NodePort' || at(port, 'nodePort'),
  );
  return [
    ['services.nodeports', BigInt(nodePorts.length) * ONE],
    ['services.loadbalancers', type === 'LoadBalancer' ? ONE : 0n],
  ];
}

export function usageOf(object: KubeObject | undefined, resource: Resource): Usage {
  if (!object) return new Map();
  const { group, plural } = resource;
  const own = isKind(resource, POD)
    ? podUsage(object)
    : isKind(resource, PVC)
      ? claimUsage(object)
      : isKind(resource, SERVICE)
        ? serviceUsage(object)
        : [];
  const counts = [
    `count/${plural}${group && `.${group}`}`,
    ...(!group && COUNTED_BY_NAME.includes(plural) ? [plural] : []),
  ];
  return new Map([...counts.map((name) => [name, ONE] as const), ...own]);
}

/** Whether a quota's scopes take in this object. A scope that is not known here takes in nothing. */
export function isInScope(quota: KubeObject, object: KubeObject): boolean {
  const isPod = isKind(idOf(object), POD);
  const isBestEffort =
    isPod && !podUsage(object).some(([name, amount]) => /cpu$|memory$/.test(name) && amount > 0n);
  const isTerminating = at(object, 'spec', 'activeDeadlineSeconds') !== undefined;
  const holds: JsonObject = {
    BestEffort: isBestEffort,
    NotBestEffort: !isBestEffort,
    Terminating: isTerminating,
    NotTerminating: !isTerminating,
  };
  const scopes = [
    ...textsAt(quota, 'spec', 'scopes').map((scopeName) => ({ scopeName, operator: 'Exists' })),
    ...listAt(quota, 'spec', 'scopeSelector', 'matchExpressions'),
  ];
  return scopes.every((scope) => {
    const name = textAt(scope, 'scopeName') ?? '';
    if (name !== 'PriorityClass') return isPod && holds[name] === true;
    const requirement = {
      key: name,
      operator: textAt(scope, 'operator') ?? '',
      values: textsAt(scope, 'values'),
    };
    return (
      isPod &&
      selects([requirement], {
        metadata: { labels: { [name]: textAt(object, 'spec', 'priorityClassName') } },
      })
    );
  });
}
