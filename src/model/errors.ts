/** What went wrong, for code to act on. Messages are for people, and no code reads them. */
export type ErrorCode =
  /** A file, a flag or an object is at fault. */
  | 'invalid-input'
  /** This identity may not read something that the run depends on. */
  | 'forbidden'
  /** The API server does not answer. */
  | 'unreachable'
  | UnrenderedCode
  | MachineCode;

export type UnrenderedCode =
  /** A git repository, chart or artifact could not be fetched. */
  | 'source-unavailable'
  /** The kubeconfig has no context for the app's cluster, or the branch may not use it. */
  | 'cluster-unavailable'
  /** The render needs an object or an answer that only a live cluster or service has. */
  | 'unknown-values'
  /** The render needs a tool or a feature that kubeplan does not run. */
  | 'unsupported';

export type MachineCode = 'missing-program' | 'disk';

export interface UserErrorOptions<Code extends ErrorCode = ErrorCode> extends ErrorOptions {
  readonly code?: Code;
  /** A fuller message that may quote a Secret's value, for --show-secrets. */
  readonly withSecrets?: string;
}

/** A fault that the user can act on. It is printed without a stack trace. */
export class UserError extends Error {
  override readonly name: string = 'UserError';
  readonly code: ErrorCode;
  readonly withSecrets: string | undefined;

  constructor(message: string, options: UserErrorOptions = {}) {
    super(message, options);
    this.code = options.code ?? 'invalid-input';
    this.withSecrets = options.withSecrets;
  }

  /** The same fault, with words before its message that say where it happened. */
  within(place: string): UserError {
    return this.#toldAs(`${place}: ${this.message}`, this.withSecrets && `${place}: ${this.withSecrets}`);
  }

  /** The same fault, told in words that give no Secret away. */
  withheld(message: string): UserError {
    return this.#toldAs(message, this.withSecrets ?? this.message);
  }

  #toldAs(message: string, withSecrets: string | undefined): UserError {
    const kind = [Unrendered, MachineError].find((each) => this instanceof each) ?? UserError;
    return new (kind as typeof UserError)(message, { cause: this, code: this.code, withSecrets });
  }
}

/** An app cannot be rendered here, though its files may be fine. */
export class Unrendered extends UserError {
  constructor(message: string, options: UserErrorOptions<UnrenderedCode> = {}) {
    super(message, { code: 'unsupported', ...options });
  }
}

/** This machine is at fault, so every app would fail alike. It ends the run: `orUserError` lets it through. */
export class MachineError extends UserError {
  constructor(message: string, options: UserErrorOptions<MachineCode> = {}) {
    super(message, { code: 'disk', ...options });
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The `code` of a Node system error, such as ENOENT. */
export const codeOf = (error: unknown): string | undefined =>
  error instanceof Error && !(error instanceof UserError) && 'code' in error && typeof error.code === 'string'
    ? error.code
    : undefined;

const FILE_PROBLEMS: Readonly<Record<string, string>> = {
  ENOENT: 'no such file or directory',
  EEXIST: 'it exists already',
  EACCES: 'permission denied',
  EROFS: 'the file system is read-only',
  EISDIR: 'it is a directory',
  ENOTDIR: 'a part of the path is not a directory',
  ELOOP: 'its symbolic links form a loop',
  ENOSPC: 'the disk is full',
  EDQUOT: 'the disk quota is used up',
  EFBIG: 'the file has reached its size limit',
};

export const fileError = (verb: string, path: string, cause: unknown): UserError =>
  new UserError(`cannot ${verb} ${path}: ${FILE_PROBLEMS[codeOf(cause) ?? ''] ?? messageOf(cause)}`, {
    cause,
  });

/** For work that goes on after a fault in one app or object. Any other is still thrown. */
export const orUserError = <T>(task: Promise<T>): Promise<T | UserError> =>
  task.catch((error: unknown) =>
    error instanceof UserError && !(error instanceof MachineError) ? error : Promise.reject(error as Error),
  );

export const hasCode = (error: unknown, code: ErrorCode): error is UserError =>
  error instanceof UserError && error.code === code;
