// A directory of values, each encrypted under the key that finds it. So a damaged file is noticed when it is read, and
// whoever gets a copy of the directory, as a fork's CI job may, can open only the values whose keys it has anyway.
import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';

import { digestOf } from '../model/digest.ts';

const [CIPHER, NONCE_BYTES, TAG_BYTES] = ['aes-256-gcm', 12, 16] as const;

const cipherKeyOf = (key: string): Buffer => Buffer.from(digestOf('cipher', key), 'hex');

function seal(key: string, value: unknown): Buffer {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, cipherKeyOf(key), nonce);
  return Buffer.concat([nonce, cipher.update(serialize(value)), cipher.final(), cipher.getAuthTag()]);
}

function open(key: string, sealed: Buffer): unknown {
  const decipher = createDecipheriv(CIPHER, cipherKeyOf(key), sealed.subarray(0, NONCE_BYTES), {
    authTagLength: TAG_BYTES,
  }).setAuthTag(sealed.subarray(-TAG_BYTES));
  const plain = decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES));
  decipher.final();
  return deserialize(plain);
}

interface StoredFile {
  readonly path: string;
  readonly bytes: number;
  readonly usedAt: number;
}

/** CI restores and saves the whole directory each time, so what is no longer used goes before the limit is reached. */
const MOST_IDLE_MS = 14 * 24 * 3_600_000;

/** The files to remove, the longest unused first, so that the rest fit. */
function beyondLimit(files: readonly StoredFile[], limitBytes: number): StoredFile[] {
  let total = 0;
  return files
    .toSorted((a, b) => b.usedAt - a.usedAt)
    .filter(({ bytes, usedAt }) => (total += bytes) > limitBytes || Date.now() - usedAt > MOST_IDLE_MS);
}

/** Several processes can use one directory at once. If it cannot be read or written, that only costs time. */
export class SealedStore {
  /** How much more may be written before the directory is measured again. */
  #roomBytes = 0;

  constructor(
    readonly directory: string,
    readonly limitBytes: number,
  ) {}

  #pathOf(key: string): string {
    return join(this.directory, digestOf('name', key).slice(0, 32));
  }

  read(key: string): unknown {
    const [path, now] = [this.#pathOf(key), new Date()];
    let value: unknown;
    try {
      value = open(key, readFileSync(path));
      utimesSync(path, now, now);
    } catch {
      // It is missing or damaged, or the directory is read-only.
    }
    return value;
  }

  write(key: string, value: unknown): void {
    const sealed = seal(key, value);
    const margin = this.limitBytes / 10;
    if (sealed.length > margin) return;
    try {
      if (sealed.length > this.#roomBytes) {
        mkdirSync(this.directory, { recursive: true, mode: 0o700 });
        this.#shrinkTo(this.limitBytes - margin);
        this.#roomBytes = margin;
      }
      this.#roomBytes -= sealed.length;
      // A process that reads it meanwhile finds it damaged, and does the work itself.
      writeFileSync(this.#pathOf(key), sealed, { mode: 0o600 });
    } catch {
      // The disk is full, or the directory is not ours.
    }
  }

  #shrinkTo(limitBytes: number): void {
    const files = readdirSync(this.directory).flatMap((name): StoredFile[] => {
      const path = join(this.directory, name);
      const stats = statSync(path, { throwIfNoEntry: false });
      return stats ? [{ path, bytes: stats.size, usedAt: stats.mtimeMs }] : [];
    });
    for (const { path } of beyondLimit(files, limitBytes)) rmSync(path, { force: true });
  }
}
