// Replaces the values that a dry-run makes up, and the real apply picks anew.
import { KNOWN_AFTER_APPLY } from '../../model/action.ts';
import { idOf, isKind } from '../../model/identity.ts';
import {
  type Json,
  leavesIn,
  listAt,
  setAt,
  type Step,
  textAt,
  toPointer,
  valueAt,
} from '../../model/json.ts';
import { JOB, POD, SERVICE } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { clusterIpsOf, nodePortsOf } from '../../model/services.ts';
import { normalise } from './normalise.ts';

const placesOf = (object: KubeObject, wanted: (text: string) => boolean): Step[][] =>
  [...leavesIn(object)]
    .filter(([leaf]) => typeof leaf === 'string' && wanted(leaf))
    .map(([, path]) => [...path]);

function allocations(service: KubeObject, known: readonly (KubeObject | undefined)[]): Step[][] {
  const given = new Set<Json | undefined>([
    'None',
    '',
    undefined,
    ...known.flatMap((object) => [...clusterIpsOf(object), ...nodePortsOf(object)]),
  ]);
  const places = [
    ['spec', 'clusterIP'],
    ['spec', 'healthCheckNodePort'],
    ...listAt(service, 'spec', 'clusterIPs').map((_, index) => ['spec', 'clusterIPs', index]),
    ...listAt(service, 'spec', 'ports').map((_, index) => ['spec', 'ports', index, 'nodePort']),
  ];
  return places.filter((path) => !given.has(valueAt(service, path)));
}

function madeUp(result: KubeObject, manifest: KubeObject, live: KubeObject | undefined): Step[][] {
  const id = idOf(result);
  if (isKind(id, SERVICE)) return allocations(result, [manifest, live]);
  if (live) return [];
  if (isKind(id, JOB)) return placesOf(normalise(result), (text) => text === result.metadata.uid);
  if (!isKind(id, POD)) return [];
  const own = listAt(manifest, 'spec', 'volumes').map((volume) => textAt(volume, 'name'));
  const added = listAt(result, 'spec', 'volumes')
    .map((volume) => textAt(volume, 'name'))
    .filter((name) => name?.startsWith('kube-api-access-') && !own.includes(name));
  return placesOf(result, (text) => added.includes(text));
}

/** What the manifest pins, or the live object has already, stays as it is. */
export function withUnknowns(
  result: KubeObject,
  manifest: KubeObject,
  live: KubeObject | undefined,
  more: readonly Step[][] = [],
): { object: KubeObject; unknown: string[] } {
  const places = [...madeUp(result, manifest, live), ...more];
  return {
    object: places.reduce((object, path) => setAt(object, path, KNOWN_AFTER_APPLY), result),
    unknown: places.map(toPointer),
  };
}
