import { setTimeout as sleep } from 'node:timers/promises';

import { UserError } from '../../model/errors.ts';

const PATIENCE_MS = 30_000;

/** `what` completes "the local API server did not …". */
export async function waitUntil(what: string, holds: () => Promise<boolean> | boolean): Promise<void> {
  for (const deadline = Date.now() + PATIENCE_MS; !(await holds()); await sleep(20))
    if (Date.now() > deadline)
      throw new UserError(
        `the local API server did not ${what} in time. Check that this machine is not overloaded.`,
      );
}
