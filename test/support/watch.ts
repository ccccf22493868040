import { existsSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from './current-test.ts';
import { eventually } from './lab.ts';
import { reportOf } from './report.ts';

/** Runs `kubeplan watch -o json` until the test ends, and waits for its first plan. */
export async function startWatch(lab, args, more = {}) {
  const { child, output, done } = lab.start(['watch', '-o', 'json', ...args], more);
  const stop = (signal = 'SIGTERM') => (child.kill(signal), done);
  onTestFinished(async ({ task }) => {
    const { stderr } = await stop();
    if (task.result?.state === 'fail') console.error(stderr);
  });
  const lines = () => output.stdout.split('\n').slice(0, -1);
  const latest = () => reportOf({ ...output, stdout: lines().at(-1) ?? '' });
  await eventually(() => lines().length > 0 || child.exitCode !== null).toBe(true);
  return {
    child,
    output,
    done,
    stop,
    lines,
    latest,
    types: (timeout = undefined) => eventually(() => latest().types, timeout),
    notices: () => eventually(() => latest().notices.map(({ code }) => code)),
    said: () => eventually(() => output.stderr),
  };
}

/** A hook that prints `config`, and adds the contexts of each run to NAME.log in `directory`. `body` runs after that. */
export const hookScript = (directory, name, config, body = '') => `#!/usr/bin/env bash
if [[ $1 == --config ]]; then cat <<'END'
${JSON.stringify({ configVersion: 'v1', ...config })}
END
exit; fi
log='${directory}/${name}.log'
echo "$(cat "$BINDING_CONTEXT_PATH")" >> "$log"
${body}
`;

/** Writes hooks into the lab's `hooks/`, and reads back what they were given. */
export function hooksIn(lab) {
  const runs = (name) => {
    const log = join(lab.dir, `${name}.log`);
    return existsSync(log)
      ? readFileSync(log, 'utf8')
          .split('\n')
          .slice(0, -1)
          .map((line) => JSON.parse(line))
      : [];
  };
  const brief = ({ binding, type, watchEvent, object, objects }) =>
    [
      binding,
      watchEvent ?? type,
      object?.metadata.name,
      objects?.map((item) => item.object?.metadata.name).join(),
    ]
      .filter(Boolean)
      .join(' ');
  return {
    write(name, config, body = '') {
      // In one step, so that bash never reads half a script.
      lab.write({ [`hooks/.${name}`]: hookScript(lab.dir, name, config, body) }, 0o755);
      renameSync(join(lab.dir, `hooks/.${name}`), join(lab.dir, `hooks/${name}`));
    },
    runs,
    contexts: (name) => runs(name).flat(),
    /** `pods Added web`, for each context so far. */
    told: (name) => eventually(() => runs(name).flat().map(brief)),
  };
}
