import { describe, expect, it } from 'vitest';
import { errorResult, skipResult } from '../../../src/model/action.ts';
import { finding } from '../../../src/model/finding.ts';
import { idOf } from '../../../src/model/identity.ts';
import { withLiveCause, withSandboxCause } from '../../../src/run/causes.ts';
import { configMap } from '../../support/objects.ts';

const actionOf = (result, a = '1', rest = {}) => {
  const desired = configMap('c', { a });
  return {
    id: idOf(desired),
    source: { file: 'a.yaml', line: 1 },
    desired,
    findings: [],
    ...result,
    ...rest,
  };
};
const fails = (message, a = '1', reason = 'invalid') => actionOf(errorResult(reason, message), a);
const updates = (a, findings = []) =>
  actionOf({ type: 'Update', updated: configMap('c', { a }), findings }, a);
const unchanged = (findings = []) => actionOf({ type: 'Unchanged', findings });

describe('in a sandbox', () => {
  const SOURCES = [
    { file: 'b.yaml', line: 7 },
    { file: 'main:b.yaml', line: 1 },
  ];
  it.each([
    ['the same Error', fails('x is bad.'), fails('x is bad.'), 'drift old'],
    ['the same Error, with an edit', fails('x is bad.'), fails('x is bad.', '2'), 'both old'],
    [
      'the same faults in another order',
      fails('[x is bad, y is bad].'),
      fails('[y is bad, x is bad].'),
      'drift old',
    ],
    [
      'the same fault further down its list',
      fails('env[1] is bad.'),
      fails('env[2] is bad.', '2'),
      'both old',
    ],
    [
      'the same rival, at another line',
      fails('b has it (main:b.yaml:1).'),
      fails('b has it (b.yaml:7).'),
      'drift old',
    ],
    [
      'an owner that is in the way at both',
      actionOf(skipResult('owned-by-other', 'x')),
      actionOf(skipResult('owned-by-other', 'x')),
      'drift old',
    ],
    ['one more fault', fails('env[1] is bad.'), fails('[env[1] is bad, env[2] is bad].', '2'), 'change'],
    ['another value', fails('70000 is bad.'), fails('70001 is bad.', '2'), 'change'],
    [
      'a server that answers neither time',
      fails('x', '1', 'unavailable'),
      fails('x', '1', 'unavailable'),
      'change',
    ],
    ['another reason', fails('x'), fails('x', '1', 'quota'), 'change'],
    ['an Error that the base has not', unchanged(), fails('x'), 'change'],
    ['an Error of a new object', undefined, fails('x'), 'change'],
    ['a mended object', fails('x'), updates('2'), 'change'],
    [
      'an edit that the deployer ignores',
      actionOf(skipResult('ignored', 'x')),
      actionOf(skipResult('ignored', 'x'), '2'),
      'change',
    ],
  ])('%s', (_title, atBase, action, expected) => {
    const { cause, alsoAtBase } = withSandboxCause(action, atBase, SOURCES);
    expect(alsoAtBase ? `${cause} old` : cause).toBe(expected);
  });

  it("an old Error shows the edit, and hides what either side's Secrets have put there", () => {
    const spot = { before: ['data', 'a'], after: ['data', 'a'] };
    const { original, updated, hiddenValues } = withSandboxCause(
      fails('x', '2'),
      { ...fails('x'), hiddenValues: [spot] },
      [],
    );
    expect([original.data, updated.data, hiddenValues]).toEqual([{ a: '1' }, { a: '2' }, [spot]]);
  });

  it.each([
    [finding('pod-refused', 'a'), finding('pod-refused', 'a'), true],
    [finding('pod-refused', 'a'), finding('pod-refused', 'b'), undefined],
    [finding('server-warning', 'a'), finding('pod-refused', 'a'), undefined],
    [finding('unverified', 'a'), finding('unverified', 'a'), undefined],
  ])('after %j, %j is old: %s', (before, after, expected) =>
    expect(withSandboxCause(updates('2', [after]), unchanged([before]), []).findings[0].alsoAtBase).toBe(
      expected,
    ),
  );
});

describe('in a live cluster', () =>
  it.each([
    [unchanged(), updates('2'), 'change'],
    [undefined, updates('2'), 'change'],
    [updates('1'), updates('1'), 'drift'],
    [updates('1'), updates('2'), 'both'],
    [fails('x'), fails('x'), 'drift'],
    [fails('x'), fails('x', '2'), 'both'],
    [updates('1'), unchanged(), undefined],
  ])('no Error is excused: %#', (atBase, action, cause) =>
    expect(withLiveCause(action, atBase)).toEqual({ ...action, cause }),
  ));
