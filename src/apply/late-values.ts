import { setTimeout as sleep } from 'node:timers/promises';
import { KNOWN_AFTER_APPLY, sidesOf } from '../model/action.ts';
import { describeId, keyOf } from '../model/identity.ts';
import { type Json, valueAt } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { asSentence } from '../model/words.ts';
import {
  keysOfSource,
  loadJsonPath,
  mutationsOf,
  onlyPlace,
  onlyValue,
  storedPath,
  substituted,
} from '../plan/mutations/annotation.ts';
import { type PlanStep, stepFailed, type StepResult, type Worker } from './step.ts';

/** The manifest with the apply-time mutations carried out that the plan had to leave unknown, or why it cannot be. */
export async function withLateValues(
  worker: Worker,
  step: PlanStep,
  desired: KubeObject,
): Promise<{ readonly desired: KubeObject } | StepResult> {
  const { unknown, updated } = sidesOf(step);
  const mutations =
    unknown && worker.plan.inventory?.type === 'resourcegroup' ? (mutationsOf(desired) ?? []) : [];
  if (mutations.length === 0) return { desired };
  const locate = await loadJsonPath();
  const deadline = worker.deadline();
  let result = desired;
  for (const mutation of mutations) {
    const { sourcePath, targetPath, token } = mutation;
    const place = onlyPlace(locate(result, targetPath));
    const isUnknown = locate(updated, storedPath(desired, targetPath)).some(
      (each) => valueAt(updated, each) === KNOWN_AFTER_APPLY,
    );
    const provider = worker.plan.actions.find(({ id }) => keysOfSource(mutation).includes(keyOf(id)));
    if (
      !place ||
      !isUnknown ||
      !provider?.resource ||
      (token && !String(valueAt(result, place)).includes(token))
    )
      continue;
    for (let value: Json | undefined; value === undefined;) {
      const read = await worker.reader.get(provider.resource, provider.id);
      if (!read.ok)
        return stepFailed(
          'unavailable',
          `Cannot read ${describeId(provider.id)}: ${asSentence(read.failure.message)}`,
        );
      value = onlyValue(locate, read.value, sourcePath);
      if (value !== undefined) result = substituted(result, place, mutation, value);
      else if (Date.now() > deadline)
        return stepFailed('dependency', `${describeId(provider.id)} got no ${sourcePath} in time.`);
      else await sleep(500);
    }
  }
  return { desired: result };
}
