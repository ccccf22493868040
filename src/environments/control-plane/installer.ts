// A throwaway cluster can really take a new Namespace or a changed CRD. The server itself then judges their objects,
// Pod Security and CEL rules included.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

import { Writer } from '../../cluster/changes.ts';
import type { Session } from '../../cluster/connect.ts';
import { addressOf, collectionPath, fieldTerm, withQuery } from '../../cluster/paths.ts';
import { Reader } from '../../cluster/reader.ts';
import { required } from '../../cluster/required.ts';
import type { WriteAction } from '../../model/action.ts';
import { resourcesDefinedBy } from '../../model/crd.ts';
import { isKind, named, type Resource } from '../../model/identity.ts';
import { listAt, setAt, textAt } from '../../model/json.ts';
import { CRD, NAMESPACE, SERVICE_ACCOUNT } from '../../model/kinds.ts';
import { type Metadata, withMetadata } from '../../model/object.ts';
import { readinessOf } from '../../objects/readiness.ts';
import type { Installer } from '../../plan/context.ts';

const WAIT_MS = 10_000;
const TABLE = 'application/json;as=Table;g=meta.k8s.io;v=v1';

/** Creates an object that has nothing but its name. */
export async function createEmpty(writer: Writer, resource: Resource, metadata: Metadata): Promise<void> {
  const object = { apiVersion: 'v1', kind: resource.kind, metadata };
  required(
    await writer.apply(resource, object, { manager: 'kubeplan-sandbox', force: true }),
    `create the ${resource.kind} ${metadata.name} in the sandbox`,
  );
}

/** No controller runs here to make it. */
export const createDefaultAccount = (writer: Writer, namespace: string): Promise<void> =>
  createEmpty(writer, SERVICE_ACCOUNT, { name: 'default', namespace });

/** Nothing says when a CRD's new schema is in force. But its printer columns are replaced with it, so one of ours tells. */
async function installCrd({ updated, live }: WriteAction, writer: Writer, reader: Reader): Promise<boolean> {
  if (
    textAt(updated, 'spec', 'conversion', 'strategy') === 'Webhook' &&
    listAt(updated, 'spec', 'versions').length > 1
  )
    return false;
  const marker = { name: `kubeplan-${randomUUID()}`, type: 'string', jsonPath: '.kind' };
  const versions = listAt(updated, 'spec', 'versions').map((version) =>
    setAt(version, ['additionalPrinterColumns'], [marker]),
  );
  const crd = withMetadata(setAt(updated, ['spec', 'versions'], versions), {
    resourceVersion: live?.metadata.resourceVersion,
  });
  if (!(await (live ? writer.update(CRD, crd, 'kubeplan') : writer.create(CRD, crd, 'kubeplan'))).ok)
    return false;

  const [resource] = resourcesDefinedBy([crd]);
  for (const deadline = Date.now() + WAIT_MS; resource && Date.now() < deadline; await sleep(20)) {
    const path = withQuery(collectionPath(resource, ''), {
      fieldSelector: fieldTerm('metadata.name', marker.name),
    });
    const table = await reader.document(path, { accept: TABLE, once: true, expects: () => true });
    if (
      table.ok &&
      listAt(table.value, 'columnDefinitions').some((column) => textAt(column, 'name') === marker.name)
    )
      return true;
    const stored = table.ok ? undefined : await reader.get(CRD, addressOf(crd));
    if (stored?.ok && stored.value && readinessOf(stored.value, Date.now()).state === 'failed') return false;
  }
  return false;
}

export function installerFor(session: Promise<Session>): Installer {
  return {
    takes: (id) => isKind(id, NAMESPACE) || isKind(id, CRD),
    async install(action, isPlanned) {
      const { transport, cluster } = await session;
      const writer = new Writer(transport);
      if (isKind(action.id, CRD)) return installCrd(action, writer, cluster.reader);
      const { name } = action.id;
      if (action.type !== 'Create' || !(await writer.create(NAMESPACE, action.updated, 'kubeplan')).ok)
        return false;
      if (!isPlanned(named(SERVICE_ACCOUNT, name, 'default'))) await createDefaultAccount(writer, name);
      return true;
    },
  };
}
