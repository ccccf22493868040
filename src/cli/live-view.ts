// How a watch shows its plan: redrawn in place on a terminal, and one after another anywhere else.

import { count } from '../model/words.ts';
import type { Report } from '../report/document.ts';
import { formatJson } from '../report/formats/json.ts';
import { formatReport } from '../report/formats/registry.ts';
import type { OutputFlags } from './flags.ts';
import { formatOptionsOf } from './output.ts';
import { isInteractive, note, print } from './terminal.ts';

export interface View {
  show(report: Report): Promise<void>;
  /** A line for stderr that does not disturb the plan. */
  log(message: string): void;
}

const [NO_WRAP, WRAP] = ['\x1b[?7l', '\x1b[?7h'];

/** Cuts details from the middle: the last two paragraphs, with the notices and the verdict, always show. */
export function fitToHeight(lines: readonly string[], height: number): string[] {
  if (lines.length <= height) return [...lines];
  const closingAt = lines.lastIndexOf('', lines.lastIndexOf('') - 1) + 1;
  const tail = lines.slice(Math.max(closingAt, lines.length - Math.floor(height / 2)));
  const head = lines.slice(0, Math.max(0, height - tail.length - 1));
  return [
    ...head,
    `… ${count(lines.length - head.length - tail.length, 'more line')}; kubeplan plan shows them all`,
    ...tail,
  ];
}

function screenView(flags: OutputFlags): View {
  let latest: { readonly report: Report; readonly time: string } | undefined;
  let [frame, rows] = ['', 0];
  const erase = (): string => (rows > 0 ? `\x1b[${rows}A\r\x1b[J` : '');
  const draw = async (): Promise<void> => {
    if (!latest) return;
    const { report, time } = latest;
    const text = await formatReport(report, flags.output ?? 'table', formatOptionsOf(flags, process.stdout));
    const lines = [
      ...fitToHeight(text.trimEnd().split('\n'), Math.max(4, (process.stdout.rows || 24) - 2)),
      `Watching. Last change at ${time}. Ctrl-C stops.`,
    ];
    // With wrapping off, each line takes one row, so that the next frame knows how far to go back.
    frame = `${NO_WRAP}${lines.join('\n')}\n${WRAP}`;
    const written = print(erase() + frame);
    rows = lines.length;
    await written;
  };
  process.stdout.on('resize', () => void draw());
  return {
    show(report) {
      latest = { report, time: new Date().toTimeString().slice(0, 8) };
      return draw();
    },
    log(message) {
      process.stdout.write(erase());
      note(message);
      process.stdout.write(frame);
    },
  };
}

function streamView(flags: OutputFlags): View {
  let told: readonly string[] = [];
  return {
    log: note,
    async show(report) {
      const troubles = report.notices
        .filter(({ code }) => code === 'stale' || code === 'input-error')
        .map(({ message }) => message);
      for (const message of troubles) if (!told.includes(message)) note(message);
      told = troubles;
      if (flags.output === 'json') return print(formatJson(report, undefined));
      const text = await formatReport(
        report,
        flags.output ?? 'table',
        formatOptionsOf(flags, process.stdout),
      );
      return print(`# ${new Date().toISOString()}\n${text}\n`);
    },
  };
}

export const viewFor = (flags: OutputFlags): View =>
  isInteractive(process.stdout) && flags.output !== 'json' ? screenView(flags) : streamView(flags);
