// What the ApplicationSet controller's flags and a set's own spec together let the controller do.
// Follows applicationset/utils/policy.go and cmd/argocd-applicationset-controller of Argo CD 3.4.3.
import { type JsonObject, textAt, textsAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { itemsIn } from './settings.ts';

/** Every policy lets the controller create Applications. */
export interface SetPolicy {
  readonly updates: boolean;
  readonly deletes: boolean;
  /** Where it is set, as `key: value`. */
  readonly setting: string;
}

export interface SetSettings {
  readonly policy: SetPolicy;
  /** The keys of a live Application's marks that the controller leaves as they are. */
  readonly preserved: Readonly<Record<'labels' | 'annotations', readonly string[]>>;
  readonly hasNewGlobbing: boolean;
}

const PREFIX = 'applicationsetcontroller.';

/** `parameters` are those of argocd-cmd-params-cm. */
export function setSettingsFor(set: KubeObject, parameters: JsonObject): SetSettings {
  const parameter = (key: string): string | undefined => textAt(parameters, PREFIX + key) || undefined;
  const isOn = (key: string, byDefault: boolean): boolean =>
    (parameter(key)?.toLowerCase() ?? String(byDefault)) === 'true';
  const general = parameter('policy');
  const own = isOn('enable.policy.override', !general)
    ? textAt(set, 'spec', 'syncPolicy', 'applicationsSync')
    : undefined;
  const name = own || general || 'sync';
  const preserved = (map: string): string[] => [
    ...textsAt(set, 'spec', 'preservedFields', map),
    ...itemsIn(parameter(`global.preserved.${map}`)),
  ];
  return {
    policy: {
      updates: ['sync', 'create-update'].includes(name),
      deletes: ['sync', 'create-delete'].includes(name),
      setting: `${own ? 'applicationsSync' : `${PREFIX}policy`}: ${name}`,
    },
    preserved: { labels: preserved('labels'), annotations: preserved('annotations') },
    hasNewGlobbing: isOn('enable.new.git.file.globbing', false),
  };
}
