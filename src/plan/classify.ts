import { deprecationIn } from '../cluster/rejection.ts';
import { safeWarning } from '../cluster/server-words.ts';
import { normalise } from '../objects/diff/normalise.ts';
import {
  type ActionResult,
  type Conflict,
  type Create,
  type Failed,
  sidesOf,
  type Unchanged,
  type Update,
  type Verified,
} from '../model/action.ts';
import { unique } from '../model/collections.ts';
import { type Finding, finding } from '../model/finding.ts';
import { isEqual, setAt } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { describeConflicts } from './rejected.ts';

/** Create, Update or Unchanged, from the live object and what it would become. */
export function classify(
  live: KubeObject | undefined,
  result: KubeObject,
  verified: Verified,
  findings: readonly Finding[] = [],
  statusIsContent = false,
): Create | Update | Unchanged {
  const contentOf = (object: KubeObject): KubeObject =>
    statusIsContent ? setAt(normalise(object), ['status'], object.status) : normalise(object);
  const updated = contentOf(result);
  if (!live) return { type: 'Create', verified, updated, findings };
  const original = contentOf(live);
  return isEqual(original, updated)
    ? { type: 'Unchanged', verified, findings }
    : { type: 'Update', verified, original, updated, findings };
}

export const warningFindings = (warnings: readonly string[], sensitive: boolean): Finding[] =>
  unique(sensitive ? warnings.map(safeWarning) : warnings).map((warning) =>
    finding('server-warning', warning),
  );

export function deprecationFindings(warnings: readonly string[], object: KubeObject): Finding[] {
  const deprecation = warnings.map((warning) => deprecationIn(warning, object)).find(Boolean);
  if (!deprecation) return [];
  const { removedIn, successor = 'a newer version' } = deprecation;
  const fate = removedIn ? `Kubernetes ${removedIn} removes it` : 'no release is named that removes it';
  return [
    finding(
      'deprecated-api',
      `${object.apiVersion} ${object.kind} is deprecated, and ${fate}. Move to ${successor}.`,
    ),
  ];
}

/** `forced` is what the apply would do with --force-conflicts. If that fails too, both faults are told. */
export function conflictResult(conflicts: readonly Conflict[], forced: ActionResult, hint?: string): Failed {
  const advice = conflicts.some(({ manager }) => manager === 'clusterrole-aggregation-controller')
    ? 'The rules of an aggregated ClusterRole are filled in by the cluster: remove "rules" from the manifest.'
    : `Leave ${conflicts.length === 1 ? 'it' : 'them'} out of the manifest, or pass --force-conflicts to take over.`;
  const beyond = forced.type === 'Error' ? ` Forcing would fail as well: ${forced.message}` : '';
  const { original, updated, unknown } = sidesOf(forced);
  return {
    verified: forced.verified,
    findings: forced.findings,
    original,
    updated,
    unknown,
    type: 'Error',
    reason: 'conflict',
    message: `${describeConflicts(conflicts)}. ${advice}${hint ? ` ${hint}` : ''}${beyond}`,
    conflicts,
  };
}
