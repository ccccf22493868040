import type { Jq } from 'jq-wasm/inline';
import { UserError } from '../../../model/errors.ts';
import { describeId, idOf, isKind } from '../../../model/identity.ts';
import { parseJson, stringifyJson } from '../../../model/json-text.ts';
import type { Json } from '../../../model/json.ts';
import { SECRET } from '../../../model/kinds.ts';
import type { KubeObject } from '../../../model/object.ts';

/** Gives null for no output, the value for one, and a list for several. A fault is thrown. */
export type JqFilter = (object: KubeObject) => Json;

let loading: Promise<Jq> | undefined;

export async function compileJq(program: string): Promise<JqFilter> {
  const jq = await (loading ??= import('jq-wasm/inline').then(({ loadJq }) => loadJq()));
  // As text, so that 64-bit integers stay exact. The space keeps a program such as -1 from passing for a flag.
  const run = (input: string): ReturnType<Jq['raw']> => jq.raw(input, ` ${program}`, ['-c']);
  const complaint = (stderr: string): string =>
    stderr
      .split('\n', 1)
      .join()
      .replace(/^jq: error(?: \(.*?\))?: |:$/g, '');
  const check = run('');
  if (check.exitCode !== 0) throw new UserError(`the jqFilter does not compile: ${complaint(check.stderr)}`);
  return (object) => {
    const { stdout, stderr, exitCode } = run(stringifyJson(object));
    // jq quotes the value that it trips over.
    if (exitCode !== 0)
      throw new UserError(
        `the jqFilter fails on ${describeId(idOf(object))}${isKind(idOf(object), SECRET) ? '' : `: ${complaint(stderr)}`}`,
      );
    const values = stdout.split('\n').filter(Boolean).map(parseJson);
    return values.length > 1 ? values : (values[0] ?? null);
  };
}
