import { version } from '../../package.json';

export const VERSION: string = version;

/** Whether a server's `gitVersion`, such as v1.34.3-eks-1, is at least Kubernetes 1.`minor`. */
export const isAtLeast = (gitVersion: string, minor: number): boolean =>
  Number(/^v?1\.(\d+)/.exec(gitVersion)?.[1] ?? Infinity) >= minor;
