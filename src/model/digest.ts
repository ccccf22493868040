import { createHash } from 'node:crypto';

export const digestOf = (...parts: readonly (string | Uint8Array)[]): string =>
  parts
    .reduce((hash, part) => hash.update(`${part.length}:`).update(part), createHash('sha256'))
    .digest('hex');
