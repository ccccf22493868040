import type { HookConfig } from './hook-config.ts';

/** A token bucket, kept as the moment at which it will be full again. */
export function takeToken(
  fullAt: number,
  now: number,
  { intervalMs, burst }: NonNullable<HookConfig['limit']>,
): { fullAt: number; waitMs: number } {
  const next = Math.max(fullAt, now) + intervalMs;
  return { fullAt: next, waitMs: Math.max(0, next - burst * intervalMs - now) };
}
