// A local API server with copies of what a plan needs from the live cluster.

import type { Session } from '../../cluster/connect.ts';
import { indexBy, remember, unique } from '../../model/collections.ts';
import { crdOf, resourcesDefinedBy } from '../../model/crd.ts';
import { type Notice, noticeIf } from '../../model/finding.ts';
import {
  DNS_LABEL,
  type GroupKind,
  idOf,
  isKind,
  keyOf,
  kindKey,
  type ObjectId,
  type Resource,
} from '../../model/identity.ts';
import { CRD, isBuiltInGroup, NAMESPACE, POD, SERVICE_ACCOUNT } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import { podTemplateOf } from '../../model/workloads.ts';
import type { Binaries } from '../control-plane/binaries.ts';
import { type PlanningPlane, startPlanningPlane } from '../control-plane/planning-plane.ts';
import { activatePolicies } from '../control-plane/policies.ts';
import { copiesOf, type Copy, placeholder, storeCopies } from '../control-plane/storage.ts';
import { waitUntil } from '../control-plane/wait.ts';
import { whenServed } from '../sandbox/seed.ts';
import { readAccountsAndClasses, readNamespaces } from './admission.ts';
import { type BlindSpots, readWebhooks, type Webhook } from './blind-spots.ts';
import { CopyingReader } from './copying-reader.ts';
import { type CopiedKind, copyKind } from './crds.ts';
import { type CopiedPolicies, readPolicies } from './policies.ts';
import { readServices, type ServiceFacts } from './services.ts';
import { ReplicaSource } from './source.ts';

/** What is to be planned. */
export interface Contents {
  /** The manifests, with their namespaces. */
  readonly objects: readonly KubeObject[];
  /** The identities of those, and of what may be pruned. */
  readonly ids: readonly ObjectId[];
}

interface ServerOptions {
  readonly concurrency: number | undefined;
  readonly apiServerFlags: readonly string[];
}

export class Replica {
  readonly #source: ReplicaSource;
  readonly #kinds = new Map<string, Promise<CopiedKind>>();
  readonly #copiedKinds = new Map<string, CopiedKind>();
  readonly #namespaces = new Map<string, KubeObject | undefined>();
  readonly #services: Promise<ServiceFacts>;
  readonly #policies: Promise<CopiedPolicies>;
  readonly #webhooks: Promise<Webhook[]>;
  /** Reads wait for this. It is ready once it serves the custom kinds and enforces the policies. */
  readonly plane: Promise<PlanningPlane>;
  readonly reader: CopyingReader;

  constructor(live: Session, contents: Contents, binaries: Binaries, options: ServerOptions) {
    const { mapper } = live.cluster;
    this.#source = new ReplicaSource(live.cluster);
    const resources = [
      ...indexBy([...contents.ids, ...(contents.objects.some(podTemplateOf) ? [POD] : [])], kindKey).values(),
    ].flatMap((kind) => mapper.preferred(kind) ?? []);
    const arriving = resourcesDefinedBy(contents.objects);
    this.#services = readServices(this.#source, contents.objects);
    this.#policies = readPolicies(this.#source, [...resources, ...arriving], namespacesOf(contents));
    this.#webhooks = readWebhooks(this.#source);
    this.plane = this.#start(contents, binaries, options);
    this.reader = new CopyingReader(live, this.plane);
    // These are awaited later. Until then a failure must not count as an unhandled rejection.
    for (const task of [this.#policies, this.#webhooks, this.plane]) task.catch(() => undefined);
  }

  /** Admission reads through caches, which are sure to have only what was there at the start. */
  async #start(contents: Contents, binaries: Binaries, options: ServerOptions): Promise<PlanningPlane> {
    const [services, policies, around, classes] = await Promise.all([
      this.#services,
      this.#policies,
      this.#readAround(contents),
      readAccountsAndClasses(this.#source, contents.objects),
    ]);
    const parameterKinds = await this.#readKinds(policies.kinds, contents);
    // A policy that is loaded before the kind of its parameters is served refuses everything for half a minute.
    const isLate = policies.kinds.length > 0;
    const account = placeholder(SERVICE_ACCOUNT, { namespace: 'default', name: 'default' });
    const first = [
      ...(namespacesOf(contents).includes('default') ? [] : [account]),
      ...around,
      ...classes,
      ...parameterKinds,
      ...services.holders,
      ...(isLate ? [] : policies.copies),
    ];
    const plane = await startPlanningPlane(binaries, {
      ...options,
      holdsSecrets: true,
      serviceRanges: services.ranges,
      fill: (etcd) => storeCopies(etcd, first),
    });
    await untilServed(first, plane);
    if (isLate) {
      await whenServed(crdsIn(first), plane);
      await activatePolicies(policies.copies, plane);
    }
    return plane;
  }

  /** The CRDs that have not been read yet. */
  async #readKinds(kinds: readonly GroupKind[], { ids }: Contents): Promise<Copy[]> {
    const { cluster } = this.#source;
    const planned = new Set(ids.filter((id) => isKind(id, CRD)).map(({ name }) => name));
    const fresh = [...indexBy(kinds, kindKey).values()].filter(
      (kind) => !isBuiltInGroup(kind.group) && !this.#kinds.has(kindKey(kind)),
    );
    const reads = fresh
      .flatMap((kind) => cluster.mapper.preferred(kind) ?? [])
      .map((resource) =>
        remember(this.#kinds, kindKey(resource), () =>
          copyKind(cluster, resource, planned.has(crdOf(resource).name)),
        ),
      );
    const copied = await Promise.all(reads);
    for (const each of copied) this.#copiedKinds.set(kindKey(each.resource), each);
    return copiesOf(
      CRD,
      copied.flatMap(({ crd }) => crd ?? []),
    );
  }

  async #readAround(contents: Contents): Promise<Copy[]> {
    const names = namespacesOf(contents).filter((name) => !this.#namespaces.has(name));
    for (const name of names) this.#namespaces.set(name, undefined);
    const [namespaces, crds] = await Promise.all([
      readNamespaces(this.#source, names),
      this.#readKinds(contents.ids, contents),
    ]);
    for (const { resource, object } of namespaces)
      if (resource === NAMESPACE) this.#namespaces.set(idOf(object).name, object);
    return [...namespaces, ...crds];
  }

  /** For an app that turns out to be removed while the plan is made. */
  async add(contents: Contents): Promise<void> {
    const [copies, plane] = [await this.#readAround(contents), await this.plane];
    const fresh = copies.filter(({ object }) => !this.reader.originals.has(keyOf(idOf(object))));
    await storeCopies(plane.etcd, fresh);
    await untilServed(fresh, plane);
  }

  async blindSpots(): Promise<BlindSpots> {
    const [webhooks, { areRangesInferred }] = await Promise.all([this.#webhooks, this.#services]);
    return {
      webhooks,
      areRangesInferred,
      hidden: this.#source.hidden,
      kindOf: (kind) => this.#copiedKinds.get(kindKey(kind)),
      original: (id) =>
        this.reader.originals.get(keyOf(id)) ??
        (isKind(id, NAMESPACE) ? this.#namespaces.get(id.name) : undefined),
    };
  }

  /** What was not copied, once the plan is made. */
  async notices(): Promise<Notice[]> {
    const [{ leftOut }, hidden] = [await this.#policies, [...this.#source.hidden].sort()];
    const rebuilt = [...this.#copiedKinds]
      .filter(([, { crd, isRebuilt }]) => crd && isRebuilt)
      .map(([kind]) => kind);
    return [
      ...noticeIf(
        hidden.length > 0,
        'replica-incomplete',
        `These may not be read, so the replica lacks their say, and matching webhooks are named only if listed: ${enumerate(hidden, 12)}. "kubeplan rbac --read-only" prints the rights.`,
      ),
      ...noticeIf(
        leftOut.length > 0,
        'replica-incomplete',
        `These admission policies were not run, because they ask who the deployer is or their parameters may not be read: ${enumerate(leftOut)}.`,
      ),
      ...noticeIf(
        rebuilt.length > 0,
        'replica-incomplete',
        `The CRDs of ${enumerate(rebuilt)} may not be read, and were rebuilt from OpenAPI. That has no conversion webhooks, and may lack defaults.`,
      ),
    ];
  }
}

const namespacesOf = ({ ids }: Contents): string[] =>
  unique(ids.map(({ namespace }) => namespace)).filter((name) => DNS_LABEL.test(name));

const crdsIn = (copies: readonly Copy[]): KubeObject[] =>
  copies.filter(({ resource }) => resource === CRD).map(({ object }) => object);

/** A kind that is not served yet gets a 404 that names no object. */
async function untilServed(copies: readonly Copy[], { cluster }: PlanningPlane): Promise<void> {
  const isServed = async (resource: Resource): Promise<boolean> =>
    (
      await cluster.reader.get(resource, {
        namespace: resource.namespaced ? 'default' : '',
        name: 'kubeplan',
      })
    ).ok;
  await Promise.all(
    crdsIn(copies)
      .flatMap((crd) => resourcesDefinedBy([crd]).slice(0, 1))
      .map((resource) => waitUntil(`serve ${kindKey(resource)}`, () => isServed(resource))),
  );
}
