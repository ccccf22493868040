import { availableParallelism } from 'node:os';

/** Runs at most `most` tasks at a time, in the order in which they were asked for. */
export function limitTo(most: number): <T>(task: () => Promise<T>) => Promise<T> {
  const waiting: (() => void)[] = [];
  let running = 0;
  return async (task) => {
    if (running < most) running++;
    else await new Promise<void>((start) => waiting.push(start));
    try {
      return await task();
    } finally {
      const next = waiting.shift();
      if (next) next();
      else running--;
    }
  };
}

/** For programs that keep a core busy. One more than there are cores fills the gaps while they start and end. */
export const onCore = limitTo(availableParallelism() + 1);
