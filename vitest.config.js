import { defineConfig } from 'vitest/config';

import { pageModule } from './scripts/bundle.js';

const page = {
  name: 'page',
  resolveId: (id) => (id === 'kubeplan:page' ? '\0page' : undefined),
  load: (id) => (id === '\0page' ? pageModule() : undefined),
};

// No test may ask the public catalogue of schemas. Workers and the programs that tests start inherit this.
process.env.KUBEPLAN_SCHEMAS = 'none';

export default defineConfig({
  test: {
    // A test waits for a server about half of the time.
    maxWorkers: 3,
    // For the files whose tests mostly wait, and are marked `concurrent`.
    maxConcurrency: 3,
    reporters: ['default', './test/support/skips.ts'],
    projects: [
      {
        plugins: [page],
        test: {
          name: 'unit',
          include: ['test/unit/**/*.test.ts'],
          isolate: false,
          setupFiles: ['test/support/fresh-modules.ts', 'test/support/seed.ts'],
          testTimeout: 30_000,
        },
      },
      {
        test: {
          name: 'e2e',
          include: ['test/e2e/**/*.test.ts'],
          isolate: false,
          setupFiles: ['test/support/fresh-modules.ts', 'test/support/seed.ts', 'test/support/setup.ts'],
          globalSetup: ['test/support/global-setup.ts'],
          testTimeout: 120_000,
          hookTimeout: 120_000,
        },
      },
    ],
  },
});
