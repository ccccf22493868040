import { expect, it } from 'vitest';
import { programSettingsOf, wordsOf } from '../../../src/cli/programs.ts';
import { flagsWith } from '../../../src/cli/settings.ts';
import { parseConfig } from '../../../src/report/config/parse.ts';

it.each([
  ['tk show  env/prod', ['tk', 'show', 'env/prod']],
  [`sh -c 'a | b > "c"'`, ['sh', '-c', 'a | b > "c"']],
  [String.raw`a "b \"c\" \n" d\ e ''`, ['a', String.raw`b "c" \n`, 'd e', '']],
  ['a --x="b c"$HOME *', ['a', '--x=b c$HOME', '*']],
  ["a '|' ';'", ['a', '|', ';']],
])('splits %s into words', (command, words) => expect(wordsOf(command, '--exec')).toEqual(words));

it.each([
  ['a | b', 'no shell runs'],
  ['a && b', 'no shell runs'],
  ['a; b', 'no shell runs'],
  ['a 2>/dev/null', 'no shell runs'],
  ['a "b', 'not closed'],
  ['  ', 'empty'],
])('refuses the command %j', (command, why) => expect(() => wordsOf(command, '--exec')).toThrow(why));

it.each([[{ exec: 'a' }], [{ helmfile: 'a' }], [{ plugin: ['a=kustomize build'] }]])(
  'refuses %j for a fork',
  (flags) => expect(() => programSettingsOf({ ...flags, fromFork: true })).toThrow('code of a fork'),
);

it('lets a built-in renderer stand for a plugin in a fork', () => {
  const { plugins } = programSettingsOf({ plugin: ['a=helm'], fromFork: true });
  expect([...plugins]).toEqual([['a', ['helm']]]);
});

it('does not repeat a value that was given to --pass-env', () =>
  expect(() => programSettingsOf({ passEnv: ['TOKEN=CANARY'] })).toThrow(/^(?!.*CANARY)--pass-env/));

it("lays --plugin over the config's plugins, which name no command", () => {
  const config = parseConfig({ defaults: { plugins: { a: 'helm', b: 'kustomize' } } }, 'config');
  const { plugins } = programSettingsOf(flagsWith({ plugin: ['a=make it'] }, config));
  expect(Object.fromEntries(plugins)).toEqual({ a: ['make', 'it'], b: ['kustomize'] });
  for (const plugins of [{ a: 'make' }, { 'a=make ': 'helm' }])
    expect(() => parseConfig({ defaults: { plugins } }, 'config')).toThrow('plugins');
});
