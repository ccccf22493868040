import fc from 'fast-check';
import { expect, it } from 'vitest';
import { failureOf } from '../../../src/cluster/failure.ts';
import { safeMessage, safeWarning } from '../../../src/cluster/server-words.ts';

it('holds nothing of what a webhook, a policy or a proxy wrote', () => {
  const openings = ['', 'admission webhook "check.example.com" denied the request: ', 'Blocked: '];
  fc.assert(
    fc.property(
      fc.constantFrom(...openings),
      fc.string(),
      fc.constantFrom(400, 403, 422, 500),
      (opening, text, status) => {
        const words = `CANARY${text}`;
        const causes = opening.startsWith('admission')
          ? [{ field: 'CANARY', reason: words, message: words }]
          : [];
        const failure = failureOf(
          status,
          { reason: words, message: opening + words, details: { causes } },
          '',
        );
        expect(safeMessage(failure) + safeWarning(words)).not.toContain('CANARY');
      },
    ),
  );
});

it.each([
  [
    400,
    'admission webhook "check.example.com" denied the request: x',
    [],
    'admission webhook "check.example.com" denied',
  ],
  [
    403,
    'secrets "s" is forbidden: User "ci" cannot patch resource "secrets" in API group ""',
    [],
    'cannot patch resource "secrets"',
  ],
  [
    422,
    'Secret "s" is invalid: x',
    [{ field: 'data[tls.crt]', reason: 'FieldValueRequired' }],
    'data[tls.crt] is required',
  ],
  [
    500,
    'failed to create typed patch object (a/s; /v1, Kind=Secret): .stringData.port: expected string, got 1',
    [],
    '.stringData.port: expected string.',
  ],
])('keeps the safe parts of %i %s', (status, message, causes, kept) =>
  expect(safeMessage(failureOf(status, { message, details: { causes } }, ''))).toContain(kept),
);
