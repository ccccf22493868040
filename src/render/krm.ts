import { mapValues } from '../model/json.ts';
import { KPT_GROUP } from '../model/kinds.ts';
import { LOCAL_CONFIG } from '../model/object.ts';
import type { Report } from '../report/report.ts';
import { renderJson } from './json.ts';
import { printable, withoutLogCommands } from './text.ts';
import { toYaml } from './yaml.ts';

/** kpt's Plan resource in a ResourceList. As in kpt, an action's `apiVersion` holds only the group. */
export function renderKrm({ actions }: Report): string {
  const plan = {
    apiVersion: `${KPT_GROUP}/v1alpha1`,
    kind: 'Plan',
    metadata: { name: 'plan', annotations: { [LOCAL_CONFIG]: 'true' } },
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
  const list = { apiVersion: 'config.kubernetes.io/v1', kind: 'ResourceList', items: [plan] };
  const text = toYaml(list, false);
  // A plain or block scalar has no escapes for text that could act on a terminal or a CI log. JSON has, and is YAML too.
  return withoutLogCommands(text.split('\n').map(printable).join('\n')) === text ? text : renderJson(list, 2);
}
