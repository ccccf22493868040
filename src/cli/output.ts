import { CONFIG_NAME } from '../renderers/files/find.ts';
import type { Report } from '../report/document.ts';
import type { RepositoryFiles } from '../report/formats/locations.ts';
import { summaryLine } from '../report/formats/phrases.ts';
import { formatReport, lacksVerdict } from '../report/formats/registry.ts';
import type { FormatOptions } from '../report/formats/style.ts';
import { isAllClear, verdictLine } from '../report/formats/verdict-line.ts';
import { pathInRepository } from '../system/repository.ts';
import type { OutputFlags } from './flags.ts';
import { note, print, terminalWidth, wantsColour } from './terminal.ts';

interface Flags extends OutputFlags {
  readonly values?: readonly string[];
  readonly config?: string;
}

export const repositoryFilesOf = ({
  values = [],
  config,
}: Pick<Flags, 'values' | 'config'>): RepositoryFiles => ({
  pathOf: pathInRepository,
  inputs: [...values, config ?? CONFIG_NAME],
});

export const formatOptionsOf = (flags: Flags, stream: NodeJS.WriteStream): FormatOptions => ({
  colour: wantsColour(flags.color, stream),
  width: terminalWidth(),
  showUnchanged: flags.showUnchanged === true,
  detail: flags.summary ? 'summary' : flags.full ? 'full' : undefined,
  only: flags.only,
  files: repositoryFilesOf(flags),
});

export async function printReport(
  report: Report,
  flags: Flags,
  stream: NodeJS.WriteStream = process.stdout,
): Promise<void> {
  await print(await formatReport(report, flags.output ?? 'table', formatOptionsOf(flags, stream)), stream);
  if (lacksVerdict(flags.output ?? 'table') && !isAllClear(report))
    note(`${summaryLine(report)}\n${verdictLine(report)}`);
}
