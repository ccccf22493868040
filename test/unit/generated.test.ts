import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { expect, it } from 'vitest';
import { GENERATORS } from '../support/generated.ts';
import { ROOT } from '../support/process.ts';

it.each(Object.keys(GENERATORS))('%s is up to date (npm run generate)', async (name) => {
  const filepath = join(ROOT, name);
  const text = GENERATORS[name](readFileSync(filepath, 'utf8'));
  const formatted = await format(text, { ...(await resolveConfig(filepath)), filepath });
  await expect(formatted).toMatchFileSnapshot(filepath);
});
