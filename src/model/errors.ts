/** The run cannot go on, for a reason that the user can act on. It is printed without a stack trace; exit 2. */
export class UserError extends Error {
  override readonly name: string = 'UserError';
  /** A fuller message that may quote a Secret's value, for --show-secrets. */
  readonly withSecrets: string | undefined;

  constructor(message: string, options: ErrorOptions & { readonly withSecrets?: string } = {}) {
    super(message, options);
    this.withSecrets = options.withSecrets;
  }

  /** The same fault, with both of its messages edited. */
  reworded(edit: (message: string) => string): UserError {
    return new UserError(edit(this.message), {
      cause: this,
      withSecrets: this.withSecrets && edit(this.withSecrets),
    });
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The `code` of a Node system error, such as ENOENT. */
export const codeOf = (error: unknown): string | undefined =>
  error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;

const FILE_PROBLEMS: Readonly<Record<string, string>> = {
  ENOENT: 'no such file or directory',
  EEXIST: 'it exists already',
  EACCES: 'permission denied',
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

/** For work that goes on after a fault that is the user's to fix. Any other is still thrown. */
export const orUserError = <T>(task: Promise<T>): Promise<T | UserError> =>
  task.catch((error: unknown) => (error instanceof UserError ? error : Promise.reject(error as Error)));

/** An app cannot be rendered here, through no fault of its files: a source is out of reach, or needs a tool that we do not run. */
export class Unrendered extends UserError {
  override reworded(edit: (message: string) => string): UserError {
    return new Unrendered(edit(this.message), { cause: this });
  }
}

/** This identity lacks the right to read something that the run depends on. */
export class Forbidden extends UserError {}
