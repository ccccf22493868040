import { finding } from '../../model/finding.ts';
import { at, numberAt } from '../../model/json.ts';
import type { FindingRule } from './world.ts';

export const scaleDown: FindingRule = (action) => {
  if (action.type !== 'Update') return [];
  const { original, updated, desired } = action;
  const [before, after] = [numberAt(original, 'spec', 'replicas'), numberAt(updated, 'spec', 'replicas')];
  if (before === undefined || after === undefined || after >= before) return [];
  const why =
    at(desired, 'spec', 'replicas') === undefined ? ', because the manifest no longer sets replicas' : '';
  return [finding('scale-down', `It scales down from ${before} to ${after}${why}.`)];
};
