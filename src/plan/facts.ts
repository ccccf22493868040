// Questions about the cluster that many objects share. Each is asked once.
import type { Cluster } from '../cluster/cluster.ts';
import { type Failure, failureOf, type Result } from '../cluster/failure.ts';
import type { Page } from '../cluster/reader.ts';
import { remember } from '../model/collections.ts';
import { apiVersionOf, type Resource } from '../model/identity.ts';
import { canonicalJson } from '../model/json-text.ts';
import { at, type JsonObject } from '../model/json.ts';
import { ACCESS_REVIEW, NAMESPACE } from '../model/kinds.ts';
import type { KubeObject } from '../model/object.ts';

export interface Facts {
  namespace(name: string): Promise<KubeObject | 'absent' | 'unknown'>;
  /** In all namespaces. */
  objectsOf(resource: Resource): Promise<Result<Page>>;
  /** The refusal that the request would get, if the server says that the identity lacks the right. */
  denialOf(verb: string, resource: Resource, namespace: string, name?: string): Promise<Failure | undefined>;
}

export function factsOf({ reader, dryRun }: Cluster): Facts {
  const namespaces = new Map<string, ReturnType<Facts['namespace']>>();
  const reviews = new Map<string, Promise<boolean>>();
  const isDenied = (resourceAttributes: JsonObject): Promise<boolean> =>
    remember(reviews, canonicalJson(resourceAttributes), async () => {
      const review = {
        apiVersion: apiVersionOf(ACCESS_REVIEW),
        kind: ACCESS_REVIEW.kind,
        metadata: {},
        spec: { resourceAttributes },
      };
      const answer = await dryRun.create(ACCESS_REVIEW, review, 'kubeplan');
      return answer.ok && at(answer.value, 'status', 'allowed') === false;
    });
  const lists = new Map<string, Promise<Result<Page>>>();
  return {
    objectsOf: (resource) =>
      remember(lists, `${apiVersionOf(resource)} ${resource.kind}`, () => reader.list(resource, '')),
    namespace: (name) =>
      remember(namespaces, name, async () => {
        const answer = await reader.get(NAMESPACE, { namespace: '', name });
        return answer.ok ? (answer.value ?? 'absent') : 'unknown';
      }),
    async denialOf(verb, { group, plural }, namespace, name) {
      const attributes = { verb, group, resource: plural, namespace };
      if (!(await isDenied(attributes)) || (name && !(await isDenied({ ...attributes, name }))))
        return undefined;
      const message = `This identity cannot ${verb} resource "${plural}"${namespace && ` in the namespace "${namespace}"`}`;
      return { ...failureOf(403, { message }, ''), deniedVerb: verb, isSafe: true };
    },
  };
}
