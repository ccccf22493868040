import { isEmpty, isRecord, without } from '../../model/json.ts';
import { type KubeObject, LAST_APPLIED } from '../../model/object.ts';

/** Written by the server, and meaningless in a manifest. */
export const BOOKKEEPING = [
  'managedFields',
  'resourceVersion',
  'generation',
  'uid',
  'creationTimestamp',
  'selfLink',
];

/** An object without its status and bookkeeping. Two objects that are equal like this are Unchanged. */
export function normalise(object: KubeObject): KubeObject {
  const { status, ...content } = object;
  const { managedFields, resourceVersion, generation, uid, creationTimestamp, selfLink, ...metadata } =
    object.metadata;
  if (!isRecord(metadata.annotations)) return { ...content, metadata };
  const annotations = without(metadata.annotations, LAST_APPLIED);
  return {
    ...content,
    metadata: isEmpty(annotations) ? without(metadata, 'annotations') : { ...metadata, annotations },
  };
}
