import { Unrendered, type UnrenderedCode } from '../model/errors.ts';
import type { Files } from '../sources/tree.ts';

/** Stands for an input that cannot be had or cannot be run. It still has `files`, so a change to them is noticed. */
export interface UnavailableInput {
  readonly type: 'unavailable';
  readonly code: UnrenderedCode;
  readonly reason: string;
  readonly files: Files;
}

export const unavailable = ({ code, message }: Unrendered, files: Files = new Map()): UnavailableInput => ({
  type: 'unavailable',
  code: code as UnrenderedCode,
  reason: message,
  files,
});

export const unrendered = ({ code, reason }: UnavailableInput): Unrendered =>
  new Unrendered(reason, { code });

/** The input, or what stands for it if it cannot be had. */
export const orUnavailable = <T>(input: Promise<T>, files?: Files): Promise<T | UnavailableInput> =>
  input.catch((error: unknown) =>
    error instanceof Unrendered ? unavailable(error, files) : Promise.reject(error as Error),
  );
