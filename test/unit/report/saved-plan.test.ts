import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { encodePlan } from '../../../src/report/saved-plan.ts';
import { parseStored } from '../../../src/report/stored.ts';
import { ROOT } from '../../support/process.ts';

it.each(['saved-plan-v1.json', 'saved-plan-v2.json'])('writes back what it read from %s', (name) => {
  const text = readFileSync(join(ROOT, 'fixtures/formats', name), 'utf8');
  // Discovery's names for a resource were stored once, and never read.
  const content = (json) =>
    JSON.parse(json, (key, value) =>
      ['sha256', 'verbs', 'aliases', 'categories'].includes(key) ? undefined : value,
    );
  expect(content(encodePlan(parseStored(text, name)))).toEqual(content(text));
});
