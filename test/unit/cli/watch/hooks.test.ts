import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { fitToHeight } from '../../../../src/cli/live-view.ts';
import { parseHookConfig } from '../../../../src/cli/watch/hooks/hook-config.ts';
import { compileJq } from '../../../../src/cli/watch/hooks/jq.ts';
import { takeToken } from '../../../../src/cli/watch/hooks/hook.ts';
import { compileSchedule } from '../../../../src/cli/watch/hooks/schedule.ts';
import { contextsOf, nextRun, retryPauseMs } from '../../../../src/cli/watch/hooks/tasks.ts';
import { secret } from '../../../support/objects.ts';

const delivery = (group = undefined) => ({
  name: 'b',
  queue: 'main',
  allowFailure: false,
  group,
  snapshots: [],
});
const HOOKS = [{}, {}];
const task = fc.record({
  hook: fc.constantFrom(...HOOKS),
  delivery: fc.constantFrom(undefined, 'g').map(delivery),
  occasion: fc.constantFrom('Synchronization', 'Schedule').map((type) => ({ type })),
});

describe('hook tasks', () => {
  it("merges one hook's tasks, in order and from the head", () => {
    fc.assert(
      fc.property(fc.array(task, { minLength: 1, maxLength: 300, size: 'max' }), (waiting) => {
        const own = waiting.filter(({ hook }) => hook === waiting[0].hook);
        const merged = nextRun(waiting);
        expect(merged.length).toBeGreaterThan(0);
        expect(merged.every((each, index) => each === own[index])).toBe(true);
        if (own.length <= 100) expect(merged.every((each, index) => each === waiting[index])).toBe(true);
      }),
    );
  });

  it('keeps every ungrouped context, and never two of a group side by side', () => {
    fc.assert(
      fc.property(fc.array(task), (tasks) => {
        const types = contextsOf(tasks, () => []).map(({ type }) => type);
        expect(types.filter((type) => type !== 'Group')).toEqual(
          tasks.filter((each) => !each.delivery.group).map(({ occasion }) => occasion.type),
        );
        expect(types.join()).not.toContain('Group,Group');
        expect(types.includes('Group')).toBe(tasks.some((each) => each.delivery.group));
      }),
    );
  });

  it('backs off as shell-operator does', () => {
    expect([1, 2, 3, 4, 5, 6, 7, 99].map((failures) => retryPauseMs(failures, 0) / 1000)).toEqual([
      5, 6, 7, 9, 13, 21, 32, 32,
    ]);
  });

  it('lets no more runs through than the burst and the rate allow', () => {
    fc.assert(
      fc.property(fc.integer({ min: 1, max: 5 }), fc.array(fc.nat(300)), (burst, gaps) => {
        let [fullAt, now] = [0, 0];
        const starts = gaps.map((gap) => {
          const taken = takeToken(fullAt, (now += gap), { intervalMs: 100, burst });
          fullAt = taken.fullAt;
          return (now += taken.waitMs);
        });
        for (const [last, end] of starts.entries())
          for (const [first, start] of starts.slice(0, last).entries())
            expect(last - first + 1).toBeLessThanOrEqual(burst + (end - start) / 100);
      }),
    );
  });
});

describe('hook config', () => {
  it.each([
    [{ kubernetes: [{ kind: 'Pod', namespace: { nameSelector: ['a'] } }] }, 'must be object'],
    [
      { kubernetes: [{ kind: 'Pod', labelSelector: { matchLabels: { a: 'b),c' } } }] },
      'not allowed to have that form',
    ],
    [
      { kubernetes: [{ kind: 'Pod', labelSelector: { matchExpressions: [{ key: 'a', operator: 'In' }] } }] },
      'needs values',
    ],
    [{ onStartup: 1, settings: { executionMinInterval: 'soon' } }, 'not a duration'],
    [{}, 'no binding'],
  ])('refuses %j', (config, message) => {
    expect(() => parseHookConfig({ configVersion: 'v1', ...config })).toThrow(message);
  });

  it.each([
    '*/5 * * * *',
    '0/5 * * * * ?',
    '0 0 * * MON-FRI',
    '@hourly',
    '@every 1m30s',
    'TZ=Asia/Tokyo 30 4 * * *',
  ])('reads the crontab %s', async (crontab) => {
    expect(await compileSchedule(crontab)).toBeTypeOf('function');
  });

  it("gives jq's outputs as one value, and keeps a Secret out of its faults", async () => {
    const result = async (program) =>
      (await compileJq(program))({ ...secret('s', { key: 'hunter2' }), big: 2n ** 62n + 1n });
    expect(await Promise.all(['empty', '.big', '1, 2', '-1'].map(result))).toEqual([
      null,
      2n ** 62n + 1n,
      [1, 2],
      -1,
    ]);
    await expect(result('.stringData.key + 1')).rejects.toThrow(/fails on Secret s$/);
  });
});

describe('the live table', () => {
  it('fits the screen, and always ends with the summary', () => {
    fc.assert(
      fc.property(
        fc.array(fc.constantFrom('row', 'Note: x'), { maxLength: 80, size: 'max' }),
        fc.integer({ min: 4, max: 50 }),
        (rows, height) => {
          const fitted = fitToHeight([...rows, 'Plan'], height);
          expect([fitted.length, fitted.at(-1)]).toEqual([Math.min(height, rows.length + 1), 'Plan']);
        },
      ),
    );
  });
});
