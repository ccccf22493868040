import { expect, it } from 'vitest';
import { placesOfBadQuantities } from '../../../src/model/quantity.ts';
import { safeParts } from '../../../src/renderers/program-errors.ts';
import { claim } from '../../support/objects.ts';

const known = {
  file: () => undefined,
  isCode: (text) => '{{ template "shop.name" . }}'.includes(text),
  inputs: ['pasword: hunter two\nspec: {initContainers: none}', 'db.user=horse'],
};

it.each([
  ["- at '': additional properties 'pasword' not allowed", ['additional properties', '"pasword"']],
  ['template "shop.name" not defined', ['template "shop.name"', 'not defined']],
  ['template "hunter" not defined', ['not defined']],
  [
    "considering field 'spec/initContainers[]/image': expected sequence or mapping node",
    ['"spec/initContainers"', 'expected sequence or mapping node'],
  ],
  ['Error: there is no way to use horse here', ['there is no way to use … here']],
  ["Error: cannot ever take 'some made up words'", ['cannot ever take']],
])('keeps the keys and the reason of %s', (message, parts) => {
  expect(safeParts(message, known)).toEqual(parts);
});

it('finds the quantity that the server refuses without naming it', () => {
  const sized = (storage) => claim('data', { resources: { requests: { storage } } });
  expect(placesOfBadQuantities(sized('25TiB'))).toEqual([['spec', 'resources', 'requests', 'storage']]);
  expect(['25Ti', '1e3', '.5', 7].flatMap((good) => placesOfBadQuantities(sized(good)))).toEqual([]);
});
