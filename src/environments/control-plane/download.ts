// Installs programs from their makers' archives.
import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';

import { download } from '../../system/download.ts';
import { installAtomically } from './install.ts';

export interface Archive {
  readonly url: string;
  readonly algorithm: 'sha256' | 'sha512';
  readonly hash: string;
}

/** Nothing is unpacked before the hash has been checked. */
export const installArchive = ({ url, algorithm, hash }: Archive, destination: string): Promise<void> =>
  installAtomically(destination, async (staging) => {
    const bytes = await download(url, { timeLimitMs: 1_800_000 });
    if (createHash(algorithm).update(bytes).digest('hex') !== hash)
      throw new Error(`the archive does not have the expected ${algorithm.replace('sha', 'SHA-')} hash`);
    mkdirSync(staging);
    writeFileSync(`${staging}.tar.gz`, bytes);
    const { extract } = await import('tar');
    await extract({ file: `${staging}.tar.gz`, cwd: staging, strict: true, preserveOwner: false });
  });
