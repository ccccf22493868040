import { hidesSomething, summaryLine } from '../render/phrases.ts';
import { render } from '../render/render.ts';
import type { RenderOptions } from '../render/style.ts';
import type { Report } from '../report/report.ts';
import type { OutputFlags } from './flags.ts';
import { note, print, terminalWidth, wantsColour } from './terminal.ts';

export const renderOptionsOf = (flags: OutputFlags, stream: NodeJS.WriteStream): RenderOptions => ({
  colour: wantsColour(flags.color, stream),
  width: terminalWidth(),
  showUnchanged: flags.showUnchanged === true,
  detail: flags.summary ? 'summary' : flags.full ? 'full' : undefined,
  only: flags.only,
});

export async function printReport(
  report: Report,
  flags: OutputFlags,
  stream: NodeJS.WriteStream = process.stdout,
): Promise<void> {
  await print(await render(report, flags.output ?? 'table', renderOptionsOf(flags, stream)), stream);
  // A list of names cannot tell "nothing changes" from "nothing could be planned".
  if (flags.output === 'name' && hidesSomething(report)) note(summaryLine(report));
}
