import { render } from '../render/render.ts';
import type { Report } from '../report/report.ts';
import type { OutputFlags } from './flags.ts';
import { print, terminalWidth, wantsColour } from './terminal.ts';

export async function printReport(
  report: Report,
  flags: OutputFlags,
  stream: NodeJS.WriteStream = process.stdout,
): Promise<void> {
  const options = {
    colour: wantsColour(flags.color, stream),
    width: terminalWidth(),
    showUnchanged: flags.showUnchanged === true,
  };
  await print(await render(report, flags.output ?? 'table', options), stream);
}
