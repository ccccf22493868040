// What the planner is given, written by hand.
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
