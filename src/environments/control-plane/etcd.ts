// Reads and writes a throwaway control plane's storage, through etcd's own HTTP gateway.
import { type IncomingMessage, request, type RequestOptions } from 'node:http';
import { tmpdir } from 'node:os';
import { text } from 'node:stream/consumers';

import { indexBy } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';

/** In base64, as the gateway has them. */
export interface KeyValue {
  readonly key: string;
  readonly value: string;
}

export const toBase64 = (plain: string): string => Buffer.from(plain).toString('base64');

/** etcd takes no more operations in one transaction. */
const MOST_PUTS = 128;
const MOST_BYTES = 1_000_000;

export class Etcd {
  constructor(readonly address: RequestOptions) {}

  async #call(path: string, body: object): Promise<string> {
    const response = await new Promise<IncomingMessage>((resolve, reject) =>
      request({ ...this.address, method: 'POST', path: `/v3/kv/${path}` }, resolve)
        .on('error', reject)
        .end(JSON.stringify(body)),
    );
    const answer = await text(response);
    if (response.statusCode !== 200)
      throw new UserError(
        `the local etcd answered ${response.statusCode}. Check that there is room in ${tmpdir()}.`,
      );
    return answer;
  }

  isUp(): Promise<boolean> {
    return this.read('/none/').then(
      () => true,
      () => false,
    );
  }

  /** `prefix` ends in a slash. */
  async read(prefix: string): Promise<KeyValue[]> {
    const range = { key: toBase64(prefix), range_end: toBase64(`${prefix.slice(0, -1)}0`) };
    const { kvs = [] } = JSON.parse(await this.#call('range', range)) as { kvs?: KeyValue[] };
    return kvs.map(({ key, value }) => ({ key, value }));
  }

  /** Of two entries with one key, the last counts. */
  async write(entries: readonly KeyValue[]): Promise<void> {
    const batches: KeyValue[][] = [];
    let bytes = Infinity;
    for (const entry of indexBy(entries, ({ key }) => key).values()) {
      bytes += entry.value.length;
      if (bytes > MOST_BYTES || batches.at(-1)?.length === MOST_PUTS) {
        batches.push([]);
        bytes = entry.value.length;
      }
      batches.at(-1)?.push(entry);
    }
    for (const batch of batches)
      await this.#call('txn', { success: batch.map((requestPut) => ({ requestPut })) });
  }
}
