import { mapValues } from '../model/json.ts';
import { KPT_GROUP } from '../model/kinds.ts';
import type { Report } from '../report/report.ts';
import { toYaml } from './yaml.ts';

/** kpt's Plan resource in a ResourceList. As in kpt, an action's `apiVersion` holds only the group. */
export function renderKrm({ actions }: Report): string {
  const plan = {
    apiVersion: `${KPT_GROUP}/v1alpha1`,
    kind: 'Plan',
    metadata: { name: 'plan', annotations: { 'config.kubernetes.io/local-config': 'true' } },
    spec: {
      actions: actions.map(({ type, group, kind, name, namespace, original, updated, message }) =>
        mapValues(
          {
            action: type,
            apiVersion: group,
            kind,
            name,
            namespace,
            original,
            updated,
            error: type === 'Error' ? message : undefined,
          },
          (value) => value,
        ),
      ),
    },
  };
  return toYaml({ apiVersion: 'config.kubernetes.io/v1', kind: 'ResourceList', items: [plan] }, false);
}
