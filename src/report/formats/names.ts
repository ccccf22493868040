// `-o name`: what changes, as kubectl names it.
import { isChange } from '../../model/action.ts';
import { kindKey } from '../../model/identity.ts';
import type { Report } from '../report.ts';
import { narrowed } from './selection.ts';
import type { FormatOptions } from './style.ts';
import { printable, withoutLogCommands } from './text.ts';

export const formatNames = (report: Report, { only, showUnchanged }: FormatOptions): string =>
  withoutLogCommands(
    narrowed(report, only)
      .actions.filter((action) => isChange(action) || (showUnchanged && action.type === 'Unchanged'))
      .map((action) => `${printable(`${kindKey(action).toLowerCase()}/${action.name}`)}\n`)
      .join(''),
  );
