import fc from 'fast-check';
import { expect, it } from 'vitest';
import { renderVariants } from '../../../src/renderers/variants.ts';
import { decoyFor } from '../../../src/objects/secrets/decoys.ts';
import { configMap } from '../../support/objects.ts';

const source = { file: 'f', line: 1 };
const rendered = (make, members = []) =>
  renderVariants(
    async (variant) => ({ manifests: make(variant).map((each) => ({ object: each, source })), members }),
    false,
  );
const secretIn = (variant) => variant.secret(Buffer.from('hunter2')).toString();

it('renders once if nothing is unknown or secret', async () => {
  const names = [];
  await rendered((variant) => (names.push(variant.name), [configMap('a')]));
  expect(names).toEqual(['actual']);
});

it('marks just the fields that are made from an unknown value', async () => {
  const { manifests } = await rendered((variant) => [
    configMap(`a-${variant.unknown('x', 'Why.', false)}`, {
      sure: '1',
      part: variant.unknown('y', 'Why.', false).slice(0, 1),
    }),
  ]);
  expect(manifests).toMatchObject([
    { unknownFields: [['data', 'part']], unverifiedReason: 'Why.', namePattern: '*a-*' },
  ]);
});

it("keeps a name that is made from a Secret's value only if the cluster has it already", async () => {
  const make = (variant) => [configMap(secretIn(variant))];
  expect(JSON.stringify((await rendered(make)).manifests)).not.toContain('hunter2');
  expect(
    (await rendered(make, [{ group: '', kind: 'ConfigMap', namespace: 'shop', name: 'hunter2' }]))
      .manifests[0].object.metadata.name,
  ).toBe('hunter2');
});

it('makes decoys that share no place with the value', () => {
  fc.assert(
    fc.property(fc.uint8Array({ minLength: 1 }), (bytes) => {
      const [value, decoy] = [Buffer.from(bytes), decoyFor(Buffer.from(bytes))];
      expect(decoy.length).not.toBe(value.length);
      for (const form of ['latin1', 'base64'])
        expect(
          [...value.toString(form)].filter((char, index) => decoy.toString(form)[index] === char),
        ).toEqual([]);
    }),
  );
});
