// What the planner is given, written by hand.
import { idOf } from '../../src/model/identity.ts';
import { serverSideRules } from '../../src/plan/server-side.ts';

export const manifestsOf = (objects, more = {}) =>
  objects.map((object, index) => ({
    object,
    source: { file: 'deploy/shop.yaml', line: index + 1 },
    ...more,
  }));

export const OPTIONS = {
  destroy: false,
  applying: false,
  ignore: [],
  verify: 'all',
  selector: [],
  enforceNamespace: false,
  showSecrets: false,
  mask: [],
};

export const packageOf = (given = {}) => ({
  manifests: [],
  namespace: 'shop',
  inventory: { info: null, members: [], sources: [] },
  rules: serverSideRules('Tool', 'tool', false),
  notices: [],
  ...given,
});

export const appPackage = (app, given = {}, options = {}) => ({
  app,
  package: packageOf(given),
  options: { ...OPTIONS, ...options },
  finish: (actions) => actions,
});

const CLUSTER_SCOPED = ['Namespace', 'CustomResourceDefinition'];

/** An inventory that lists these objects. */
export const listing = (objects) => ({
  info: { type: 'flux', namespace: 'shop', name: 'inventory', id: 'inventory' },
  members: objects.map((object) => ({
    ...idOf(object),
    namespace: CLUSTER_SCOPED.includes(object.kind) ? '' : (object.metadata.namespace ?? 'shop'),
  })),
  sources: [],
});
