// Watches js-yaml's nodes for forms that it reads differently from kubectl: they are corrected or refused.
import { SyntaxProblem } from '../limits.ts';

/** The part of js-yaml's parser state that its listener sees. */
export interface ParserState {
  readonly input: string;
  readonly position: number;
  readonly line: number;
  readonly kind: string | null;
  readonly tag: string | null;
  readonly anchor: string | null;
  result: unknown;
}

/** Stands for a `<<` key until aliases are expanded. No YAML text can spell it by accident. */
export const MERGE_KEY = `<<${Math.random().toString(36)}`;

const COLON_FOLLOWS = /\s*:(?:\s|$)/y;
const FLOAT_TAG = 'tag:yaml.org,2002:float';

function isKey(state: ParserState): boolean {
  COLON_FOLLOWS.lastIndex = state.position;
  return COLON_FOLLOWS.test(state.input);
}

function checkKey({ result, tag, line }: ParserState): void {
  if (typeof result === 'object') throw new SyntaxProblem('a key is null, a list or a map. Quote it', line);
  if (typeof result !== 'number') return;
  // kubectl spells a float key with a float32's digits; only short ones come out the same here.
  const size = Math.abs(result);
  const plain = result === 0 || (size >= 1e-4 && size < 1e6 && Number(result.toPrecision(6)) === result);
  if (!plain && (tag === FLOAT_TAG || !Number.isSafeInteger(result))) {
    throw new SyntaxProblem('kubectl would respell the number used as a key here. Quote it', line);
  }
}

/** A node's own text, without the blanks and comments before it. */
const sourceOf = ({ input }: ParserState, start: number, end: number): string => {
  const skip = /(?:\s+|#.*|[&!]\S*)*/y;
  skip.lastIndex = start;
  skip.test(input);
  return input.slice(skip.lastIndex, end);
};

function checkString(state: ParserState, text: string, starts: readonly number[], start: number): void {
  const { input, position, line } = state;
  if (input[position - 1] === '"' && /[/\ud800-\udfff]/.test(text)) {
    const source = sourceOf(state, start, position);
    if (source.startsWith('"') && /\\(?:\/|u[dD][89a-fA-F])/.test(source.replaceAll('\\\\', ''))) {
      throw new SyntaxProblem(
        'kubectl does not accept the escape \\/ or a surrogate escape. Write the character itself',
        line,
      );
    }
  }
  if (state.tag === '?' && (text.includes('?') || text.startsWith(':'))) {
    if (starts.some((outer) => /^[[{]/.test(sourceOf(state, outer, start)))) {
      throw new SyntaxProblem('inside [ ] or { }, a value with "?" or a leading ":" must be quoted', line);
    }
  }
}

/** A listener for one document. `lines` receives the line on which each map starts. */
export function yamlGuard(lines?: WeakMap<object, number>): (event: string, state: ParserState) => void {
  const starts: number[] = [];
  const startLines: number[] = [];
  let merges = 0;
  return (event, state) => {
    if (event === 'open') {
      starts.push(state.position);
      startLines.push(state.line);
      return;
    }
    const start = starts.pop() ?? 0;
    const line = startLines.pop() ?? 0;
    const { result, anchor } = state;
    if (anchor !== null && !/^[\w-]+$/.test(anchor)) {
      throw new SyntaxProblem(
        'an anchor name may hold only letters, digits, "_" and "-". Quote a value that starts with &',
        line,
      );
    }
    if (typeof result !== 'string') {
      if (isKey(state)) checkKey(state);
      if (state.kind === 'mapping') lines?.set(result as object, line);
    } else if (result === '<<' && state.tag === '?' && isKey(state)) state.result = `${MERGE_KEY}${merges++}`;
    else checkString(state, result, starts, start);
  };
}
