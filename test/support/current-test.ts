// Vitest's own `onTestFinished` and `expect.poll` belong to whichever test started last. Helpers use this instead, so
// that tests which use them can run side by side, with `it.concurrent`.
import { AsyncLocalStorage } from 'node:async_hooks';
import * as vitest from 'vitest';

/** A set-up file and a test file each get their own copy of this module. */
const storage = (globalThis[Symbol.for('kubeplan.test')] ??= new AsyncLocalStorage());

export const trackCurrentTest = () => vitest.aroundEach((runTest, { task }) => storage.run(task, runTest));

const currentTest = () => storage.getStore()?.context ?? vitest;

export const onTestFinished = (cleanUp) => currentTest().onTestFinished(cleanUp);

export const poll = (read, options) => currentTest().expect.poll(read, options);
