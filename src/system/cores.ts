import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';

/** For programs that keep a core busy. One more than there are cores fills the gaps while they start and end. */
export const onCore = pLimit(availableParallelism() + 1);
