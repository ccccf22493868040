// What one revision may fetch, and which local directories stand for a source.
import { Unrendered } from '../model/errors.ts';
import { withoutCredentials } from '../model/words.ts';
import type { SourcePermissions } from './permissions.ts';
import { canonicalUrl } from './url.ts';

export interface SourceMapping {
  readonly url: string;
  readonly path: string;
  /** What its links and `file://` dependencies may lead to: its repository, or else itself. */
  readonly root: string;
}

export interface Checkout {
  readonly root: string;
  /** Undefined for a directory that is no repository, or that has changes. */
  commit(): Promise<string | undefined>;
  show(path: string): string;
  /** For an OCI artifact, the media type of the layer that its files are from. */
  readonly layerType?: string;
}

/** The repository that kubeplan runs in. */
export interface OwnRepository {
  /** The top of the work tree. */
  readonly root: string;
  /** The work tree, or for the base its export. */
  readonly checkout: Checkout;
  remotes(): Promise<readonly string[]>;
  defaultBranches(): Promise<readonly string[]>;
}

export interface SourceAccess extends SourcePermissions {
  readonly offline: boolean;
  /** Local directories that stand for URLs. */
  readonly mappings: readonly SourceMapping[];
  readonly own: OwnRepository;
  /** Something here limits what may be fetched, so no other program may fetch by itself. */
  readonly isRestricted: boolean;
}

export const mappingOf = ({ mappings }: SourceAccess, url: string): SourceMapping | undefined =>
  mappings.findLast((mapping) => canonicalUrl(mapping.url) === canonicalUrl(url));

export const notAvailable = (url: string, why: string): Unrendered =>
  new Unrendered(
    `${withoutCredentials(url)} ${why}. Pass --source ${withoutCredentials(url)}=PATH to use a local copy.`,
    { code: 'source-unavailable' },
  );
