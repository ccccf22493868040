// Sends a deployer's write. A dry-run and a real apply differ only in the client that they pass.
import type { ApplyOptions, Changes } from '../cluster/changes.ts';
import type { Result } from '../cluster/failure.ts';
import { addressOf } from '../cluster/paths.ts';
import type { Reader } from '../cluster/reader.ts';
import { rejectionOf } from '../cluster/rejection.ts';
import type { WriteRequest } from '../model/action.ts';
import { isKind, type Resource } from '../model/identity.ts';
import { tryParseJson } from '../model/json-text.ts';
import { recordAt, setAt } from '../model/json.ts';
import { API_SERVICE, isBuiltInGroup } from '../model/kinds.ts';
import { annotationOf, type KubeObject, LAST_APPLIED, withMetadata } from '../model/object.ts';
import { withLastApplied, withoutNulls } from '../objects/ssa/last-applied.ts';
import { threeWayMergePatch, twoWayMergePatch, type Versions } from '../objects/ssa/merge-patch.ts';
import { strategicPatch } from '../objects/ssa/strategic-patch.ts';
import { takesStrategicPatch, typeSchemaOf, withKnownFields } from '../objects/ssa/type-schema.ts';

export interface Write {
  readonly request: WriteRequest;
  readonly resource: Resource;
  readonly body: KubeObject;
  readonly live: KubeObject | undefined;
}

type Written = Promise<Result<KubeObject>>;

/** The schema is read only once the server has refused a field. */
async function applyKnownFields(
  client: Changes,
  reader: Reader,
  { resource, body }: Write,
  options: ApplyOptions,
): Written {
  const answer = await client.apply(resource, body, options);
  if (answer.ok || rejectionOf(answer.failure).type !== 'malformed') return answer;
  const document = await reader.openApi(resource);
  if (!document.ok) return document;
  const { object, dropped } = withKnownFields(body, typeSchemaOf(document.value, resource));
  const again = dropped.length > 0 ? await client.apply(resource, object, options) : answer;
  const warnings = dropped.map((path) => `unknown field ${JSON.stringify(path)}`);
  return again.ok ? { ...again, warnings: [...again.warnings, ...warnings] } : again;
}

async function sendPatch(
  client: Changes,
  reader: Reader,
  { request, resource, body }: Write,
  versions: Versions,
): Written {
  const document = await reader.openApi(resource);
  if (!document.ok) return document;
  const isHelm = request.type === 'patch';
  // Helm goes by the Go types that it is built with, which are those of the built-in kinds but for APIService.
  const hasType = !isHelm || (isBuiltInGroup(resource.group) && !isKind(resource, API_SERVICE));
  const isStrategic = hasType && takesStrategicPatch(document.value, resource);
  const patch = isStrategic
    ? strategicPatch(versions, typeSchemaOf(document.value, resource))
    : isHelm
      ? twoWayMergePatch(recordAt(versions.previous), versions.wanted)
      : threeWayMergePatch(versions);
  return client.patch(resource, addressOf(body), {
    type: isStrategic ? 'strategic' : 'merge',
    body: setAt(patch, ['metadata', 'namespace'], undefined),
    manager: request.manager,
    fieldValidation: request.type === 'client-side' ? request.validation : undefined,
  });
}

/** `reader` is for the kinds' schemas. */
export function sendWrite(client: Changes, reader: Reader, write: Write): Written {
  const { request, resource, body, live } = write;
  const create = (object: KubeObject, validation: 'Strict' | 'Warn'): Written =>
    client.create(
      resource,
      withMetadata(object, { resourceVersion: undefined }),
      request.manager,
      validation,
    );
  switch (request.type) {
    case 'apply':
      return request.dropsUnknownFields
        ? applyKnownFields(client, reader, write, request)
        : client.apply(resource, body, request);
    case 'replace':
      return live
        ? client.update(
            resource,
            withMetadata(body, { resourceVersion: live.metadata.resourceVersion }),
            request.manager,
          )
        : create(body, 'Warn');
    case 'patch':
      return live
        ? sendPatch(client, reader, write, { previous: request.previous, wanted: body, live })
        : create(body, 'Warn');
    case 'client-side': {
      const [wanted, previous] = [
        withLastApplied(body),
        tryParseJson(annotationOf(live, LAST_APPLIED) ?? ''),
      ];
      return live
        ? sendPatch(client, reader, write, { previous, wanted, live })
        : create(withoutNulls(wanted) as KubeObject, request.validation);
    }
  }
}
