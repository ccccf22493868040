// The bounds here are wide: a quadratic run would take minutes.
import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { FORMATS, formatReport } from '../../../../src/report/formats/registry.ts';
import { configMap, object } from '../../../support/objects.ts';
import { action, PLAIN, reportFor } from '../../../support/plans.ts';
import { CLI, run, tempDir } from '../../../support/process.ts';

const range = (size, make) => Array.from({ length: size }, (_, index) => make(index));
const text = (make) =>
  configMap('c', { file: range(50_000, (index) => `${make(index)}`.padEnd(20, '.')).join('\n') });
const list = (make) => object('example.com/v1', 'Widget', 'w', { spec: { items: range(10_000, make) } });

it.each([
  ['1 MiB, rewritten on every line', text((n) => `a${n}`), text((n) => `b${n}`)],
  ['1 MiB, reversed', text((n) => n), text((n) => 49_999 - n)],
  ['1 MiB of few distinct lines', text((n) => n % 7), text((n) => n % 11)],
  [
    '10,000 keyed items, reversed and changed',
    list((n) => ({ name: `n${n}`, v: 1 })),
    list((n) => ({ name: `n${9999 - n}`, v: 2 })),
  ],
  ['10,000 plain items, shuffled', list((n) => n), list((n) => (n * 7919) % 10_000)],
])('diffs %s', async (_, before, after) => {
  const startedAt = performance.now();
  const report = reportFor([action('Update', before, after)]);
  for (const format of FORMATS) expect(await formatReport(report, format, PLAIN)).not.toBe('');
  expect(performance.now() - startedAt).toBeLessThan(15_000);
});

const bomb = `a0: &a0 x\n${range(30, (n) => `a${n + 1}: &a${n + 1} [${range(9, () => `*a${n}`)}]\n`).join('')}`;
const merges = `a0: &a0 {k: x}\n${range(60, (n) => `a${n + 1}: &a${n + 1} {<<: [*a${n}, *a${n}]}\n`).join('')}`;

it.each(
  [
    ['size', '', '256 MiB'],
    ['YAML nesting', `a: ${'['.repeat(5e6)}`, '100 levels'],
    ['JSON nesting', '{"a":'.repeat(1e6), '100 levels'],
    ['block nesting', `${'- '.repeat(1e6)}x`, '100 levels'],
    ['aliases', bomb, '1,000,000'],
    ['merges', merges, '1,000,000'],
    ['recursion', 'a: &a [*a]', 'recursive'],
  ].map(([name, content, message]) => ({ name, content, message })),
)('refuses the limit on $name quickly, in a heap of 512 MB', async ({ name, content, message }) => {
  const file = join(tempDir({ 'a.yaml': content }), 'a.yaml');
  if (name === 'size') truncateSync(file, 257 * 2 ** 20);
  const startedAt = performance.now();
  expect(await run(process.execPath, ['--max-old-space-size=512', CLI, '-f', file])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
  expect(performance.now() - startedAt).toBeLessThan(6000);
});
