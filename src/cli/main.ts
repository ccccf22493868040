import { CommanderError } from 'commander';

import { messageOf, UserError } from '../model/errors.ts';
import { diskFault } from '../system/disk.ts';
import { EXIT } from './exit-codes.ts';
import { withPlainSwitches } from './parse-flags.ts';
import { buildProgram } from './program.ts';
import { note, print } from './terminal.ts';
import { optimiseOnlyHotCode } from './v8-settings.ts';

let showSecrets = false;

function explain(thrown: unknown): number {
  const error = diskFault(thrown) ?? thrown;
  // Commander has printed its own message, or the help.
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.fine : EXIT.noPlan;
  if (error instanceof UserError) note(`kubeplan: ${(showSecrets && error.withSecrets) || error.message}`);
  else if (process.env.KUBEPLAN_DEBUG && error instanceof Error) note(error.stack ?? error.message);
  else
    note(
      `kubeplan: internal error: ${messageOf(error)}\nPlease report it. KUBEPLAN_DEBUG=1 prints where it happened.`,
    );
  return EXIT.noPlan;
}

// Write errors are handled where the write is made.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);
process.on('uncaughtException', (error) => process.exit(explain(error)));

async function main(): Promise<number> {
  optimiseOnlyHotCode();
  const args = process.argv.slice(2);
  let code: number = EXIT.noPlan;
  const program = buildProgram(args, (result) => (code = result));
  program.hook('preAction', (_, command) => void (showSecrets = command.opts().showSecrets === true));
  if (args.length === 0) program.help({ error: true });
  await program.parseAsync(withPlainSwitches(program, args), { from: 'user' });
  return code;
}

// Stands until a command gives its own code, so that no way of stopping early passes for success.
process.exitCode = EXIT.noPlan;
void main()
  .catch(explain)
  .then(async (code) => {
    await Promise.allSettled([print(''), print('', process.stderr)]);
    process.exit(code);
  });
