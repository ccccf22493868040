import type { Config } from '../report/config/config.ts';
import { trippedBy, trippedByApp } from '../report/config/gates.ts';
import { kindsAmong, resolveKinds } from '../report/config/kind-spellings.ts';
import { flatten } from '../model/action.ts';
import type { KindNames } from '../model/built-in-kinds.ts';
import type { ReportOptions } from '../report/report.ts';
import type { StoredFile } from '../report/stored.ts';
import type { Secrecy } from '../objects/secrets/secrecy.ts';

export const reportingOf = (config: Config, showSecrets: boolean): ReportOptions & Secrecy => ({
  showSecrets,
  mask: config.mask,
  gate: (action) => trippedBy(config, action),
  appGate: (app) => trippedByApp(config, app),
});

/** The config for a stored plan or report. `served` are the kinds of the cluster, if there is one to ask. */
export function configForStored(
  config: Config,
  stored: StoredFile,
  served: readonly KindNames[] = [],
): Config {
  const actions =
    stored.is === 'plan'
      ? stored.plan.actions.map((action) => ({ ...flatten(action), ...action.id, desired: action.desired }))
      : stored.report.actions;
  const objects = actions.flatMap((action) => [
    action.original,
    action.updated,
    'desired' in action ? action.desired : undefined,
  ]);
  const resolved = resolveKinds(config, () => [...served, ...kindsAmong(objects, actions)]);
  return stored.is === 'plan' ? { ...resolved, mask: [...resolved.mask, ...stored.mask] } : resolved;
}
