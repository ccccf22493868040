// Plans written by hand, for the pure code that comes after planning.
import { idOf } from '../../src/model/identity.ts';
import { toReport } from '../../src/report/report.ts';
import { withMeta } from './objects.ts';

export function action(type, original, updated, rest = {}) {
  const [before, after] = [original, updated].map(
    (object) => object && withMeta(object, { namespace: 'shop' }),
  );
  const source = type === 'Delete' ? undefined : { file: 'deploy/shop.yaml', line: 3 };
  const objects =
    type === 'Create' || type === 'Update' || type === 'Delete' ? { original: before, updated: after } : {};
  return {
    type,
    id: idOf(after ?? before),
    version: 'v1',
    source,
    verified: 'server',
    findings: [],
    needs: [],
    stage: 0,
    ...objects,
    ...rest,
  };
}

export const planOf = (actions) => ({
  settings: { manager: 'kubectl', force: false, destroy: false },
  cluster: { context: 'prod', server: 'https://prod.invalid', version: 'v1.34.3' },
  inventory: null,
  notices: [],
  actions,
});

export const reportFor = (actions) => toReport(planOf(actions), { showSecrets: false });

export const PLAIN = { colour: false, width: 80, showUnchanged: false };

export const app = (name, state = 'planned', rest = {}) => ({
  name,
  deployer: 'flux',
  state,
  notices: [],
  ...rest,
});
