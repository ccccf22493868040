import { type JsonObject, without } from '../../model/json.ts';
import { KPT_GROUP } from '../../model/kinds.ts';
import { LOCAL_CONFIG } from '../../model/object.ts';
import type { Report, ReportAction } from '../document.ts';
import { sectionsByApp } from './apps.ts';
import { verdictLine } from './verdict-line.ts';
import { formatYaml } from './yaml.ts';

/** kpt's Plan resource. As in kpt, an action's `apiVersion` holds only the group. */
const planOf = (
  actions: readonly ReportAction[],
  name: string,
  annotations: JsonObject = {},
): JsonObject => ({
  apiVersion: `${KPT_GROUP}/v1alpha1`,
  kind: 'Plan',
  metadata: { name, annotations: { [LOCAL_CONFIG]: 'true', ...without(annotations) } },
  spec: {
    actions: actions.map(({ type, group, kind, name, namespace, original, updated, message }) =>
      without({
        action: type,
        apiVersion: group,
        kind,
        name,
        namespace,
        original,
        updated,
        error: type === 'Error' ? message : undefined,
      }),
    ),
  },
});

/** A ResourceList with a Plan for each app. */
export function formatKrm(report: Report): string {
  const ofApps = sectionsByApp(report).map(({ app, actions }, index) =>
    planOf(actions, `plan-${index + 1}`, {
      'kubeplan.dev/app': app.name,
      'kubeplan.dev/state': app.state,
      'kubeplan.dev/message': app.message,
    }),
  );
  const items = report.apps ? ofApps : [planOf(report.actions, 'plan')];
  return `# ${verdictLine(report)}\n${formatYaml({ apiVersion: 'config.kubernetes.io/v1', kind: 'ResourceList', items })}`;
}
