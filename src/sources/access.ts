// What one revision may fetch, and which local directories stand for a source.
import { Unrendered } from '../model/errors.ts';
import { withoutCredentials } from '../model/words.ts';
import type { OwnRepository } from './own-repository.ts';
import type { SourcePermissions } from './permissions.ts';
import type { Checkout, Location } from './revision.ts';
import { canonicalUrl } from './url.ts';

export interface SourceMapping {
  readonly url: string;
  /** As the user wrote it. */
  readonly path: string;
  /** Where that is at this revision, for a chart or a file. */
  readonly location: Location;
  /** The same as the top of a repository. */
  readonly checkout: Checkout;
}

export interface SourceAccess extends SourcePermissions {
  readonly offline: boolean;
  /** Local directories that stand for URLs. */
  readonly mappings: readonly SourceMapping[];
  readonly own: OwnRepository;
  /** Runs each fetch, so that the user can be told of it. It gets no URL, since that may hold a Secret's value. */
  readonly whileFetching?: <T>(fetch: () => Promise<T>) => Promise<T>;
}

export const mappingOf = ({ mappings }: SourceAccess, url: string): SourceMapping | undefined =>
  mappings.findLast((mapping) => canonicalUrl(mapping.url) === canonicalUrl(url));

export const notAvailable = (url: string, why: string): Unrendered =>
  new Unrendered(
    `${withoutCredentials(url)} ${why}. Pass --source ${withoutCredentials(url)}=PATH to use a local copy.`,
    { code: 'source-unavailable' },
  );
