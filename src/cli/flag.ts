// What a row of the table in flags.ts can say.

/**
 * Whose value counts when a pull request edits a key of the config.
 * - `branch`: the branch's. The key changes neither the gates nor what is planned.
 * - `input`: the base's, unless the app is new or its old input is gone.
 * - `base`: the base's, unless the app is new.
 * - `base-only`: the base's, and an app that the branch adds may not set it.
 * - `either`: a switch that is on if either side turns it on.
 */
export type BranchRule = 'branch' | 'input' | 'base' | 'base-only' | 'either';

export interface ConfigKey {
  readonly in: readonly ('defaults' | 'apps')[];
  readonly onBranch: BranchRule;
  /** The key, where it is not the flag's name in camel case. */
  readonly key?: string;
  /** How the file writes the value, where that differs from the flag. Paths are relative to the file. */
  readonly form?: 'path' | 'path-or-url' | 'url-to-path' | 'name-to-renderer' | 'version';
}

export interface ActionInput {
  /** The input's name, where it is not the flag's. */
  readonly name?: string;
  readonly default?: string;
  /** In place of the flag's help. */
  readonly description?: string;
}

export interface Flag {
  /**
   * - `switch`: on or off.
   * - `text`: the last value counts. An empty one is refused, since an unset shell variable gives that.
   * - `single`: a second value is refused. If it replaced the first input, that one's objects would be pruned.
   * - `list`: repeatable.
   * - `count`: a whole number above 0.
   * - A list of words: one of them.
   */
  readonly type: 'switch' | 'text' | 'single' | 'list' | 'count' | readonly string[];
  /** What the help calls the value. */
  readonly value?: string;
  readonly short?: string;
  /** A flag with neither `help` nor `helpWhenOff` is accepted and not listed. */
  readonly help?: string;
  /** Lists a switch's `--no-` form. */
  readonly helpWhenOff?: string;
  readonly mayBeEmpty?: boolean;
  /** The key of a flag that cannot be given with this one. */
  readonly conflicts?: string;
  readonly config?: ConfigKey;
  readonly action?: ActionInput;
}

/** Rows that commands take together. A row's key is the flag's name in camel case. */
export interface FlagGroup {
  readonly heading: string;
  readonly flags: Readonly<Record<string, Flag>>;
}

type ValueOf<T extends Flag['type']> = T extends readonly (infer Word)[]
  ? Word
  : T extends 'switch'
    ? boolean
    : T extends 'list'
      ? readonly string[]
      : T extends 'count'
        ? number
        : string;

/** The parsed values of a group. A flag that was not given is absent, so that the config can fill it in. */
export type ValuesOf<G extends FlagGroup> = {
  readonly [Key in keyof G['flags']]?: ValueOf<G['flags'][Key]['type']>;
};

export const group = <const Flags extends FlagGroup['flags']>(
  heading: string,
  flags: Flags,
): { readonly heading: string; readonly flags: Flags } => ({ heading, flags });

/** `--field-manager` for `fieldManager`. */
export const flagName = (key: string): string => `--${key.replace(/[A-Z]/g, '-$&').toLowerCase()}`;
