import { setFlagsFromString } from 'node:v8';

/** By then Node has loaded its own modules, whose code cache is refused once a flag has changed. */
const AFTER_MS = 60;

/**
 * Node 20 hands each function that has run for a moment to its optimising compiler. In a plan of a second or two that
 * takes a third of the CPU, which the API server and the renderers need, and never pays. Later versions have a cheaper tier.
 */
export function optimiseOnlyHotCode(): void {
  if (!process.versions.v8.startsWith('11.')) return;
  setTimeout(() => setFlagsFromString('--interrupt-budget=1000000'), AFTER_MS).unref();
}
