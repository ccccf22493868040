import { Command } from 'commander';
import { describe, expect, it } from 'vitest';
import { FLAGS } from '../../../src/cli/flags.ts';
import { addFlags, withPlainSwitches } from '../../../src/cli/parse-flags.ts';
import { COMMAND_FLAGS } from '../../../src/cli/program.ts';
import { flagsWith } from '../../../src/cli/settings.ts';
import { parseConfig } from '../../../src/report/config/parse.ts';

function parse(line) {
  const program = new Command().exitOverride().configureOutput({ writeErr: () => undefined });
  const groups = COMMAND_FLAGS.plan.map((name) => FLAGS[name]);
  const plan = addFlags(program.command('plan', { isDefault: true }), groups).action(() => undefined);
  program.parse(withPlainSwitches(program, line.split(' ').filter(Boolean)), { from: 'user' });
  return plan.opts();
}

describe('the command line', () => {
  it.each([
    ['', {}],
    ['--recursive=false', { recursive: false }],
    ['plan -R=0', { recursive: false }],
    ['--sandbox=True', { sandbox: true }],
    ['--no-color', { color: false }],
    ['--no-prune=false', { prune: true }],
    ['--follow --follow=false', { follow: false }],
    ['--summary=false --full', { summary: false, full: true }],
    ['--set --full=true', { set: ['--full=true'] }],
    ['--accept a --accept b --concurrency 3', { accept: ['a', 'b'], concurrency: 3 }],
  ])('reads "%s"', (line, flags) => expect(parse(line)).toEqual(flags));

  it.each([
    ['--summary --full', /cannot be used with/],
    ['--applyset a --inventory b', /cannot be used with/],
    ['-k a -k b', /takes one value/],
    ['--context=', /empty/],
    ['--concurrency 0', /whole number/],
    ['--recursive=maybe', /unknown option/],
  ])('refuses "%s"', (line, message) => expect(() => parse(line)).toThrow(message));
});

describe('the config', () => {
  const flagsOf = (written, line = '') => {
    const config = parseConfig(written, 'ci/plan.yaml');
    return flagsWith(parse(`--config ci/plan.yaml ${line}`), config, config.apps[0]);
  };

  it('loses to a switch that the command line turns off', () => {
    const defaults = { recursive: true, showUnchanged: true, readOnly: true };
    expect(flagsOf({ defaults }, '--recursive=false --show-unchanged=false')).toMatchObject({
      recursive: false,
      showUnchanged: false,
      readOnly: true,
    });
  });

  it('has paths relative to itself, also beside an input from the command line', () => {
    const defaults = {
      kustomize: 'prod',
      crds: ['crds'],
      schemas: ['none', 'https://example.com/s', 'schemas'],
      sources: { 'https://example.com/a.git': 'vendor/a' },
    };
    expect(flagsOf({ defaults }, '-f x')).toEqual({
      config: 'ci/plan.yaml',
      filename: ['x'],
      crds: ['ci/crds'],
      schemas: ['none', 'https://example.com/s', 'ci/schemas'],
      source: ['https://example.com/a.git=ci/vendor/a'],
    });
  });

  it.each([
    [1.3, '1.30'],
    [1.34, '1.34'],
    ['v1.31.2', 'v1.31.2'],
  ])("reads an app's kubeVersion %s as %s", (kubeVersion, text) =>
    expect(flagsOf({ apps: [{ name: 'a', chart: 'c', kubeVersion }] }).kubeVersion).toBe(text),
  );

  it.each([{ sources: { a: '../up' } }, { crds: ['/etc'] }, { accept: ['*'] }, { allowIncomplete: true }])(
    'may not hold %j',
    (defaults) => expect(() => flagsOf({ defaults })).toThrow(/ci\/plan.yaml/),
  );
});
