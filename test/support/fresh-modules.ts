// Test files share a process, since starting one costs more than most of them do. But our modules remember things for
// the length of a run, such as where a program lies, so each file gets new copies of them, and the environment as it was.
import { afterAll, vi } from 'vitest';

import { SIGNALS } from '../../src/system/cleanup.ts';

// Each copy of the modules listens for the end of the process.
process.setMaxListeners(0);

afterAll(() => {
  vi.unstubAllEnvs();
  vi.resetModules();
  // A copy of cleanup.ts would take an earlier copy's listener for a command's, and leave it to end the process.
  for (const signal of SIGNALS) process.removeAllListeners(signal);
});
