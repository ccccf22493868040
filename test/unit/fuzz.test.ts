// Damaged input gives a UserError or a usable value, never another exception.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { decodeKey, encodeKey } from '../../src/cluster/inventory/keys.ts';
import { parseManifests } from '../../src/renderers/files/load.ts';
import { decodeText } from '../../src/model/encoding.ts';
import { UserError } from '../../src/model/errors.ts';
import { parseJson, stringifyJson } from '../../src/model/json-text.ts';
import { setAt } from '../../src/model/json.ts';
import { isKubeObject } from '../../src/model/object.ts';
import { FORMATS, formatReport } from '../../src/report/formats/registry.ts';
import { remask, toReport } from '../../src/report/report.ts';
import { checksumOf } from '../../src/report/saved-plan.ts';
import { parseStored } from '../../src/report/stored.ts';
import { PLAIN } from '../support/plans.ts';
import { ROOT } from '../support/process.ts';

const fixture = (name) => readFileSync(join(ROOT, 'fixtures', name), 'utf8');
const TOKENS = [
  ...'[]{}:,-?&*!|>#"\'\\%\t\n\r ',
  '<<: ',
  '---\n',
  '...\n',
  '&a ',
  '*a',
  '!!binary ',
  '!!int ',
  '!!map ',
  'null',
  '1e999',
  '\ud800',
  '__proto__: ',
  'kind: List\nitems:\n',
  'metadata: ',
];

const damaged = (text) =>
  fc
    .array(fc.tuple(fc.nat(text.length), fc.nat(8), fc.constantFrom('', ...TOKENS)), {
      minLength: 1,
      maxLength: 4,
    })
    .map((edits) =>
      edits.reduce(
        (result, [place, length, token]) => result.slice(0, place) + token + result.slice(place + length),
        text,
      ),
    );

function orRefused(read) {
  try {
    return read();
  } catch (error) {
    expect(error).toBeInstanceOf(UserError);
    expect(error.message).toMatch(/^input/);
    return undefined;
  }
}

it('the manifest reader', () => {
  const texts = fc.oneof(
    damaged(fixture('demo/after/shop.yaml')),
    damaged(fixture('formats/inventory-v1.json')),
    fc.array(fc.constantFrom(...TOKENS, 'a')).map((tokens) => tokens.join('')),
  );
  fc.assert(
    fc.property(
      fc.oneof(
        { weight: 9, arbitrary: texts.map((text) => Buffer.from(text)) },
        fc.uint8Array().map((bytes) => Buffer.from(bytes)),
      ),
      (bytes) => {
        for (const { object } of orRefused(() => parseManifests(decodeText(bytes), 'input')) ?? []) {
          expect(isKubeObject(object)).toBe(true);
          expect(parseJson(stringifyJson(object))).toEqual(object);
        }
      },
    ),
    { numRuns: 5000 },
  );
});

it('inventory keys', () => {
  const keys = fc
    .array(fc.constantFrom('_', '__', 'a', '.', '..', '/', '%', 'rbac.authorization.k8s.io', 'Role'), {
      maxLength: 10,
    })
    .map((parts) => parts.join(''));
  fc.assert(
    fc.property(keys, (key) => {
      const id = decodeKey(key);
      if (id) expect([encodeKey(id), /[/%]|^\.\.?$/.test(id.name)]).toEqual([key, false]);
    }),
    { numRuns: 5000 },
  );
});

const pathsIn = (value, path = []) => [
  path,
  ...(value && typeof value === 'object'
    ? Object.entries(value).flatMap(([key, item]) =>
        pathsIn(item, [...path, Array.isArray(value) ? Number(key) : key]),
      )
    : []),
];

it.each(['saved-plan-v1.json', 'report-v1.json'])(
  'the reader of %s, also past the checksum',
  async (name) => {
    const text = fixture(`formats/${name}`);
    const document = parseJson(text);
    const reshaped = fc
      .tuple(
        fc.constantFrom(...pathsIn(document).slice(1)),
        fc.constantFrom(undefined, null, 1, 'x', [], {}, [null]),
      )
      .map(([path, value]) => {
        const edited = setAt(document, path, value);
        return stringifyJson(
          edited.plan
            ? { ...edited, sha256: checksumOf({ clusterUid: edited.clusterUid, plan: edited.plan }) }
            : edited,
        );
      });
    await fc.assert(
      fc.asyncProperty(
        fc.oneof(damaged(text), reshaped),
        fc.constantFrom(...FORMATS),
        async (input, format) => {
          const stored = orRefused(() => parseStored(input, 'input'));
          if (stored)
            expect(
              await formatReport(
                stored.plan ? toReport(stored.plan, {}) : remask(stored.report, {}),
                format,
                PLAIN,
              ),
            ).toMatch(/\n$/);
        },
      ),
      { numRuns: 1500 },
    );
  },
);
