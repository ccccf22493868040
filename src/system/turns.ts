import { setImmediate } from 'node:timers/promises';
import pLimit from 'p-limit';

const oneAtATime = pLimit(1);

/**
 * Promises that only compute never let the event loop run, so timers and child processes wait for them all. Each caller
 * of this goes on in a turn of the loop of its own.
 */
export const nextTurn = (): Promise<void> => oneAtATime(() => setImmediate());
