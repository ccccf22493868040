import { isRecord, type Json } from '../json.ts';
import { type InputBudget, MAX_DEPTH, SyntaxProblem, TOO_DEEP } from '../limits.ts';
import { MERGE_KEY } from './guard.ts';

type Entry = [string, Json];

/** kubectl lets a merge overwrite the keys written before it; in a list of merges, the first wins. */
function mergedEntries(value: Json, earlier: readonly Entry[]): Entry[] {
  const sources: readonly Json[] = Array.isArray(value) ? value.toReversed() : [value];
  if (!sources.every(isRecord)) throw new SyntaxProblem('"<<" must be followed by a map or a list of maps');
  const entries = sources.flatMap((source) => Object.entries(source) as Entry[]);
  // JavaScript moves numeric keys to the front, so which of the two was written last is lost.
  const numeric = new Set(earlier.map(([key]) => key).filter((key) => /^\d+$/.test(key)));
  if (entries.some(([key]) => numeric.has(key))) {
    throw new SyntaxProblem('a numeric key is both merged with "<<" and written out. Keep one of the two');
  }
  return entries;
}

/**
 * Turns a parsed document into a plain tree within the limits: aliases are copied and merges carried out.
 * A document without aliases or merges is only checked.
 */
export function expandDocument(document: unknown, budget: InputBudget, mayShare: boolean): Json {
  const open = new Set<object>();
  const seen = new Set<object>();

  function visit(value: unknown, depth: number, aliased: boolean): Json {
    if (aliased) budget.spendAliasedValue();
    if (typeof value === 'string' && mayShare) budget.spendText(value.length);
    if (typeof value === 'number' && !Number.isFinite(value)) {
      throw new SyntaxProblem('a number is infinite or not a number, which JSON cannot hold. Quote it');
    }
    if (typeof value !== 'object' || value === null) return (value ?? null) as Json;
    if (depth > MAX_DEPTH) throw new SyntaxProblem(TOO_DEEP);
    if (Object.hasOwn(value, '[object Object]')) {
      throw new SyntaxProblem(
        'a key is a map, as in an unrendered {{ template }}. Render the file first, or quote the value',
      );
    }
    if (!mayShare) {
      for (const child of Object.values(value)) visit(child, depth + 1, false);
      return value as Json;
    }
    if (open.has(value))
      throw new SyntaxProblem('an alias is recursive: it refers to a value that contains it');
    const again = aliased || seen.has(value);
    open.add(value);
    seen.add(value);
    const copy = Array.isArray(value)
      ? value.map((item) => visit(item, depth + 1, again))
      : copyMap(value, depth, again);
    open.delete(value);
    return copy;
  }

  function copyMap(map: object, depth: number, aliased: boolean): Json {
    let entries: Entry[] = [];
    for (const [key, child] of Object.entries(map)) {
      budget.spendText(key.length);
      if (key.startsWith(MERGE_KEY))
        entries = entries.concat(mergedEntries(visit(child, depth, aliased), entries));
      else entries.push([key, visit(child, depth + 1, aliased)]);
    }
    return Object.fromEntries(entries);
  }

  return visit(document, 1, false);
}
