// Results go to stdout; progress and notes go to stderr.
import { writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { unique } from '../model/collections.ts';
import { codeOf, fileError } from '../model/errors.ts';
import { shorten } from '../model/words.ts';
import { printable, withoutLogCommands } from '../report/formats/text.ts';

const CLEAR_LINE = '\r\x1b[K';
export const isInteractive = (stream: NodeJS.WriteStream): boolean =>
  stream.isTTY === true && process.env.TERM !== 'dumb';

export const wantsColour = (flag: boolean | undefined, stream: NodeJS.WriteStream): boolean =>
  flag !== false && isInteractive(stream) && !process.env.NO_COLOR;

export const terminalWidth = (): number => Math.max(40, Math.min(160, process.stdout.columns || 80));

/** Resolves once the text has left the process. A reader that has gone, as with `| head`, is no fault. */
export async function print(text: string, stream: NodeJS.WriteStream = process.stdout): Promise<void> {
  // A sandbox that turned out not to be needed may still be starting.
  clearStatus();
  // To a file, Node's stream makes one write call, and does not look at how much of the text that took.
  if (!((stream as object) instanceof Socket)) {
    try {
      return writeFileSync(stream === process.stderr ? process.stderr.fd : process.stdout.fd, text);
    } catch (error) {
      throw fileError('write to', 'the output', error);
    }
  }
  return new Promise((resolve, reject) => {
    stream.write(text, (error) => {
      if (!error || ['EPIPE', 'ECONNRESET', 'ERR_STREAM_DESTROYED'].includes(codeOf(error) ?? '')) resolve();
      else reject(fileError('write to', 'the output', error));
    });
  });
}

let statusShown = false;

function clearStatus(): void {
  if (statusShown) process.stderr.write(CLEAR_LINE);
  statusShown = false;
}

export function note(message: string): void {
  clearStatus();
  process.stderr.write(`${withoutLogCommands(message.split('\n').map(printable).join('\n'))}\n`);
}

/** Those that run at once share a line, which the oldest draws. */
const tasks: { status: string }[] = [];

/** Shows how far a long task has come: in place on a terminal, and as an occasional line in a log. */
export async function withProgress<T>(
  label: string,
  task: (report: (done: number, total: number, what?: string) => void) => Promise<T>,
): Promise<T> {
  const interactive = isInteractive(process.stderr);
  const startedAt = Date.now();
  const own = { status: `${label}…` };
  const show = (): void => {
    if (tasks[0] !== own) return;
    const status = unique(tasks.map((each) => each.status).toReversed()).join(' · ');
    if (!interactive) return note(status);
    if (Date.now() - startedAt < 500) return;
    process.stderr.write(CLEAR_LINE + shorten(printable(status), (process.stderr.columns || 80) - 1));
    statusShown = true;
  };
  const timer = setInterval(show, interactive ? 100 : 3000);
  tasks.push(own);
  try {
    return await task(
      (done, total, what = 'objects') => (own.status = `${label}: ${done} of ${total} ${what}`),
    );
  } finally {
    tasks.splice(tasks.indexOf(own), 1);
    clearInterval(timer);
    if (tasks.length === 0) clearStatus();
  }
}
