// Facts that follow from the API server's binary alone. Keeping them saves waiting for the server to tell them.
import { existsSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { digestOf } from '../../model/digest.ts';
import { stringifyJson, tryParseJson } from '../../model/json-text.ts';
import { VERSION } from '../../model/version.ts';
import { cacheDirectory } from '../../system/cache.ts';
import { writePrivateFile } from '../../system/private-file.ts';
import type { Binaries } from './binaries.ts';

export interface BinaryCache<T> {
  readonly kept: T | undefined;
  keep(value: T): T;
}

export function binaryCache<T>({ apiServer }: Binaries, name: string): BinaryCache<T> {
  const { size, mtimeMs } = statSync(apiServer);
  const file = join(
    cacheDirectory(process.env),
    `${name}-${digestOf(VERSION, apiServer, `${size} ${mtimeMs}`).slice(0, 16)}.json`,
  );
  return {
    kept: existsSync(file) ? (tryParseJson(readFileSync(file, 'utf8')) as T | undefined) : undefined,
    keep(value) {
      try {
        mkdirSync(dirname(file), { recursive: true });
        writePrivateFile(file, stringifyJson(value));
      } catch {
        // A cache that cannot be written only costs time.
      }
      return value;
    },
  };
}
