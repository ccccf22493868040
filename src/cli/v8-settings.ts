/** By then a small plan is over, and Node has loaded its own modules, whose code cache is refused once a flag has changed. */
const AFTER_MS = 150;

/**
 * Node 20 hands each function that has run for a moment to its optimising compiler. In a plan of a second or two that
 * takes a third of the CPU, which the API server and the renderers need, and never pays. Later versions have a cheaper tier.
 */
export function optimiseOnlyHotCode(): void {
  if (!process.versions.v8.startsWith('11.')) return;
  const raiseBudget = async (): Promise<void> =>
    (await import('node:v8')).setFlagsFromString('--interrupt-budget=1000000');
  setTimeout(() => void raiseBudget(), AFTER_MS).unref();
}
