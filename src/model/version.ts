import { version } from '../../package.json';

export const VERSION: string = version;

declare const SOURCE_DIGEST: string | undefined;

/** Tells builds of one version apart, as installs from git are. scripts/bundle.js fills in the digest. */
export const BUILD = `${VERSION} ${typeof SOURCE_DIGEST === 'string' ? SOURCE_DIGEST : ''}`;

/** 34 for a server's `gitVersion` such as v1.34.3-eks-1. */
export const minorOf = (gitVersion: string): number =>
  Number(/^v?1\.(\d+)/.exec(gitVersion)?.[1] ?? Infinity);

export const isAtLeast = (gitVersion: string, minor: number): boolean => minorOf(gitVersion) >= minor;
