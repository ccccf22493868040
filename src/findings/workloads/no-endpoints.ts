import type { FindingRule, World } from '../impact/world.ts';
import {
  type Action,
  isChange,
  isWrite,
  KNOWN_AFTER_APPLY,
  sidesOf,
  type Update,
  type WriteAction,
} from '../../model/action.ts';
import { groupByEach, oncePer, remember } from '../../model/collections.ts';
import { finding } from '../../model/finding.ts';
import { describeId, idOf, isKind } from '../../model/identity.ts';
import { at, entriesOf, isEqual, leavesIn, recordAt, without } from '../../model/json.ts';
import { isBuiltInGroup, POD, SERVICE } from '../../model/kinds.ts';
import { foundValue } from '../../model/lookup.ts';
import { type KubeObject, withMetadata } from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import { containersOf, podTemplateOf } from '../../model/workloads.ts';
import { isFinished, podsOf, topWorkloads, WORKLOAD_KINDS } from '../../objects/references/workloads.ts';
import { labelsAddedBy } from './controller-pod.ts';
import {
  type Backend,
  isSelected,
  namedTargetsOf,
  nearMiss,
  portNamesOf,
  selectorOf,
  wiringOf,
} from './selection.ts';

// A Service that will send its traffic nowhere, told on the object whose change causes that.

interface Backends {
  readonly before: readonly Backend[];
  readonly after: readonly Backend[];
}

const backendsAmong = (objects: readonly (KubeObject | undefined)[]): Backend[] =>
  objects.flatMap((object) => {
    const template = podTemplateOf(object);
    return object && template ? [{ id: idOf(object), template }] : [];
  });

/** A pod's successor keeps the labels and containers that others, such as an operator or a webhook, have given it. */
function successorOf(pod: KubeObject, { original, updated }: Update): KubeObject {
  const [old, fresh] = [podTemplateOf(original), podTemplateOf(updated)];
  const own = new Set(containersOf(old).map((container) => at(container, 'name')));
  const labels = without(
    recordAt(pod, 'metadata', 'labels'),
    ...Object.keys(recordAt(old, 'metadata', 'labels')),
  );
  return {
    ...withMetadata(pod, { labels: { ...labels, ...recordAt(fresh, 'metadata', 'labels') } }),
    spec: {
      containers: [
        ...containersOf(fresh),
        ...containersOf(pod).filter((container) => !own.has(at(container, 'name'))),
      ],
    },
  };
}

/** Undefined if some may not be read: those could be the ones that a Service selects. */
async function readBackends(namespace: string, world: World): Promise<Backends | undefined> {
  const lists = await Promise.all(WORKLOAD_KINDS.map((kind) => world.now.list(kind, namespace)));
  if (lists.some(({ state }) => state === 'unknown')) return undefined;
  const actions = world.actionsIn(namespace).filter(({ live, desired }) => podTemplateOf(live ?? desired));
  const live = lists
    .flatMap((found) => foundValue(found) ?? [])
    .filter((object) => !world.actionFor(idOf(object)));
  const isPod = (object: KubeObject): boolean => isKind(idOf(object), POD);
  const pods = live.filter((object) => isPod(object) && !isFinished(object));
  const others = topWorkloads(live).filter((object) => !isPod(object));

  const fates = new Map<KubeObject, KubeObject | undefined>();
  for (const action of actions.filter(isChange))
    for (const pod of (action.live && foundValue(await podsOf(action.live, world.now))) ?? [])
      fates.set(pod, action.type === 'Update' ? successorOf(pod, action) : undefined);
  const futures = await Promise.all(actions.map(async ({ id }) => foundValue(await world.after.get(id))));
  return {
    before: backendsAmong([...actions.map((action) => action.live), ...others, ...pods]),
    after: backendsAmong([
      ...futures,
      ...others,
      ...pods.map((pod) => (fates.has(pod) ? fates.get(pod) : pod)),
    ]),
  };
}

const backendsIn = oncePer((world: World) => {
  const byNamespace = new Map<string, Promise<Backends | undefined>>();
  return (namespace: string) => remember(byNamespace, namespace, () => readBackends(namespace, world));
});

const byLabel = oncePer((backends: readonly Backend[]) =>
  groupByEach(backends, ({ template }) =>
    entriesOf(recordAt(template, 'metadata', 'labels')).map((label) => label.join('=')),
  ),
);

/** Only the backends with the selector's rarest label are looked at. */
function selectedBy(service: KubeObject, backends: readonly Backend[]): Backend[] {
  const candidates = selectorOf(service)
    .filter(([key]) => !WORKLOAD_KINDS.some((kind) => labelsAddedBy(kind).includes(key)))
    .map((label) => byLabel(backends).get(label.join('=')) ?? [])
    .reduce<readonly Backend[]>((fewest, each) => (each.length < fewest.length ? each : fewest), backends);
  return candidates.filter((backend) => isSelected(service, backend));
}

/** The selector, as `null`, and the named target ports that lead to no pod. */
function deadEnds(service: KubeObject, backends: readonly Backend[]): (string | null)[] {
  const selected = selectedBy(service, backends);
  const ports = new Set(selected.flatMap(({ template }) => portNamesOf(template)));
  return selectorOf(service).length === 0
    ? []
    : selected.length === 0
      ? [null]
      : namedTargetsOf(service).filter((port) => !ports.has(port));
}

/** The dead ends that the later state has, and the earlier had not. */
function newDeadEnds(earlier: (string | null)[], later: (string | null)[]): (string | null)[] {
  return earlier.includes(null) ? [] : later.filter((end) => !earlier.includes(end));
}

/** Custom kinds that are named after an app, and run no pods. */
const ACCESSORIES =
  /Monitor$|Route$|Policy$|Rule$|Certificate$|Secret|Autoscaler$|ScaledObject$|VirtualService$|Ingress|Config$/;

/** Whether a custom object is likely to have an operator make the pods: the selector has its name, kind or group. */
function awaitsOperator(service: KubeObject, actions: readonly Action[]): boolean {
  const selector = selectorOf(service);
  return actions.some(
    ({ id: { group, kind, name }, desired }) =>
      !isBuiltInGroup(group) &&
      !ACCESSORIES.test(kind) &&
      !podTemplateOf(desired) &&
      selector.some(
        ([key, value]) =>
          key.includes(group) ||
          [name, kind.toLowerCase()].some((word) => `-${String(value)}-`.includes(`-${word}-`)),
      ),
  );
}

const arrivals = (world: World, namespace: string): Action[] =>
  world.actionsIn(namespace).filter(({ type }) => type === 'Create');

/** A webhook may add a container that has the port. */
const isInjected = ({ template }: Backend): boolean =>
  ['labels', 'annotations'].some((map) =>
    Object.keys(recordAt(template, 'metadata', map)).some((key) => key.includes('inject')),
  );

const describeEnds = (service: KubeObject, ends: readonly (string | null)[]): string =>
  ends.includes(null)
    ? `selector ${selectorOf(service)
        .map((label) => label.join('='))
        .join()} will match no pod`
    : `target port ${enumerate(ends.map((end) => `"${end?.replace(/\/TCP$/, '')}"`))} will be on none of its pods`;

const plannedBackends = oncePer((actions: readonly Action[]) =>
  backendsAmong(
    actions.map((action) =>
      isWrite(action) ? action.updated : action.type === 'Delete' ? undefined : action.live,
    ),
  ),
);

async function onService(action: WriteAction, world: World): Promise<string[]> {
  const [{ namespace }, service, { original }] = [action.id, action.updated, sidesOf(action)];
  if (deadEnds(service, plannedBackends(world.actionsIn(namespace))).length === 0) return [];
  const backends = await backendsIn(world)(namespace);
  if (!backends) return [];
  const later = deadEnds(service, backends.after);
  const hadPods =
    original && selectorOf(original).length > 0 && selectedBy(original, backends.before).length > 0;
  // If the edited Service would still reach the old pods, the finding belongs on the workload that changes them.
  const own = later.filter(
    (end) => !hadPods || deadEnds(service, backends.before).some((each) => each === end || each === null),
  );
  const ends = hadPods ? newDeadEnds(deadEnds(original, backends.before), own) : own;
  if (
    ends.length === 0 ||
    awaitsOperator(service, hadPods ? arrivals(world, namespace) : world.actionsIn(namespace))
  )
    return [];
  if (!ends.includes(null))
    return selectedBy(service, backends.after).some(isInjected)
      ? []
      : [`Its ${describeEnds(service, ends)}.`];
  const near = backends.after.find((backend) => nearMiss(service, backend));
  return hadPods || near
    ? [
        `Its ${describeEnds(service, ends)}${near ? `; ${describeId(near.id)} ${nearMiss(service, near)}` : ''}.`,
      ]
    : [];
}

async function onWorkload({ id, live }: Action, world: World): Promise<string[]> {
  const [self] = backendsAmong([live]);
  const services = (foundValue(await world.after.list(SERVICE, id.namespace)) ?? []).filter(
    (service) => self && isSelected(service, self) && world.actionFor(idOf(service))?.type !== 'Create',
  );
  const backends = services.length > 0 ? await backendsIn(world)(id.namespace) : undefined;
  return services.flatMap((service) => {
    const ends = (
      backends ? newDeadEnds(deadEnds(service, backends.before), deadEnds(service, backends.after)) : []
    ).filter((end) => end === null || portNamesOf(self?.template).includes(end));
    return ends.length > 0 && !awaitsOperator(service, arrivals(world, id.namespace))
      ? [`${describeId(idOf(service))} loses its endpoints: its ${describeEnds(service, ends)}.`]
      : [];
  });
}

export const noEndpoints: FindingRule = async (action, world) => {
  const { original, updated } = sidesOf(action);
  const wiring = wiringOf(updated);
  if (
    isEqual(wiringOf(original), wiring) ||
    [...leavesIn(wiring)].some(([leaf]) => leaf === KNOWN_AFTER_APPLY)
  )
    return [];
  const messages = !isKind(action.id, SERVICE)
    ? original
      ? await onWorkload(action, world)
      : []
    : isWrite(action)
      ? await onService(action, world)
      : [];
  return messages.map((message) => finding('no-endpoints', message));
};
