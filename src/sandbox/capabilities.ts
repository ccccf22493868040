// What an empty control plane serves follows from its binary. With that kept, charts can be rendered while it starts.
import { existsSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { digestOf } from '../model/digest.ts';
import { stringifyJson, tryParseJson } from '../model/json-text.ts';
import { VERSION } from '../model/version.ts';
import { cacheDirectory } from '../system/cache.ts';
import { writePrivateFile } from '../system/private-file.ts';
import type { Binaries } from './binaries.ts';

export async function cachedCapabilities<T>({ apiServer }: Binaries, discover: () => Promise<T>): Promise<T> {
  const { size, mtimeMs } = statSync(apiServer);
  const file = join(
    cacheDirectory(process.env),
    `capabilities-${digestOf(VERSION, apiServer, `${size} ${mtimeMs}`).slice(0, 16)}.json`,
  );
  const kept = existsSync(file) ? tryParseJson(readFileSync(file, 'utf8')) : undefined;
  if (kept) return kept as T;
  const capabilities = await discover();
  try {
    mkdirSync(dirname(file), { recursive: true });
    writePrivateFile(file, stringifyJson(capabilities));
  } catch {
    // A cache that cannot be written only costs time.
  }
  return capabilities;
}
