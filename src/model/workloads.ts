import { idOf, kindKey } from './identity.ts';
import { at, isList, isRecord, type Json, type JsonObject, listAt, textAt } from './json.ts';
import type { KubeObject } from './object.ts';

/** Where each built-in kind keeps its pod template. A Pod is its own. */
const TEMPLATE_PATHS: Readonly<Record<string, readonly string[]>> = {
  Pod: [],
  PodTemplate: ['template'],
  ReplicationController: ['spec', 'template'],
  'Deployment.apps': ['spec', 'template'],
  'StatefulSet.apps': ['spec', 'template'],
  'DaemonSet.apps': ['spec', 'template'],
  'ReplicaSet.apps': ['spec', 'template'],
  'Job.batch': ['spec', 'template'],
  'CronJob.batch': ['spec', 'jobTemplate', 'spec', 'template'],
};

/** The pod template, with `metadata` and `spec`. A custom kind has one if `spec.template` has containers. */
export function podTemplateOf(object: KubeObject | undefined): JsonObject | undefined {
  const template =
    object &&
    at(
      object,
      ...((at(TEMPLATE_PATHS, kindKey(idOf(object))) as string[] | undefined) ?? ['spec', 'template']),
    );
  return isRecord(template) && isList(at(template, 'spec', 'containers')) ? template : undefined;
}

const CONTAINER_LISTS = ['initContainers', 'containers', 'ephemeralContainers'];

export const containersOf = (template: JsonObject | undefined): Json[] =>
  CONTAINER_LISTS.flatMap((list) => listAt(template, 'spec', list));

export const serviceAccountOf = (template: JsonObject): string =>
  textAt(template, 'spec', 'serviceAccountName') || textAt(template, 'spec', 'serviceAccount') || 'default';
