// Looks through plain data that holds files: for its digest, and for the files in it.
import { oncePer, remember, unique } from '../model/collections.ts';
import { digestOf } from '../model/digest.ts';

const isContainer = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && !Buffer.isBuffer(value);

/** In a fixed order, and without what is undefined. */
function membersOf(container: object): (readonly [string, unknown])[] {
  if (Array.isArray(container) || container instanceof Set)
    return [...container].map((item: unknown) => ['', item]);
  const entries: [string, unknown][] =
    container instanceof Map ? [...(container as Map<string, unknown>)] : Object.entries(container);
  return entries.filter(([, value]) => value !== undefined);
}

const digestOfBuffer = oncePer((content: Buffer) => digestOf(content));

const digestOfContainer = oncePer((container: object): string =>
  digestOf(
    Array.isArray(container) ? 'list' : 'map',
    membersOf(container)
      .map(([key, value]) => `${key.length}:${key}${spelled(value)}`)
      .join(''),
  ),
);

function spelled(value: unknown): string {
  if (typeof value === 'function') throw new Error('a function cannot be a part of a digest');
  if (Buffer.isBuffer(value)) return `<${digestOfBuffer(value)}>`;
  return isContainer(value)
    ? `{${digestOfContainer(value)}}`
    : `(${typeof value} ${String(value).length}:${String(value)})`;
}

/** Equal for equal data. It is remembered for each part, so the data must not change afterwards. */
export const digestOfData = (data: object): string => digestOfContainer(data);

/** Whether the digests would be equal. Two revisions share most of their data, which then need not be looked at. */
export function isSameData(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Buffer.isBuffer(a) && Buffer.isBuffer(b)) return a.equals(b);
  if (!isContainer(a) || !isContainer(b) || Array.isArray(a) !== Array.isArray(b)) return false;
  const [ours, theirs] = [membersOf(a), membersOf(b)];
  return (
    ours.length === theirs.length &&
    ours.every(([key, value], index) => key === theirs[index]?.[0] && isSameData(value, theirs[index][1]))
  );
}

const buffersInContainer = oncePer((container: object): readonly Buffer[] =>
  unique(membersOf(container).flatMap(([, value]) => buffersIn(value))),
);

/** Every file's content in it, at any depth. */
export const buffersIn = (data: unknown): readonly Buffer[] =>
  Buffer.isBuffer(data) ? [data] : isContainer(data) ? buffersInContainer(data) : [];

/** A watch renders for as long as it runs. */
export const MOST_KEPT = 20_000;

/** A function that does its work once for equal inputs, whichever app or revision asks. */
export function oncePerDigest<I extends object, R>(work: (input: I) => Promise<R>): (input: I) => Promise<R> {
  const results = new Map<string, Promise<R>>();
  return (input) => {
    if (results.size > MOST_KEPT) results.clear();
    return remember(results, digestOfData(input), () => work(input));
  };
}
