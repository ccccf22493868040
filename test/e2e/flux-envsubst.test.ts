import { join } from 'node:path';
import fc from 'fast-check';
import { expect, inject, it } from 'vitest';
import { substitute } from '../../src/deployers/flux/envsubst.ts';
import { run } from '../support/process.ts';

const VALUES = { A: 'hello.big.World', EMPTY: '', N: '2', P: 'a/b/c', U: 'éß' };
const name = fc.constantFrom(...Object.keys(VALUES), 'UNSET');
const operator = fc.constantFrom(
  '',
  ':=',
  ':-',
  ':+',
  ':?',
  '=',
  '-',
  '+',
  ':',
  '#',
  '##',
  '%',
  '%%',
  '/',
  '//',
  '/#',
  '/%',
  '^',
  '^^',
  ',',
  ',,',
  '.',
);
const text = fc.constantFrom(
  '',
  '*.',
  '.*',
  '*/',
  '[a-h]',
  '?',
  'l',
  'l/L',
  'l/',
  'hello/x',
  'World/',
  '\\//-',
  '1',
  '2:3',
  '2:',
  'x y',
  '"q"',
  '$$',
  '$',
  '${N}',
  'a${P}b',
  '}',
);
const piece = fc.oneof(
  { weight: 8, arbitrary: fc.tuple(name, operator, text).map((parts) => `\${${parts.join('')}}`) },
  name.map((each) => `\${#${each}}`),
  fc.constantFrom('$A', '$$', '$${A}', '$$${A}', '$(A)', ' plain ', '${', '${}', '${ A}', '\\'),
);

it.runIf(inject('gitops'))('substitutes as flux envsubst does, and fails where it does', async () => {
  const flux = (input) => run(join(inject('gitops'), 'flux'), ['envsubst'], { input, env: VALUES });
  const ours = (input) => {
    try {
      return substitute(input, (variable) => VALUES[variable] ?? '');
    } catch {
      return undefined;
    }
  };
  // A slice can cut a letter in two, which is no text to compare.
  const lines = fc
    .sample(
      fc.array(piece, { minLength: 1, maxLength: 2 }).map((pieces) => pieces.join('')),
      3000,
    )
    .filter((line) => !/U(?::[^-=+?]|[#%]+\?)/.test(line));
  const good = lines.filter((line) => ours(line) !== undefined);
  expect(good.length).toBeGreaterThan(1000);
  const { stdout, stderr } = await flux(`${good.join('\n')}\n`);
  expect(stderr).toBe('');
  expect(good.map((line) => `${line} → ${ours(line)}`)).toEqual(
    stdout
      .split('\n')
      .slice(0, -1)
      .map((line, index) => `${good[index]} → ${line}`),
  );
  for (const line of lines.filter((each) => ours(each) === undefined).slice(0, 80))
    expect((await flux(`${line}\n`)).code, line).toBe(1);
});
