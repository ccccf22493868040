import { Chalk, type ChalkInstance } from 'chalk';

import type { ActionType } from '../../model/action.ts';
import type { Severity } from '../../model/finding.ts';
import type { RepositoryFiles } from './locations.ts';

/** How much a text format shows. */
export interface DetailOptions {
  /** By default, noise is folded. */
  readonly detail?: 'summary' | 'full';
  /** Patterns for the objects to list. */
  readonly only?: readonly string[];
}

export interface FormatOptions extends DetailOptions {
  readonly colour: boolean;
  readonly width: number;
  readonly showUnchanged: boolean;
  readonly files?: RepositoryFiles;
}

export const SIGNS: Readonly<Record<ActionType, string>> = {
  Create: '+',
  Update: '~',
  Unchanged: '=',
  Delete: '-',
  Skip: '/',
  Error: '!',
};

const COLOURS = {
  Create: 'green',
  Update: 'yellow',
  Unchanged: 'dim',
  Delete: 'red',
  Skip: 'cyan',
  Error: 'redBright',
  info: 'blue',
  warning: 'yellow',
  danger: 'redBright',
  success: 'green',
} as const satisfies Record<ActionType | Severity | 'success', keyof ChalkInstance>;

export interface Palette {
  of(what: keyof typeof COLOURS, text: string): string;
  /** Colours a line of a diff by its first character. */
  line(text: string): string;
  bold(text: string): string;
  dim(text: string): string;
}

export function paletteOf(colour: boolean): Palette {
  const chalk = new Chalk({ level: colour ? 1 : 0 });
  const bySign: Readonly<Record<string, ChalkInstance>> = {
    '+': chalk.green,
    '-': chalk.red,
    '~': chalk.yellow,
    '@': chalk.cyan,
    '…': chalk.dim,
  };
  return {
    of: (what, text) => chalk[COLOURS[what]](text),
    line: (text) => bySign[text[0] ?? '']?.(text) ?? text,
    bold: (text) => chalk.bold(text),
    dim: (text) => chalk.dim(text),
  };
}
