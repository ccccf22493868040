import fc from 'fast-check';
import { expect, it } from 'vitest';
import { failureOf } from '../../../src/cluster/failure.ts';
import { isTransient, rejectionOf } from '../../../src/cluster/rejection.ts';

const failure = (status, message, details = {}) => failureOf(status, { message, details }, '');

it.each([
  [failure(0, 'reset'), 'unavailable', true],
  [failure(429, 'slow down'), 'unavailable', true],
  [failure(500, 'etcdserver: leader changed'), 'unavailable', true],
  [
    failure(500, 'failed to create typed patch object (a/b; /v1, Kind=X): .a: field not declared in schema'),
    'malformed',
    false,
  ],
  [failure(500, 'failed to prune fields: failed add back owned items'), 'old-managed-fields', false],
  [failure(404, 'the server could not find the requested resource'), 'unavailable', false],
  [failure(401, 'Unauthorized'), 'unauthenticated', false],
  [failure(400, 'admission webhook "a.example.com" does not support dry run'), 'no-dry-run', false],
])('reads %j as %s', (given, type, transient) =>
  expect([rejectionOf(given).type, isTransient(given)]).toEqual([type, transient]),
);

it("never takes a webhook's or policy's words for the server's", () => {
  const openings = [
    'admission webhook "a.example.com" denied the request: ',
    `pods "p" is forbidden: ValidatingAdmissionPolicy 'a' with binding 'b' denied request: `,
  ];
  const words = [
    'field is immutable',
    'exceeded quota: q',
    'violates PodSecurity',
    'port is already allocated',
    'cannot unmarshal',
  ];
  fc.assert(
    fc.property(
      fc.constantFrom(...openings),
      fc.constantFrom(...words),
      fc.constantFrom(400, 403, 409, 422),
      (opening, message, status) => {
        expect(
          rejectionOf(failure(status, opening + message, { causes: [{ field: 'spec', message }] })).type,
        ).toBe('admission');
      },
    ),
  );
});
