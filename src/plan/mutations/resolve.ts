// Resolves a manifest's apply-time mutations as far as a plan can.

import { succeeded } from '../../cluster/failure.ts';
import { type ActionResult, errorResult, KNOWN_AFTER_APPLY, sidesOf } from '../../model/action.ts';
import { unique } from '../../model/collections.ts';
import { describeId, isKind, keyOf, named } from '../../model/identity.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { type Json, valueAt } from '../../model/json.ts';
import { POD, SERVICE_ACCOUNT } from '../../model/kinds.ts';
import { annotationOf, type KubeObject, MUTATION } from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import { serviceAccountOf } from '../../model/workloads.ts';
import { isSensitive, type Secrecy } from '../../objects/secrets/secrecy.ts';
import type { PlanContext } from '../context.ts';
import type { DesiredObject } from '../desired-objects.ts';
import type { DryRunInput } from '../dry-run/result.ts';
import { order } from '../order.ts';
import { unreadableResult } from '../rejected.ts';
import {
  loadJsonPath,
  type Locate,
  type Mutation,
  mutationsOf,
  onlyPlace,
  onlyValue,
  sourceKeysOf,
  storedPath,
  substituted,
} from './annotation.ts';

export interface Mutated extends Pick<DryRunInput, 'desired' | 'unverifiedReason' | 'unknownIn'> {
  readonly problem?: ActionResult;
}

type MutationContext = Pick<PlanContext, 'cluster' | 'plannedAction'> & { readonly options: Secrecy };

const LATER = Symbol('known after apply');

/** The source's value as it will be when the target is applied. */
async function valueOf(
  { source, sourcePath }: Mutation,
  locate: Locate,
  context: MutationContext,
): Promise<{ value: Json | typeof LATER } | ActionResult> {
  const mapping = await context.cluster.mapper.find(source);
  const id =
    mapping.state === 'served' && !mapping.resource.namespaced ? { ...source, namespace: '' } : source;
  const planned = await (context.plannedAction(keyOf(id)) ??
    context.plannedAction(keyOf({ ...id, namespace: '' })));
  if (planned && planned.type !== 'Unchanged' && !(planned.type === 'Skip' && planned.live)) {
    // The planned object has no status, which the source's controller writes anew.
    const value = onlyValue(locate, sidesOf(planned).updated, sourcePath);
    return { value: value === undefined || stringifyJson(value).includes(KNOWN_AFTER_APPLY) ? LATER : value };
  }
  if (mapping.state === 'unavailable')
    return errorResult('unavailable', `${MUTATION}: ${mapping.why}.`, 'none');
  const read =
    planned || mapping.state !== 'served'
      ? succeeded(planned?.live)
      : await context.cluster.reader.get(mapping.resource, id);
  if (!read.ok)
    return unreadableResult(
      read.failure,
      isSensitive(context.options, id),
      context.cluster,
      `${describeId(id)}, a source of its ${MUTATION}`,
    );
  if (!read.value)
    return errorResult(
      'invalid',
      `${MUTATION}: ${describeId(id)} is neither in the package nor in the cluster. Add it.`,
    );
  const value = onlyValue(locate, read.value, sourcePath);
  if (value !== undefined) return { value };
  // A source that is in place may still be waiting for its status.
  return planned && /^\$?\.?status\b/.test(sourcePath)
    ? { value: LATER }
    : errorResult(
        'invalid',
        `${MUTATION}: ${sourcePath} must match exactly one field of ${describeId(id)}. Fix the sourcePath.`,
      );
}

export async function mutate(manifest: KubeObject, context: MutationContext): Promise<Mutated> {
  const mutations = mutationsOf(manifest);
  const refused = (problem: ActionResult): Mutated => ({ desired: manifest, problem });
  if (!mutations)
    return refused(
      errorResult(
        'invalid',
        `${MUTATION} must be a list, each item with a sourceRef (kind and name), a sourcePath and a targetPath. Fix it.`,
      ),
    );
  if (mutations.length === 0) return { desired: manifest };
  const locate = await loadJsonPath();
  const pending: Mutation[] = [];
  let desired = manifest;
  for (const mutation of mutations) {
    const place = onlyPlace(locate(desired, mutation.targetPath));
    if (!place || (mutation.token && typeof valueAt(desired, place) !== 'string'))
      return refused(
        errorResult(
          'invalid',
          `${MUTATION}: ${mutation.targetPath} must match exactly one field of the manifest, and a string if there is a token. Fix the targetPath.`,
        ),
      );
    const found = await valueOf(mutation, locate, context);
    if (!('value' in found)) return refused(found);
    if (found.value === LATER) pending.push(mutation);
    else desired = substituted(desired, place, mutation, found.value);
  }
  if (pending.length === 0) return { desired };
  return {
    desired,
    unverifiedReason: `It takes a value from ${enumerate(unique(pending.map(({ source }) => describeId(source))))}, which is known only after that is applied.`,
    unknownIn: (result) =>
      pending.flatMap(({ targetPath }) => locate(result, storedPath(result, targetPath))),
  };
}

/** The objects that would wait for their own value. A Pod's dry-run also waits for its ServiceAccount's. */
export function mutationCycles(desiredObjects: readonly DesiredObject[]): Set<string> {
  if (!desiredObjects.some(({ object }) => annotationOf(object, MUTATION))) return new Set();
  const nodes = desiredObjects.map(({ id, object, crd }) => ({
    id,
    needs: [
      ...sourceKeysOf(object),
      ...(crd ? [keyOf(crd)] : []),
      ...(isKind(id, POD) ? [keyOf(named(SERVICE_ACCOUNT, id.namespace, serviceAccountOf(object)))] : []),
    ],
  }));
  return new Set(
    order(nodes)
      .cycles.flat()
      .map(({ id }) => keyOf(id)),
  );
}
