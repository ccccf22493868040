// `-o name`: what changes, as kubectl names it.
import { isChange } from '../../model/action.ts';
import { kindKey } from '../../model/identity.ts';
import type { Report } from '../document.ts';
import type { FormatOptions } from './style.ts';
import { printable, withoutLogCommands } from './text.ts';
import { viewOf } from './view.ts';

export const formatNames = (report: Report, { only, showUnchanged }: FormatOptions): string =>
  withoutLogCommands(
    viewOf({ ...report, hooks: [] }, { only, detail: 'full' })
      .actions.filter((action) => isChange(action) || (showUnchanged && action.type === 'Unchanged'))
      .map((action) => `${printable(`${kindKey(action).toLowerCase()}/${action.name}`)}\n`)
      .join(''),
  );
