import { unique } from '../../model/collections.ts';
import {
  at,
  entriesOf,
  isEmpty,
  type Json,
  type JsonObject,
  listAt,
  recordAt,
  setAt,
  textAt,
} from '../../model/json.ts';
import { POD } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { formatQuantity, ONE, parseQuantity } from '../../model/quantity.ts';
import { enumerate } from '../../model/words.ts';
import { containersOf } from '../../model/workloads.ts';
import { isInScope, usageOf } from '../../plan/checks/usage.ts';

// What LimitRanges and quotas make of one pod, for those that the server does not enforce yet. A test holds this to the server.

const LISTS = ['initContainers', 'containers'];

const limitsIn = (ranges: readonly KubeObject[], type: string): Json[] =>
  ranges
    .flatMap((range) => listAt(range, 'spec', 'limits'))
    .filter((limit) => textAt(limit, 'type') === type);

/** A container that has a limit and no request requests its limit. What it still lacks comes from the LimitRanges. */
export function withDefaultResources(pod: KubeObject, ranges: readonly KubeObject[]): KubeObject {
  const defaults = (key: string): JsonObject =>
    Object.fromEntries(limitsIn(ranges, 'Container').flatMap((limit) => entriesOf(recordAt(limit, key))));
  const filled = (container: Json): Json => {
    const [limits, requests] = [
      recordAt(container, 'resources', 'limits'),
      recordAt(container, 'resources', 'requests'),
    ];
    return setAt(container, ['resources'], {
      ...recordAt(container, 'resources'),
      limits: { ...defaults('default'), ...limits },
      requests: { ...defaults('defaultRequest'), ...limits, ...requests },
    });
  };
  return LISTS.reduce(
    (built, list) => setAt(built, ['spec', list], listAt(pod, 'spec', list).map(filled)),
    pod,
  );
}

/** An amount is undefined where none is stated. */
type Amounts = (side: 'requests' | 'limits', resource: string) => bigint | undefined;

function breachesOf(limit: Json, amounts: Amounts): string[] {
  const type = textAt(limit, 'type');
  const breaches = (
    key: string,
    breach: (bound: bigint, request?: bigint, most?: bigint) => boolean,
    phrase: string,
  ): string[] =>
    entriesOf(recordAt(limit, key))
      .filter(([resource, bound]) =>
        breach(parseQuantity(bound), amounts('requests', resource), amounts('limits', resource)),
      )
      .map(([resource, bound]) => {
        const [request, most] = (['requests', 'limits'] as const)
          .map((side) => amounts(side, resource))
          .map((amount) => (amount === undefined ? 'not set' : formatQuantity(amount)));
        return `${phrase.replace('RESOURCE', () => resource)} per ${type} is ${String(bound)}, but the request is ${request} and the limit is ${most}`;
      });
  return [
    ...breaches(
      'min',
      (bound, request, most = bound) => request === undefined || request < bound || most < bound,
      'minimum RESOURCE usage',
    ),
    ...breaches(
      'max',
      (bound, request = bound, most) => most === undefined || most > bound || request > bound,
      'maximum RESOURCE usage',
    ),
    ...breaches(
      'maxLimitRequestRatio',
      (bound, request, most) => !request || !most || most * ONE > bound * request,
      'RESOURCE max limit to request ratio',
    ),
  ];
}

const amountsOf =
  (container: Json): Amounts =>
  (side, resource) => {
    const stated = at(container, 'resources', side, resource);
    return stated === undefined ? undefined : parseQuantity(stated);
  };

/** `pod` has its defaults already. */
export function limitRangeRefusal(pod: KubeObject, ranges: readonly KubeObject[]): string | undefined {
  if (ranges.length === 0) return undefined;
  const [containers, usage] = [containersOf(pod).map(amountsOf), usageOf(pod, POD)];
  const defaulted = limitsIn(ranges, 'Container').flatMap((limit) => Object.keys(recordAt(limit, 'default')));
  const problems = [
    ...defaulted
      .filter((resource) =>
        containers.some(
          (amounts) => (amounts('requests', resource) ?? 0n) > (amounts('limits', resource) ?? 0n),
        ),
      )
      .map((resource) => `a container requests more ${resource} than its default limit`),
    ...limitsIn(ranges, 'Container').flatMap((limit) =>
      containers.flatMap((amounts) => breachesOf(limit, amounts)),
    ),
    ...limitsIn(ranges, 'Pod').flatMap((limit) =>
      breachesOf(limit, (side, resource) => usage.get(`${side}.${resource}`)),
    ),
  ];
  return problems.length > 0 ? `${unique(problems).join('; ')}.` : undefined;
}

/** A quota that counts CPU or memory has every container state it, unless the pod does as a whole. */
export function unspecifiedRefusal(pod: KubeObject, quotas: readonly KubeObject[]): string | undefined {
  if (!isEmpty(recordAt(pod, 'spec', 'resources'))) return undefined;
  for (const quota of quotas.filter((each) => isInScope(each, pod))) {
    const unstated = Object.keys(recordAt(quota, 'spec', 'hard')).filter((name) => {
      const [, side = 'requests', resource] = /^(?:(requests|limits)\.)?(cpu|memory)$/.exec(name) ?? [];
      return (
        resource &&
        containersOf(pod).some((container) => at(container, 'resources', side, resource) === undefined)
      );
    });
    if (unstated.length > 0)
      return `failed quota: ${quota.metadata.name}: must specify ${enumerate(unstated)}.`;
  }
  return undefined;
}
