import { createInterface } from 'node:readline';
import { UserError } from '../model/errors.ts';
import { printable } from '../report/formats/text.ts';

export function requireTerminal(): void {
  if (!process.stdin.isTTY)
    throw new UserError(
      'there is no terminal to ask on, so nothing was changed. Pass --yes to go ahead without asking.',
    );
}

export async function confirm(question: string): Promise<void> {
  process.stderr.write(`\n${printable(question)} Type "yes" to go ahead: `);
  for await (const line of createInterface({ input: process.stdin, terminal: false })) {
    if (/^y(?:es)?$/i.test(line.trim())) return;
    break;
  }
  throw new UserError('cancelled. Nothing was changed.');
}
