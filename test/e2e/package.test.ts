import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ROOT } from '../support/process.ts';

const read = (path) => readFileSync(join(ROOT, path), 'utf8').replaceAll('\r\n', '\n').trim();

it('ships the licence of each bundled package, and of no tool', () => {
  const notices = read('dist/THIRD-PARTY-NOTICES.txt');
  expect(JSON.parse(read('package.json')).files).toContain('dist');
  // One of the main file, one that is loaded on demand, and one that another package has bundled.
  for (const name of ['@kubernetes/client-node', 'undici', 'minizlib'])
    expect(notices).toContain(read(`node_modules/${name}/LICENSE`));
  expect(notices).not.toMatch(/^(?:vitest|esbuild|typescript) \d/m);
});
