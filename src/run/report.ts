import { flatten } from '../model/action.ts';
import type { KindNames } from '../model/built-in-kinds.ts';
import type { Secrecy } from '../objects/secrets/secrecy.ts';
import type { Config } from '../report/config/config.ts';
import { kindsAmong, resolveKinds } from '../report/config/kind-spellings.ts';
import type { ReportOptions } from '../report/report.ts';
import type { StoredFile } from '../report/stored.ts';

export const reportOptionsOf = (
  config: Config,
  {
    showSecrets,
    accept,
    allowIncomplete,
  }: Partial<Pick<ReportOptions, 'showSecrets' | 'accept' | 'allowIncomplete'>>,
): ReportOptions & Secrecy => ({
  showSecrets: showSecrets === true,
  mask: config.mask,
  gates: config,
  accept,
  allowIncomplete,
});

/** What a stored plan or report adds to the options: how far its messages can be trusted to hide values. */
export const storedOptionsOf = (stored: StoredFile): Pick<ReportOptions, 'isStored' | 'storedMask'> => ({
  isStored: true,
  storedMask: stored.is === 'plan' && !stored.showSecrets ? stored.mask : undefined,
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
