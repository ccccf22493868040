// Reads a JSON report or a saved plan back.
import reportSchema from '../../schemas/report.schema.json';
import savedPlanSchema from '../../schemas/saved-plan.schema.json';
import { unique } from '../model/collections.ts';
import { UserError } from '../model/errors.ts';
import { tryParseJson } from '../model/json-text.ts';
import { isList, isRecord, type Json, numberAt } from '../model/json.ts';
import { schemaProblem } from '../model/schema-problem.ts';
import type { TrippedGates } from './config/gates.ts';
import { type Report, REPORT_FORMAT_VERSION } from './document.ts';
import type { UnmaskedReport } from './report.ts';
import { decodePlan, PLAN_FORMAT_VERSION, SAVED_PLAN_KIND, type SavedPlan } from './saved-plan.ts';
import { verdictOf } from './verdict.ts';

/** A report as any release has written it. */
export type StoredReport = UnmaskedReport & Pick<Partial<Report>, 'verdict' | 'apps'>;

export type StoredFile =
  { readonly is: 'report'; readonly report: StoredReport } | ({ readonly is: 'plan' } & SavedPlan);

/** Deeper than any object that was planned, and shallow enough for recursive code. */
const MOST_DEPTH = 400;

function isTooDeep(root: Json): boolean {
  let level = [root];
  for (let depth = 0; level.length > 0; depth++) {
    if (depth > MOST_DEPTH) return true;
    level = level.flatMap((value) =>
      isList(value) || isRecord(value) ? (Object.values(value) as Json[]) : [],
    );
  }
  return false;
}

export function parseStored(text: string, file: string): StoredFile {
  const damaged = (why: string): UserError =>
    new UserError(`${file} is damaged, or is no kubeplan report or saved plan: ${why}. Plan again.`);
  const document = tryParseJson(text);
  if (!isRecord(document)) throw damaged('it is not a whole JSON object');
  const isPlan = document.kind === SAVED_PLAN_KIND;
  const [version, known] = [
    numberAt(document, 'formatVersion') ?? 0,
    isPlan ? PLAN_FORMAT_VERSION : REPORT_FORMAT_VERSION,
  ];
  if (version > known)
    throw new UserError(
      `${file} has format version ${version}, and this kubeplan reads up to ${known}. Upgrade kubeplan, or plan again.`,
    );
  if (isTooDeep(document)) throw damaged('it is nested too deeply');
  const problem = schemaProblem(isPlan ? savedPlanSchema : reportSchema, document, [reportSchema]);
  if (problem) throw damaged(problem);
  return isPlan
    ? { is: 'plan', ...decodePlan(document, damaged) }
    : { is: 'report', report: document as unknown as StoredReport };
}

function merged<T extends TrippedGates>(now: readonly T[], earlier: readonly TrippedGates[] = []): T[] {
  return now.map((each, index) => {
    const { gates: old = [], accepted: oldAccepted = [], denied } = earlier[index] ?? {};
    const gates = unique([...old.filter((gate) => !each.accepted?.includes(gate)), ...(each.gates ?? [])]);
    const accepted = unique([
      ...oldAccepted.filter((gate) => !gates.includes(gate)),
      ...(each.accepted ?? []),
    ]);
    return {
      ...each,
      gates: gates.length > 0 ? gates : undefined,
      accepted: accepted.length > 0 ? accepted : undefined,
      denied: each.denied ?? denied,
    };
  });
}

/** `report` is `stored`, judged again. The result also has the gates that tripped when it was made. */
export function withStoredGates(report: Report, stored: StoredReport): Report {
  const parts = {
    ...report,
    apps: report.apps && merged(report.apps, stored.apps),
    actions: merged(report.actions, stored.actions),
    hooks: merged(report.hooks, stored.hooks),
  };
  return { ...parts, verdict: verdictOf(parts) };
}
