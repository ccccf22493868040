import { unique } from '../../model/collections.ts';
import { idOf, isKind, type ObjectId } from '../../model/identity.ts';
import { at, entriesOf, type Json, type JsonObject, listAt, recordAt, textAt } from '../../model/json.ts';
import { SERVICE, STATEFUL_SET } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { containersOf, podTemplateOf } from '../../model/workloads.ts';
import { labelsAddedBy } from './controller-pod.ts';

// Which pods a Service sends traffic to.

/** A pod, or a workload's template. */
export interface Backend {
  readonly id: ObjectId;
  readonly template: JsonObject;
}

const labelsOf = ({ template }: Backend): JsonObject => recordAt(template, 'metadata', 'labels');

/** Empty for a Service whose endpoints are not found by labels. */
export const selectorOf = (service: KubeObject | undefined): [string, Json][] =>
  textAt(service, 'spec', 'type') === 'ExternalName' ? [] : entriesOf(recordAt(service, 'spec', 'selector'));

const unmet = (service: KubeObject, backend: Backend): [string, Json][] =>
  selectorOf(service).filter(
    ([key, value]) => at(labelsOf(backend), key) !== value && !labelsAddedBy(backend.id).includes(key),
  );

export const isSelected = (service: KubeObject, backend: Backend): boolean =>
  selectorOf(service).length > 0 && unmet(service, backend).length === 0;

const portKey = (name: string | undefined, port: Json): string[] =>
  name ? [`${name}/${textAt(port, 'protocol') ?? 'TCP'}`] : [];

/** Such as `http/TCP`. */
export const namedTargetsOf = (service: KubeObject | undefined): string[] =>
  unique(listAt(service, 'spec', 'ports').flatMap((port) => portKey(textAt(port, 'targetPort'), port)));

export const portNamesOf = (template: JsonObject | undefined): string[] =>
  containersOf(template).flatMap((container) =>
    listAt(container, 'ports').flatMap((port) => portKey(textAt(port, 'name'), port)),
  );

/** What of an object decides where traffic goes. A change that leaves this alone costs no lookup. */
export function wiringOf(object: KubeObject | undefined): Json {
  const template = podTemplateOf(object);
  if (template) return [recordAt(template, 'metadata', 'labels'), portNamesOf(template)];
  return object && isKind(idOf(object), SERVICE)
    ? [Object.fromEntries(selectorOf(object)), namedTargetsOf(object)]
    : null;
}

/** One letter added, dropped or changed, or two swapped. `v1` and `v2`, or `web-a` and `web-b`, differ on purpose. */
export function isTypo(a: string, b: string): boolean {
  const [x, y] = [a.toLowerCase(), b.toLowerCase()];
  if (x === y) return true;
  const shorter = Math.min(x.length, y.length);
  let [start, end] = [0, 0];
  while (start < shorter && x[start] === y[start]) start++;
  while (start + end < shorter && x.at(-1 - end) === y.at(-1 - end)) end++;
  const [from, to] = [x.slice(start, x.length - end), y.slice(start, y.length - end)];
  const isWholeWord = !/[a-z]/.test(`${x[start - 1] ?? ''}${x[x.length - end] ?? ''}`);
  if (/\d/.test(from + to) || isWholeWord) return false;
  return (from.length <= 1 && to.length <= 1) || (from.length === 2 && to === `${from[1]}${from[0]}`);
}

/** How a backend just misses the selector, as a phrase. */
export function nearMiss(service: KubeObject, backend: Backend): string | undefined {
  const [[key, wanted] = [], ...more] = unmet(service, backend);
  if (key === undefined || more.length > 0) return undefined;
  const value = textAt(labelsOf(backend), key);
  const isNamesake = backend.id.name === service.metadata.name;
  if (value !== undefined)
    return isNamesake || isTypo(value, String(wanted)) ? `has ${key}=${value}` : undefined;
  const selected = new Set(selectorOf(service).map(([each]) => each));
  const [other] =
    entriesOf(labelsOf(backend)).find(([each, held]) => held === wanted && !selected.has(each)) ?? [];
  if (other) return `has ${other}=${String(wanted)}`;
  // A database's pods often label themselves with their role once they run.
  return isNamesake && !isKind(backend.id, STATEFUL_SET) ? `has no label ${key}` : undefined;
}
