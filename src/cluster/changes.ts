import type { Resource } from '../model/identity.ts';
import { stringifyJson } from '../model/json-text.ts';
import type { Json } from '../model/json.ts';
import { isKubeObject, type KubeObject } from '../model/object.ts';
import type { Result } from './failure.ts';
import type { Request, Sender } from './http/transport.ts';
import { type Address, addressOf, collectionPath, objectPath, type Query, withQuery } from './paths.ts';

export interface ApplyOptions {
  readonly manager: string;
  readonly force: boolean;
}

const PATCH_TYPES = {
  json: 'application/json-patch+json',
  merge: 'application/merge-patch+json',
  strategic: 'application/strategic-merge-patch+json',
} as const;

export interface Patch {
  readonly type: keyof typeof PATCH_TYPES;
  readonly body: Json;
  readonly manager?: string;
  readonly subresource?: string;
  readonly fieldValidation?: 'Strict' | 'Warn';
  /** A repeat would not be safe, as with a patch that appends. */
  readonly once?: boolean;
}

/** The server reads an apply as YAML, in which these characters are line breaks or errors unless escaped. */
const asYamlSafeJson = (object: KubeObject): string =>
  stringifyJson(object).replace(
    /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

export interface DeleteOptions {
  readonly uid?: string;
  readonly resourceVersion?: string;
  readonly propagation?: 'Background' | 'Foreground' | 'Orphan';
  readonly gracePeriodSeconds?: number;
}

/** The requests that change objects, either all dry-runs or all real. */
export class Changes {
  readonly #transport: Sender;
  readonly #dryRun: 'All' | undefined;

  protected constructor(transport: Sender, dryRun: 'All' | undefined) {
    this.#transport = transport;
    this.#dryRun = dryRun;
  }

  apply(
    resource: Resource,
    object: KubeObject,
    { manager, force }: ApplyOptions,
  ): Promise<Result<KubeObject>> {
    // An apply refuses unknown fields regardless. Any other setting only makes the server parse the body a second
    // time, to look for repeated keys, which our JSON cannot have.
    const query = { fieldManager: manager, force: force || undefined, fieldValidation: 'Ignore' };
    const request = {
      method: 'PATCH',
      contentType: 'application/apply-patch+yaml',
      body: asYamlSafeJson(object),
    } as const;
    return this.#send(objectPath(resource, addressOf(object)), query, request);
  }

  create(
    resource: Resource,
    object: KubeObject,
    manager: string,
    fieldValidation: 'Strict' | 'Warn' = 'Strict',
  ): Promise<Result<KubeObject>> {
    const query = { fieldManager: manager, fieldValidation };
    return this.#send(collectionPath(resource, addressOf(object).namespace), query, {
      method: 'POST',
      body: stringifyJson(object),
    });
  }

  update(
    resource: Resource,
    object: KubeObject,
    manager: string,
    subresource?: string,
  ): Promise<Result<KubeObject>> {
    const path = objectPath(resource, addressOf(object), subresource);
    return this.#send(path, { fieldManager: manager }, { method: 'PUT', body: stringifyJson(object) });
  }

  patch(
    resource: Resource,
    address: Address,
    { type, body, manager, subresource, fieldValidation, once }: Patch,
  ): Promise<Result<KubeObject>> {
    const path = objectPath(resource, address, subresource);
    return this.#send(
      path,
      { fieldManager: manager, fieldValidation },
      { method: 'PATCH', contentType: PATCH_TYPES[type], body: stringifyJson(body), once },
    );
  }

  /** The answer is the object if it lingers, and otherwise a Status. */
  delete(
    resource: Resource,
    address: Address,
    { uid, resourceVersion, propagation, gracePeriodSeconds }: DeleteOptions,
  ): Promise<Result<KubeObject>> {
    // With a body, the server ignores ?dryRun=All and really deletes. The body must say it too.
    const dryRun = this.#dryRun && [this.#dryRun];
    const body = {
      apiVersion: 'v1',
      kind: 'DeleteOptions',
      dryRun,
      propagationPolicy: propagation ?? 'Background',
      gracePeriodSeconds,
      preconditions: { uid, resourceVersion },
    };
    return this.#send(objectPath(resource, address), {}, { method: 'DELETE', body: stringifyJson(body) });
  }

  #send(path: string, query: Query, request: Omit<Request, 'path'>): Promise<Result<KubeObject>> {
    const whole = {
      ...request,
      path: withQuery(path, { dryRun: this.#dryRun, ...query }),
      expects: isKubeObject,
    };
    return this.#transport.send(whole) as Promise<Result<KubeObject>>;
  }
}

/** What planning gets. It holds its transport privately, and has no way to send a real write. */
export class DryRunner extends Changes {
  readonly writes = false;

  constructor(transport: Sender) {
    super(transport, 'All');
  }
}

export class Writer extends Changes {
  readonly writes = true;

  constructor(transport: Sender) {
    super(transport, undefined);
  }
}
