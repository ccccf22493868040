// What apply says as it goes, and at the end.
import { type Action, type ActionType, isReplace } from '../../model/action.ts';
import { describeId } from '../../model/identity.ts';
import { SIGNS } from './style.ts';

const PAST: Readonly<Record<ActionType, string>> = {
  Create: 'created',
  Update: 'updated',
  Unchanged: 'took over the fields of',
  Delete: 'deleted',
  Skip: 'skipped',
  Error: 'skipped',
};

export function progressLine(action: Action): string {
  const { type, id, execution: { outcome, message } = {} } = action;
  return outcome === 'done'
    ? `${SIGNS[type]} ${isReplace(action) ? 'replaced' : PAST[type]} ${describeId(id)}`
    : `${SIGNS[outcome === 'failed' ? 'Error' : 'Skip']} ${outcome} ${describeId(id)}: ${message}`;
}

export function outcomeLine(actions: readonly Action[]): string {
  const words = actions.map(({ type, execution: { outcome } = {} }) =>
    outcome !== 'done' ? outcome : type === 'Unchanged' ? 'unchanged' : PAST[type],
  );
  const parts = ['created', 'updated', 'deleted', 'unchanged', 'skipped', 'failed'].map((word) => ({
    word,
    amount: words.filter((each) => each === word).length,
  }));
  return `Applied: ${
    parts
      .filter(({ amount }) => amount > 0)
      .map(({ word, amount }) => `${amount} ${word}`)
      .join(', ') || 'nothing'
  }.`;
}
