// The clusters and repositories that Argo CD knows. Of their Secrets no credential is read: only the name, the address and
// the scope. Follows util/db/{cluster,repository_secrets}.go of Argo CD 3.4.3.
import { UserError } from '../../model/errors.ts';
import { describeId, idOf } from '../../model/identity.ts';
import { type JsonObject, recordAt, textAt, without } from '../../model/json.ts';
import { SECRET } from '../../model/kinds.ts';
import { foundValue } from '../../model/lookup.ts';
import { type KubeObject, labelOf, LAST_APPLIED, withoutMarks } from '../../model/object.ts';
import { secretSpots } from '../../objects/secrets/mask.ts';
import { withoutStringData } from '../../objects/secrets/secret-values.ts';
import type { Destination, ObjectFinder, ResolveContext } from '../deployer.ts';
import { ARGO_PREFIX } from './kinds.ts';
import { itemsIn, settingsFor } from './settings.ts';

export const IN_CLUSTER = { name: 'in-cluster', server: 'https://kubernetes.default.svc' };

export interface KnownCluster {
  readonly name: string;
  readonly server: string;
  readonly project: string;
  /** Empty for all. */
  readonly namespaces: readonly string[];
  readonly metadata: { readonly labels: JsonObject; readonly annotations: JsonObject };
}

const secretsOfType = async (
  type: string,
  namespace: string,
  context: ObjectFinder,
): Promise<KubeObject[] | undefined> =>
  foundValue(await context.list(SECRET, namespace))
    ?.map(({ object }) => withoutStringData(object))
    .filter((secret) => labelOf(secret, `${ARGO_PREFIX}secret-type`) === type);

const fieldOf = (secret: KubeObject, key: string): string =>
  Buffer.from(textAt(secret, 'data', key) ?? '', 'base64').toString();

/** Undefined if the Secrets cannot be read. */
export const repositoriesIn = async (
  namespace: string,
  context: ObjectFinder,
): Promise<{ url: string; project: string }[] | undefined> =>
  (await secretsOfType('repository', namespace, context))?.map((secret) => ({
    url: fieldOf(secret, 'url'),
    project: fieldOf(secret, 'project'),
  }));

/** Undefined if the Secrets cannot be read. */
export async function clustersIn(
  namespace: string,
  context: ObjectFinder,
): Promise<KnownCluster[] | undefined> {
  return (await secretsOfType('cluster', namespace, context))?.map((secret) => {
    const field = (key: string): string => fieldOf(secret, key);
    // An annotation can hold a copy of the whole Secret.
    const credentials = { ...secret, data: without(recordAt(secret, 'data'), 'name', 'server', 'project') };
    const copies = secretSpots({ original: withoutMarks(credentials, 'annotations', [LAST_APPLIED]) }).map(
      ({ before }) => String(before[2]),
    );
    const metadata = {
      labels: recordAt(secret, 'metadata', 'labels'),
      annotations: without(recordAt(secret, 'metadata', 'annotations'), LAST_APPLIED, ...copies),
    };
    return {
      name: field('name'),
      server: field('server'),
      project: field('project'),
      namespaces: itemsIn(field('namespaces')),
      metadata,
    };
  });
}

const isInCluster = (server = ''): boolean =>
  /^https:\/\/kubernetes\.default\.svc(?:\.cluster\.local)?(?::443)?\/?$/.test(server);

export async function destinationOf(application: KubeObject, context: ResolveContext): Promise<Destination> {
  const [name, server, namespace] = ['name', 'server', 'namespace'].map(
    (key) => textAt(application, 'spec', 'destination', key) || undefined,
  );
  if (!name === !server)
    throw new UserError(
      `${describeId(idOf(application))} needs either a server or a name in spec.destination. Give it exactly one.`,
    );
  if (isInCluster(server) || name === IN_CLUSTER.name) return { namespace };
  const clusters = await clustersIn((await settingsFor(application, context)).namespace, context);
  const known = clusters?.find((each) => (name ? each.name === name : each.server === server));
  return isInCluster(known?.server)
    ? { namespace }
    : { namespace, cluster: { name: name ?? known?.name, server: server ?? known?.server } };
}
