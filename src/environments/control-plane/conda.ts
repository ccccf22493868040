import { runProgram } from '../../system/program.ts';
import { installAtomically } from './install.ts';

/** Installs Go programs from conda-forge. They do not depend on their prefix, so it can be moved afterwards. */
export const installWithConda = (
  conda: string,
  packages: readonly string[],
  prefix: string,
  env: NodeJS.ProcessEnv,
): Promise<void> =>
  installAtomically(prefix, async (staging) => {
    const args = [
      'create',
      '--yes',
      '--quiet',
      '--prefix',
      staging,
      '--override-channels',
      '--channel',
      'conda-forge',
      ...packages,
    ];
    const { code, stdout, stderr } = await runProgram(conda, args, { env });
    if (code !== 0) throw new Error(stderr || stdout.toString().trim());
  });
