// Marks the words of the search in a text.
import { type Child, element } from './dom.ts';
import { matchesIn, type Range, wordsOf } from './filter.ts';
import { visit } from './visit.ts';

export const hasMatch = (text: string): boolean => matchesIn(text, wordsOf(visit.filter)).length > 0;

/** `changed` is the part of a line that differs from the other side's. */
export function marked(text: string, changed?: Range): Child[] {
  const matches = matchesIn(text, wordsOf(visit.filter));
  const cuts = [...new Set([0, ...matches.flat(), ...(changed ?? []), text.length])].sort((a, b) => a - b);
  return cuts.slice(0, -1).map((start, index) => {
    const part = text.slice(start, cuts[index + 1]);
    const covers = ([from, to]: Range): boolean => from <= start && start < to;
    if (matches.some(covers)) return element('mark', {}, [part]);
    return changed && covers(changed) ? element('span', { class: 'changed' }, [part]) : part;
  });
}
