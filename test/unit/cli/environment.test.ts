import { describe, expect, it } from 'vitest';
import { apiServerFlagsOf, descriptionOf, refuseIdleFlags } from '../../../src/cli/environment.ts';

describe("a cluster's description", () => {
  const FLAGS = { kubeVersion: '1.34', featureGates: ['Default=true'] };
  const ENTRIES = [
    { ...FLAGS, context: 'lab', kubeVersion: '1.35', featureGates: ['A=true'] },
    { ...FLAGS, context: 'lab', featureGates: ['B=true'] },
    { ...FLAGS, context: 'prod' },
    { ...FLAGS, featureGates: ['C=true'] },
  ];
  it.each([
    ['lab', { kubeVersion: '1.35', featureGates: ['A=true', 'B=true'] }],
    ['prod', FLAGS],
    ['', { featureGates: ['C=true'] }],
    ['unlisted', FLAGS],
  ])('is what the entries of the context "%s" say', (context, expected) =>
    expect(descriptionOf(context, FLAGS, ENTRIES)).toMatchObject(expected),
  );

  it('has one version', () =>
    expect(() => descriptionOf('', {}, [{ kubeVersion: '1.33' }, { kubeVersion: '1.34' }])).toThrow(
      '1.33 and 1.34',
    ));

  it("becomes the API server's flags", () =>
    expect(
      apiServerFlagsOf({ featureGates: ['A=true, B=false', 'C=true'], runtimeConfig: ['api/beta=true'] }),
    ).toEqual(['--feature-gates=A=true,B=false,C=true', '--runtime-config=api/beta=true']));

  it.each([
    [{ featureGates: ['A'] }, '--feature-gates: cannot read "A"'],
    [{ runtimeConfig: ['a/v1=yes'] }, '--runtime-config: cannot read "a/v1=yes"'],
  ])('refuses %j', (description, words) => expect(() => apiServerFlagsOf(description)).toThrow(words));

  it.each([
    [{ featureGates: ['A=true'] }, {}, '--feature-gates is for a local API server'],
    [{ apiVersions: ['a/v1'] }, { readOnly: true }, '--api-versions tells the sandbox'],
  ])('is a mistake as %j where nothing reads it', (given, mode, words) => {
    expect(() => refuseIdleFlags(given, mode)).toThrow(words);
    expect(() => refuseIdleFlags(given, { sandbox: true })).not.toThrow();
  });
});
