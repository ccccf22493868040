import { expect, it } from 'vitest';
import { configHeldToBase } from '../../../src/cli/config-apps.ts';
import { NO_CONFIG } from '../../../src/report/config/config.ts';

const WEB = { name: 'web', filename: ['web'], namespace: 'shop' };
const held = (apps, paths) =>
  configHeldToBase(
    { ...NO_CONFIG, apps },
    { ...NO_CONFIG, apps: [WEB] },
    (path) => paths.includes(path),
    false,
  );

it('goes on planning the real input when a branch points the config at a copy', () => {
  const { config, incomplete } = held([{ ...WEB, filename: ['copy'] }], ['web', 'copy']);
  expect([config.apps, incomplete.map(({ app }) => app)]).toEqual([[WEB], ['web']]);
});

it('lets a branch move an app whose old input is gone', () => {
  const { config, incomplete } = held([{ ...WEB, filename: ['new'] }], ['new']);
  expect([config.apps[0].filename, incomplete]).toEqual([['new'], []]);
});

it("keeps an app that the branch drops from the config, and the base's namespace", () => {
  expect(held([], ['web']).config.apps).toEqual([WEB]);
  const { config } = held([{ ...WEB, namespace: 'other' }], ['web']);
  expect([config.apps, config.notices.map(({ code }) => code)]).toEqual([[WEB], ['config-differs']]);
});

it('lets a branch add an app, and map no source for it', () => {
  const added = { name: 'db', filename: ['db'] };
  expect(
    held([WEB, { ...added, sources: { 'https://git.invalid/a': 'copy' } }], ['web', 'db']).config.apps,
  ).toEqual([WEB, added]);
});
