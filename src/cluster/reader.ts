import type { Readable } from 'node:stream';

import { remember } from '../model/collections.ts';
import { apiVersionOf, isKind, type Resource } from '../model/identity.ts';
import { isList, isRecord, type JsonObject, listAt, numberAt, textAt } from '../model/json.ts';
import { SECRET } from '../model/kinds.ts';
import { isKubeObject, type KubeObject } from '../model/object.ts';
import { failed, isNotFound, type Result, succeeded } from './failure.ts';
import type { ApiClient } from './http/transport.ts';
import { type Address, collectionPath, groupPath, objectPath, withQuery } from './paths.ts';
import { safeMessage } from './server-words.ts';

export interface ListOptions {
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  /** Ask for names, labels and annotations alone: less to carry, and no Secret's data. */
  readonly metadataOnly?: boolean;
  /** Objects that fail this are dropped page by page, so that they never pile up in memory. */
  readonly keep?: (object: KubeObject) => boolean;
}

export interface Page {
  readonly items: readonly KubeObject[];
  readonly resourceVersion: string;
  readonly next?: string;
  /** How many objects follow this page, if the server says. */
  readonly remaining?: number;
}

export const PAGE_SIZE = 500;
const METADATA_LIST = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';

const isListAnswer = (answer: JsonObject): boolean => isList(answer.items) || answer.items === null;

/** A proxy that refuses to pass a Secret on may quote it. */
const discreet = <T>(resource: Resource, result: Result<T>): Result<T> =>
  result.ok || !isKind(resource, SECRET)
    ? result
    : failed({ ...result.failure, message: safeMessage(result.failure), isSafe: true });

export class Reader {
  readonly #transport: ApiClient;
  readonly #openApi = new Map<string, Promise<Result<JsonObject>>>();

  constructor(transport: ApiClient) {
    this.#transport = transport;
  }

  /** Succeeds with undefined only if the API says that the object does not exist. */
  async get(resource: Resource, address: Address): Promise<Result<KubeObject | undefined>> {
    const result = await this.#transport.send({
      method: 'GET',
      path: objectPath(resource, address),
      expects: isKubeObject,
    });
    return !result.ok && isNotFound(result.failure)
      ? succeeded(undefined)
      : discreet(resource, result as Result<KubeObject>);
  }

  /** An empty namespace means all of them. */
  async page(
    resource: Resource,
    namespace: string,
    options: ListOptions,
    limit: number,
    token?: string,
  ): Promise<Result<Page>> {
    const { labelSelector, fieldSelector, metadataOnly, keep } = options;
    const path = withQuery(collectionPath(resource, namespace), {
      limit,
      continue: token,
      labelSelector,
      fieldSelector,
    });
    const result = await this.#transport.send({
      method: 'GET',
      path,
      accept: metadataOnly ? METADATA_LIST : undefined,
      expects: isListAnswer,
    });
    if (!result.ok) return discreet<Page>(resource, result);
    // Items of built-in kinds come without their type.
    const type = { apiVersion: apiVersionOf(resource), kind: resource.kind };
    const items = listAt(result.value, 'items')
      .filter(isRecord)
      .map((item) => ({ ...type, ...item, ...type }) as KubeObject);
    return succeeded({
      items: keep ? items.filter(keep) : items,
      resourceVersion: textAt(result.value, 'metadata', 'resourceVersion') ?? '',
      next: textAt(result.value, 'metadata', 'continue') || undefined,
      remaining: numberAt(result.value, 'metadata', 'remainingItemCount'),
    });
  }

  /** Every page. If the server forgets the list half-way, it starts again. */
  async list(resource: Resource, namespace: string, options: ListOptions = {}): Promise<Result<Page>> {
    let pages: Page[] = [];
    for (let restarts = 0; ;) {
      const result = await this.page(resource, namespace, options, PAGE_SIZE, pages.at(-1)?.next);
      if (result.ok) {
        pages.push(result.value);
        if (!result.value.next)
          return succeeded({ ...result.value, items: pages.flatMap(({ items }) => items) });
      } else if (result.failure.status === 410 && restarts++ < 3) pages = [];
      else return result;
    }
  }

  watch(
    resource: Resource,
    namespace: string,
    options: ListOptions,
    from: { resourceVersion: string; timeoutSeconds: number },
    signal: AbortSignal,
  ): Promise<Result<Readable>> {
    const { labelSelector, fieldSelector } = options;
    const query = { watch: true, allowWatchBookmarks: true, ...from, labelSelector, fieldSelector };
    return this.#transport.stream(withQuery(collectionPath(resource, namespace), query), signal);
  }

  /** The schemas of a group's version. Any authenticated user may read them. */
  async openApi({ group, version }: Pick<Resource, 'group' | 'version'>): Promise<Result<JsonObject>> {
    const path = `/openapi/v3${groupPath(group, version)}`;
    const result = await remember(this.#openApi, path, () =>
      this.document(path, { expects: (answer) => 'paths' in answer }),
    );
    if (!result.ok) this.#openApi.delete(path);
    return result;
  }

  /** For a watch that has gone silent: the connection under it may be dead. */
  reconnect(): void {
    this.#transport.reconnect();
  }

  /** A document that is no object, such as discovery or /version. */
  document(
    path: string,
    options: {
      accept?: string;
      patienceMs?: number;
      once?: boolean;
      expects: (answer: JsonObject) => boolean;
    },
  ): Promise<Result<JsonObject>> {
    return this.#transport.send({ method: 'GET', path, ...options });
  }
}
