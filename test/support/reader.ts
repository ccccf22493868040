// An identity that can only read, as most people have in production.
import { rule } from './objects.ts';

const READ = ['get', 'list'];

export const reading = (resources, groups = ['']) => rule(resources, READ, groups);

/** Reads everything. The result is the flags of a read-only plan. */
export const asReader = async (lab) => [...(await lab.user([], [reading(['*'], ['*'])])), '--read-only'];

/** Like the built-in `view` role: no Secrets, RBAC, CRDs, classes or admission configuration. */
export const asViewer = async (lab, more = []) => [
  ...(await lab.user([
    reading(['configmaps', 'services', 'serviceaccounts', 'pods', 'persistentvolumeclaims']),
    reading(['namespaces', 'resourcequotas', 'limitranges']),
    reading(['*'], ['apps', 'batch']),
    ...more,
  ])),
  '--read-only',
];
