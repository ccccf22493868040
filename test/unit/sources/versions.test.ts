import { expect, it } from 'vitest';
import { highestMatch, isRange } from '../../../src/sources/versions.ts';

it.each([
  ['*', '1.0.0 1.10.0 1.9.0 2.0.0-rc.1 latest', '1.10.0'],
  ['*-0', '1.0.0 2.0.0-rc.1', '2.0.0-rc.1'],
  ['>=1.0.0-0', '2.0.0-rc.2 2.0.0-rc.10 2.0.0-1', '2.0.0-rc.10'],
  ['>=1.0.0-0 <2 || 3.x', '1.5.0-rc.1 3.1.0-rc.1', '1.5.0-rc.1'],
  ['>=1.0.0, != 1.2.0', '1.1.0 1.2.0', '1.1.0'],
  ['!=1.2', '1.1.0 1.2.5', '1.1.0'],
  ['=>1.0 =<1.2', '1.2.9 1.3.0', '1.2.9'],
  ['>1.2', '1.2.9', undefined],
  ['~>1.2.3', '1.2.9 1.3.0', '1.2.9'],
  ['~1', '1.9.0 2.0.0', '1.9.0'],
  ['^0.2.3', '0.2.9 0.3.0', '0.2.9'],
  ['^0.0.3', '0.0.3 0.0.4', '0.0.3'],
  ['1.0 - 1.4', '1.4.7 1.5.0', '1.4.7'],
  ['1.x', 'v1.1.0 v1.2 v2', 'v1.2'],
  ['>=2024.01', '2023.12.31 2024.01.15 2024.1.9', '2024.01.15'],
  ['1.2.0', 'v1.2.0+build.1', 'v1.2.0+build.1'],
  ['main', '1.0.0', undefined],
])('finds for %s among %s the version %s', (range, versions, expected) =>
  expect(highestMatch(versions.split(' '), range)).toBe(expected),
);

it('tells a range from a version or a name', () =>
  expect(
    ['1.x', '!=1.0.0', '1.0.0 - 2.0.0', '*', 'v1.2', '1.2.3', 'main', 'release-1.x', ''].map(isRange),
  ).toEqual([...[true, true, true, true], ...[false, false, false, false, false]]));
