import { setTimeout as sleep } from 'node:timers/promises';

import { type Result, succeeded } from '../../cluster/failure.ts';
import type { Transport } from '../../cluster/http/transport.ts';
import type { Address } from '../../cluster/paths.ts';
import type { LiveRead } from '../../cluster/read-many.ts';
import { type ListOptions, type Page, Reader } from '../../cluster/reader.ts';
import { idOf, keyOf, named, type Resource } from '../../model/identity.ts';
import type { JsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';

const OPEN_API_WAIT_MS = 30_000;

/** The planner's view of a sandbox. */
export class SandboxReader extends Reader {
  readonly #hidden: ReadonlySet<string>;
  readonly #schemaless: ReadonlySet<string>;

  /** `hidden` has the keys of the objects that are there only to get others past admission. `schemaless` are the groups that have only stand-in CRDs. */
  constructor(transport: Transport, hidden: ReadonlySet<string>, schemaless: ReadonlySet<string>) {
    super(transport);
    [this.#hidden, this.#schemaless] = [hidden, schemaless];
  }

  override async get(resource: Resource, address: Address): Promise<LiveRead> {
    const isHidden = this.#hidden.has(keyOf(named(resource, address.namespace, address.name)));
    return isHidden ? succeeded(undefined) : super.get(resource, address);
  }

  override page(
    resource: Resource,
    namespace: string,
    options: ListOptions,
    limit: number,
    token?: string,
  ): Promise<Result<Page>> {
    const keep = (object: KubeObject): boolean =>
      !this.#hidden.has(keyOf(idOf(object))) && (options.keep?.(object) ?? true);
    return super.page(resource, namespace, { ...options, keep }, limit, token);
  }

  /** The server publishes the schemas of a new CRD up to a second after it serves the kind. */
  override async openApi(resource: Pick<Resource, 'group' | 'version'>): Promise<Result<JsonObject>> {
    if (this.#schemaless.has(resource.group)) return succeeded({ paths: {} });
    for (const deadline = Date.now() + OPEN_API_WAIT_MS; ; await sleep(50)) {
      const document = await super.openApi(resource);
      if (document.ok || document.failure.status !== 404 || Date.now() > deadline) return document;
    }
  }
}
