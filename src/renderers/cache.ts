// Renders that outlast the run. A render's key is the digest of its whole input, of the program's version and of
// kubeplan's build. So an entry never goes stale, and whichever branch wrote it, it is what this run would have rendered.
import { join } from 'node:path';

import { lazily, remember } from '../model/collections.ts';
import { orUserError, UserError } from '../model/errors.ts';
import { at, type Json, recordAt } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { BUILD } from '../model/version.ts';
import { isSecret, leavesOf, SECRET_FIELDS } from '../objects/secrets/secret-values.ts';
import { cacheDirectory } from '../system/cache.ts';
import { digestOfData, MOST_KEPT } from './digest.ts';

export const RENDER_CACHE_LIMIT_BYTES = 256 * 2 ** 20;

export const renderCacheDirectory = (): string => join(cacheDirectory(process.env), 'renders');

let cache: { readonly isReadOnly: boolean } | undefined;

const openStore = lazily(async () => {
  const { SealedStore } = await import('../system/sealed-store.ts');
  return new SealedStore(renderCacheDirectory(), RENDER_CACHE_LIMIT_BYTES);
});

/** Until this is called, renders last only as long as the process. */
export function useRenderCache(settings: { readonly isReadOnly: boolean }): void {
  cache = settings;
}

/** What the caller knows about an input, and a renderer cannot see in it. */
export interface CacheUse {
  /** Nothing in the input is from a Secret, from a cluster, or made up by another render. */
  readonly mayKeep: boolean;
}

export const UNKEPT: CacheUse = { mayKeep: false };

const isEncrypted = (value: string): boolean => /^ENC\[AES256_GCM,.*\]$/.test(value);

/** A Secret counts wherever it stands, since a chart's values or an operator's object can hold one whole. */
export function holdsSecretValues(value: Json | undefined): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return (
    (isSecret(recordAt(value)) &&
      !SECRET_FIELDS.flatMap((field) => leavesOf(at(value, field))).every(isEncrypted)) ||
    Object.values(value).some(holdsSecretValues)
  );
}

export interface Renderer<I, R> {
  /** What the program says of its version. */
  version(): Promise<string>;
  render(input: I): Promise<R[]>;
  objectOf(rendered: R): KubeObject;
  /** Whether another run would render the same. */
  isRepeatable(input: I): Promise<boolean> | boolean;
}

/** A function that renders equal inputs once, whichever app, revision or run asks. */
export function cached<I extends object, R>({
  version,
  render,
  objectOf,
  isRepeatable,
}: Renderer<I, R>): (input: I, use: CacheUse) => Promise<R[]> {
  const results = new Map<string, Promise<R[]>>();
  // The render itself says best that a program is missing or broken.
  const program = lazily(() => orUserError(version()));

  async function readOrRender(input: I, { mayKeep }: CacheUse): Promise<R[]> {
    if (!cache) return render(input);
    const [named, store] = await Promise.all([program(), openStore()]);
    if (named instanceof UserError) return render(input);
    const key = `${BUILD} ${digestOfData(input)} ${named}`;
    const kept = store.read(key) as R[] | undefined;
    if (kept) return kept;
    const rendered = await render(input);
    const isKept =
      mayKeep &&
      !cache.isReadOnly &&
      !rendered.map(objectOf).some(holdsSecretValues) &&
      (await isRepeatable(input));
    if (isKept) store.write(key, rendered);
    return rendered;
  }

  return (input, use) => {
    if (results.size > MOST_KEPT) results.clear();
    return remember(results, digestOfData(input), () => readOrRender(input, use));
  };
}
