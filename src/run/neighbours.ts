// The apps that a branch leaves untouched are not planned. But some of their objects have a say in the plan of the
// others, and only the apps that may have such an object are rendered.
import type { RenderJob } from '../deployers/deployer.ts';
import { isEverywhere } from '../findings/impact/pending.ts';
import { hasController } from '../findings/workloads/controller-pod.ts';
import { wiringOf } from '../findings/workloads/selection.ts';
import { indexBy, unique } from '../model/collections.ts';
import { kindDefinedBy } from '../model/crd.ts';
import { idOf, isKind, keyOf, named, type ObjectId } from '../model/identity.ts';
import { isEqual } from '../model/json.ts';
import { CRD, isBuiltInGroup, LIMIT_RANGE, NAMESPACE, POD, QUOTA } from '../model/kinds.ts';
import type { KubeObject, Manifest } from '../model/object.ts';
import { podTemplateOf } from '../model/workloads.ts';
import { newReferences, referencesOf } from '../objects/references/references.ts';
import { ADMISSION_KINDS } from '../plan/checks/admission.ts';
import type { Catalog } from './catalog.ts';
import { mayRender, mentions } from './job-text.ts';

const ADMISSION = [QUOTA, LIMIT_RANGE, ...ADMISSION_KINDS.filter(({ kind }) => kind.includes('Policy'))];

export interface Neighbourhood {
  /** The names of the cluster's apps that are not planned. */
  readonly apps: readonly string[];
  mayMatter(job: RenderJob): boolean;
  matters(manifest: Manifest): boolean;
  /** Whether a touched app has, or had, an object of this kind and name. */
  isShared(manifest: Manifest): boolean;
}

/** A manifest of an untouched app need not have its namespace yet, so that is left out. */
const looseKey = (id: ObjectId): string => keyOf({ ...id, namespace: '' });

/** `before` and `after` are the objects of the touched apps. `rendered` has those of all that are rendered already. */
export function neighbourhoodOf(
  before: readonly Manifest[],
  after: readonly Manifest[],
  rendered: Catalog,
): Omit<Neighbourhood, 'apps'> {
  const objectsOf = (manifests: readonly Manifest[]): Map<string, KubeObject> =>
    indexBy(
      manifests.map(({ object }) => object),
      (object) => keyOf(idOf(object)),
    );
  const [old, fresh] = [objectsOf(before), objectsOf(after)];
  const all = new Map([...old, ...fresh]);
  const changed = [...all]
    .filter(([key]) => !isEqual(old.get(key), fresh.get(key)))
    .map(([, object]) => idOf(object));
  // Another app may have the same object, or use one that changes.
  const shared = changed.filter(
    (id) => !old.has(keyOf(id)) || !fresh.has(keyOf(id)) || !podTemplateOf(fresh.get(keyOf(id))),
  );

  // What such an object needed at the base as well is taken to be there. Looking for it would render most apps. A bare Pod is
  // admitted only with what it needs.
  const changedKeys = new Set(changed.map(keyOf));
  const isServedAlready = (id: ObjectId): boolean =>
    hasController(id) || (!changedKeys.has(keyOf(id)) && !isKind(id, POD));
  const needed = [...all.values()].flatMap((object) => {
    const id = idOf(object);
    return [
      ...(id.namespace ? [named(NAMESPACE, '', id.namespace)] : []),
      ...newReferences(isServedAlready(id) ? old.get(keyOf(id)) : undefined, object).map(
        (reference) => reference.id,
      ),
    ];
  });
  const missing = [
    ...indexBy(
      needed.filter((id) => !all.has(keyOf(id)) && !isEverywhere(id)),
      keyOf,
    ).values(),
  ];
  const groups = unique([...all.values()].map((object) => idOf(object).group)).filter(
    (group) => !isBuiltInGroup(group),
  );
  const sought = [
    ...missing.filter((id) => !rendered.get(id)),
    ...changed,
    ...groups.map((group) => named(CRD, group, '')),
    ...ADMISSION.map((kind) => named(kind, '', '')),
  ];

  const [missingKeys, sharedKeys] = [missing, shared].map((ids) => new Set(ids.map(looseKey)));
  const namespaces = new Set([...all.values()].map((object) => idOf(object).namespace));
  const goneNamespaces = new Set(
    changed.filter((id) => isKind(id, NAMESPACE) && !fresh.has(keyOf(id))).map(({ name }) => name),
  );
  // Where labels, ports or the rules for pods change, the namespace's other workloads and Services are affected.
  const affected = changed.flatMap((id) => {
    const [earlier, later] = [old.get(keyOf(id)), fresh.get(keyOf(id))];
    if (isKind(id, NAMESPACE)) return earlier && later ? [id.name] : [];
    return isKind(id, QUOTA) ||
      isKind(id, LIMIT_RANGE) ||
      (earlier && !isEqual(wiringOf(earlier), wiringOf(later)))
      ? [id.namespace]
      : [];
  });
  const affectedNamespaces = new Set(affected);
  const ownKeys = new Set([...all.values()].map((object) => looseKey(idOf(object))));
  return {
    isShared: ({ object }) => ownKeys.has(looseKey(idOf(object))),
    mayMatter: (job) =>
      sought.some((id) => mayRender(job, id)) ||
      [...affectedNamespaces].some((name) => mentions(job, name)) ||
      shared.some(({ name }) => mentions(job, name)),
    matters({ object }) {
      const id = idOf(object);
      if (isKind(id, CRD)) return groups.includes(kindDefinedBy(object).group);
      if (missingKeys?.has(looseKey(id)) || goneNamespaces.has(id.namespace)) return true;
      if (affectedNamespaces.has(id.namespace) && wiringOf(object)) return true;
      if (id.namespace && !namespaces.has(id.namespace)) return false;
      return (
        ADMISSION.some((kind) => isKind(id, kind)) ||
        referencesOf(object).some((reference) => sharedKeys?.has(looseKey(reference.id)))
      );
    },
  };
}
