// Reads what a hook prints for --config: shell-operator's configVersion v1, and `onPlan`.

import hookConfigSchema from '../../../../schemas/hook-config.schema.json';
import { fieldTerm } from '../../../cluster/paths.ts';
import type { ObjectEvent } from '../../../cluster/informer/subscription.ts';
import { unique } from '../../../model/collections.ts';
import { parseDurationMs } from '../../../model/duration.ts';
import { UserError } from '../../../model/errors.ts';
import { DNS_LABEL } from '../../../model/identity.ts';
import { at, isEmpty, isRecord, type Json, listAt, numberAt, textAt, textsAt } from '../../../model/json.ts';
import { schemaProblem } from '../../../model/schema-problem.ts';
import { formatSelector, selectorFrom } from '../../../model/selector.ts';

export type WatchEvent = ObjectEvent['type'];

/** How a binding's occasions reach the hook. */
export interface Delivery {
  readonly name: string;
  readonly queue: string;
  readonly allowFailure: boolean;
  readonly group?: string;
  /** The names of the bindings whose snapshots go along. */
  readonly snapshots: readonly string[];
}

/** What a `kubernetes` binding watches. A monitor lives for as long as this stays the same. */
export interface MonitorSpec {
  readonly kind: string;
  readonly apiVersion?: string;
  /** One watch is made for each. */
  readonly fieldSelectors: readonly string[];
  readonly labelSelector: string;
  /** An empty name stands for all of them. */
  readonly namespaces: readonly string[] | { readonly labelSelector: string };
  readonly jqFilter?: string;
  readonly keepsObjects: boolean;
}

export interface KubernetesBinding extends Delivery {
  readonly spec: MonitorSpec;
  readonly events: readonly WatchEvent[];
  readonly synchronizes: boolean;
}

export interface ScheduleBinding extends Delivery {
  readonly crontab: string;
}

export interface HookConfig {
  readonly onStartup?: number;
  readonly kubernetes: readonly KubernetesBinding[];
  readonly schedule: readonly ScheduleBinding[];
  readonly onPlan: readonly Delivery[];
  readonly limit?: { readonly intervalMs: number; readonly burst: number };
  /** What the hook asks for and will not get. */
  readonly unsupported: readonly string[];
}

export const MAIN_QUEUE = 'main';
export const NO_BINDINGS: HookConfig = { kubernetes: [], schedule: [], onPlan: [], unsupported: [] };
const WEBHOOK_BINDINGS = ['kubernetesValidating', 'kubernetesMutating', 'kubernetesCustomResourceConversion'];

function labelSelectorOf(written: Json | undefined): string {
  const selector = selectorFrom(written);
  const odd = selector.find(({ operator, values }) => operator.endsWith('In') === (values.length === 0));
  if (odd)
    throw new UserError(
      `the label selector for "${odd.key}" needs values with In and NotIn, and none otherwise`,
    );
  return formatSelector(selector);
}

function specOf(binding: Json): MonitorSpec {
  const expressions = listAt(binding, 'fieldSelector', 'matchExpressions');
  const names = unique(textsAt(binding, 'nameSelector', 'matchNames'));
  if (names.length > 0 && expressions.some((each) => textAt(each, 'field') === 'metadata.name'))
    throw new UserError('a nameSelector cannot be combined with a fieldSelector on metadata.name');
  const fields = expressions.map((each) => {
    const sign = ['!=', 'NotEquals'].includes(textAt(each, 'operator') ?? '') ? '!=' : '=';
    return fieldTerm(textAt(each, 'field') ?? '', textAt(each, 'value') ?? '', sign);
  });
  const namespaces = unique(textsAt(binding, 'namespace', 'nameSelector', 'matchNames'));
  const byLabel = at(binding, 'namespace', 'labelSelector');
  const odd = namespaces.find((name) => !DNS_LABEL.test(name));
  if (odd) throw new UserError(`"${odd}" cannot be the name of a namespace`);
  return {
    kind: textAt(binding, 'kind') ?? '',
    apiVersion: textAt(binding, 'apiVersion') || undefined,
    fieldSelectors:
      names.length > 0
        ? names.map((name) => [...fields, fieldTerm('metadata.name', name)].join())
        : [fields.join()],
    labelSelector: labelSelectorOf(at(binding, 'labelSelector')),
    namespaces: byLabel
      ? { labelSelector: labelSelectorOf(byLabel) }
      : namespaces.length > 0
        ? namespaces
        : [''],
    jqFilter: textAt(binding, 'jqFilter') || undefined,
    keepsObjects: at(binding, 'keepFullObjectsInMemory') !== false,
  };
}

/** `watched` are the hook's `kubernetes` bindings. */
function deliveryOf(binding: Json, defaultName: string, watched: readonly Json[]): Delivery {
  const nameOf = (each: Json): string => textAt(each, 'name') || 'kubernetes';
  const group = textAt(binding, 'group') || undefined;
  const included = textsAt(binding, 'includeSnapshotsFrom');
  const unclear = included.find((name) => watched.filter((each) => nameOf(each) === name).length !== 1);
  if (unclear !== undefined)
    throw new UserError(
      `includeSnapshotsFrom names "${unclear}", which must be the name of exactly one kubernetes binding`,
    );
  return {
    name: textAt(binding, 'name') || defaultName,
    queue: textAt(binding, 'queue') || MAIN_QUEUE,
    allowFailure: at(binding, 'allowFailure') === true,
    group,
    snapshots: unique([
      ...included,
      ...watched.filter((each) => group && textAt(each, 'group') === group).map(nameOf),
    ]),
  };
}

/** A fault is thrown as a phrase, for the caller to say whose it is. */
export function parseHookConfig(document: Json): HookConfig {
  if (!isRecord(document) || isEmpty(document)) throw new UserError('it prints no configuration');
  if (document.configVersion === undefined)
    return {
      ...NO_BINDINGS,
      unsupported: [`the legacy config without configVersion (${Object.keys(document).join(', ')})`],
    };
  const problem =
    schemaProblem(hookConfigSchema, document) ?? (Object.keys(document).length < 2 && 'it has no binding');
  if (problem) throw new UserError(problem);

  const watched = listAt(document, 'kubernetes');
  const intervalMs = parseDurationMs(textAt(document, 'settings', 'executionMinInterval') || '0');
  return {
    onStartup: numberAt(document, 'onStartup'),
    kubernetes: watched.map((binding) => ({
      ...deliveryOf(binding, 'kubernetes', watched),
      spec: specOf(binding),
      events: (at(binding, 'executeHookOnEvent') ??
        at(binding, 'watchEvent') ?? ['Added', 'Modified', 'Deleted']) as WatchEvent[],
      synchronizes: at(binding, 'executeHookOnSynchronization') !== false,
    })),
    schedule: listAt(document, 'schedule').map((binding) => ({
      ...deliveryOf(binding, 'schedule', watched),
      crontab: textAt(binding, 'crontab') ?? '',
    })),
    onPlan: [document.onPlan || []].flat().map((binding) => deliveryOf(binding, 'onPlan', watched)),
    limit:
      intervalMs > 0
        ? { intervalMs, burst: Number(at(document, 'settings', 'executionBurst')) || 1 }
        : undefined,
    unsupported: WEBHOOK_BINDINGS.filter((key) => key in document).map((key) => `the webhook binding ${key}`),
  };
}
