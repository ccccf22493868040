// The Application that a set makes of a row, and how the controller writes it over one that exists.
// Follows applicationset/controllers/{applicationset_controller.go,template/} of Argo CD 3.4.3.
import { unique } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { idOf } from '../../model/identity.ts';
import { tryParseJson } from '../../model/json-text.ts';
import {
  at,
  isEmpty,
  isEqual,
  isList,
  isRecord,
  type Json,
  type JsonObject,
  leavesIn,
  mapValues,
  mergeDeep,
  recordAt,
  textAt,
  textsAt,
  toPointer,
  without,
} from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { parseDocuments } from '../../model/yaml/documents.ts';
import { withoutNulls } from '../../objects/ssa/last-applied.ts';
import { typeOfGenerator } from './generators.ts';
import { type IgnoredIn, withIgnoredFromLive } from './ignore-differences.ts';
import { APPLICATION, ARGO_API_VERSION, ARGO_PREFIX, RESOURCES_FINALIZER } from './kinds.ts';
import { filledIn, type Templater } from './templates.ts';

/** The controller passes it through a Go type, which drops what is empty. */
function withoutEmpty(value: Json, key = ''): Json | undefined {
  if (['valuesObject', 'labels', 'annotations', 'commonLabels', 'commonAnnotations'].includes(key))
    return isEqual(value, {}) ? undefined : value;
  if (isList(value)) return value.length > 0 ? value.map((item) => withoutEmpty(item) ?? item) : undefined;
  if (key === 'automated') return value ?? undefined;
  if (!isRecord(value)) return value === '' || value === false || value === null ? undefined : value;
  const record = mapValues(value, withoutEmpty);
  return isEmpty(record) && ['helm', 'kustomize', 'directory', 'jsonnet', 'syncPolicy'].includes(key)
    ? undefined
    : record;
}

/** `template` is the set's, under that of the row's generator. */
export async function applicationFor(
  set: KubeObject,
  template: JsonObject,
  row: JsonObject,
  templater: Templater,
): Promise<KubeObject> {
  const [filled, patch] = await Promise.all([
    filledIn(template, row, templater),
    templater.text(textAt(set, 'spec', 'templatePatch') ?? '', row),
  ]);
  const preserves = at(set, 'spec', 'syncPolicy', 'preserveResourcesOnDeletion') === true;
  const own = textsAt(filled, 'metadata', 'finalizers');
  const finalizers = own.length > 0 || preserves ? own : [RESOURCES_FINALIZER];
  if (patch.trimStart().startsWith('{') && tryParseJson(patch) === undefined)
    throw new UserError('a templatePatch that starts with "{" has to be JSON. Write it as block YAML.');
  const changes = recordAt(parseDocuments(patch, 'templatePatch')[0]?.value);
  const patched = withoutNulls(mergeDeep(recordAt(filled), changes));
  const { name, labels, annotations } = recordAt(patched, 'metadata');
  const metadata = {
    name,
    namespace: idOf(set).namespace,
    labels,
    annotations,
    finalizers: unique([...textsAt(changes, 'metadata', 'finalizers'), ...finalizers]),
  };
  const spec = { ...recordAt(patched, 'spec'), project: textAt(filled, 'spec', 'project') || 'default' };
  return withoutEmpty({ apiVersion: ARGO_API_VERSION, kind: APPLICATION.kind, metadata, spec }) as KubeObject;
}

export const generatorTemplate = (set: KubeObject, generator: JsonObject): JsonObject =>
  mergeDeep(
    recordAt(set, 'spec', 'template'),
    recordAt(withoutEmpty(recordAt(generator, typeOfGenerator(generator), 'template'))),
  );

/** Whether two versions of a set make the same Applications of the same rows. The controller writes empty fields back. */
export function isSameSet(a: KubeObject, b: KubeObject): boolean {
  const contentOf = (set: KubeObject): JsonObject =>
    Object.fromEntries(
      [...leavesIn(set.spec)].filter(([leaf]) => leaf).map(([leaf, place]) => [toPointer(place), leaf]),
    );
  return isEqual(contentOf(a), contentOf(b));
}

/** What the controller manages of an Application. */
export function managedPartOf({ apiVersion, kind, metadata, spec }: KubeObject): KubeObject {
  const { name, namespace, labels, annotations, finalizers } = metadata;
  return { apiVersion, kind, metadata: without({ name, namespace, labels, annotations, finalizers }), spec };
}

const OTHERS_ANNOTATIONS = [
  'notified.notifications.argoproj.io',
  `${ARGO_PREFIX}refresh`,
  `${ARGO_PREFIX}hydrate`,
];

/** The generated Application with what the controller keeps of the live one. */
export function withPreserved(
  desired: KubeObject,
  live: KubeObject,
  preserved: Readonly<Record<'labels' | 'annotations', readonly string[]>>,
  ignoredIn: IgnoredIn,
): KubeObject {
  const kept = (map: 'labels' | 'annotations', always: readonly string[]): Json | undefined => {
    const keys = [...always, ...preserved[map]];
    const marks = {
      ...recordAt(desired, 'metadata', map),
      ...mapValues(recordAt(live, 'metadata', map), (value, key) => (keys.includes(key) ? value : undefined)),
    };
    return isEmpty(marks) ? undefined : marks;
  };
  const hooks = textsAt(live, 'metadata', 'finalizers').filter((name) =>
    /^(?:pre|post)-delete-finalizer/.test(name),
  );
  const finalizers = unique([...textsAt(desired, 'metadata', 'finalizers'), ...hooks]);
  const metadata = without({
    ...desired.metadata,
    labels: kept('labels', []),
    annotations: kept('annotations', OTHERS_ANNOTATIONS),
    finalizers: finalizers.length > 0 ? finalizers : undefined,
  });
  return withIgnoredFromLive({ ...desired, metadata }, live, ignoredIn);
}
