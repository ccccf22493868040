import fc from 'fast-check';
import { expect, it } from 'vitest';
import { layOut } from '../../../../src/report/formats/columns.ts';
import { FORMATS, formatReport } from '../../../../src/report/formats/registry.ts';
import { configMap, deployment, podSpec } from '../../../support/objects.ts';
import { action, PLAIN, reportFor } from '../../../support/plans.ts';

it('prints the table, the changes and the summary', async () => {
  const report = reportFor([
    action('Create', undefined, configMap('new')),
    action(
      'Update',
      configMap('conf', { file: 'a\nb\nc\nd\ne\n', n: '1' }),
      configMap('conf', { file: 'a\nb\nc\nd\nE\n' }),
    ),
    action('Update', deployment('web'), deployment('web', podSpec({ image: 'app:2', args: ['-v'] }))),
    action('Unchanged', configMap('same')),
    action('Error', configMap('bad'), undefined, { reason: 'invalid', message: 'It is wrong. Fix it.' }),
  ]);
  expect(await formatReport(report, 'table', PLAIN)).toBe(`Cluster prod (v1.34.3)

── Needs attention

  ACTION  OBJECT              NOTES
! error   ConfigMap shop/bad  invalid

! ConfigMap shop/bad  deploy/shop.yaml:3
    It is wrong. Fix it.

── Images

~ example.invalid/app:1 → app:2  Deployment shop/web

── Changes

  ACTION  OBJECT
+ create  ConfigMap shop/new
~ update  ConfigMap shop/conf
~ update  Deployment shop/web

~ ConfigMap shop/conf  deploy/shop.yaml:3
    ~ data.file:
        c
        d
    -   e
    +   E
    - data.n: "1"

~ Deployment shop/web  deploy/shop.yaml:3
    + spec.template.spec.containers[name=app].args:
    +   - -v
    ~ spec.template.spec.containers[name=app].image:
    -   example.invalid/app:1
    +   app:2

Plan: 1 to create, 2 to update, 1 unchanged, 1 error.
Failed: 1 object cannot be applied. A server checked 4 of 4 changed objects.
`);
});

it('prints a unified diff', async () => {
  expect(
    await formatReport(
      reportFor([action('Update', configMap('c'), configMap('c', { a: 'no' }))]),
      'diff',
      PLAIN,
    ),
  ).toBe(`# Passed. A server checked 1 of 1 changed object.
# update ConfigMap shop/c
--- live/v1.ConfigMap.shop.c
+++ planned/v1.ConfigMap.shop.c
@@ -1,6 +1,6 @@
 apiVersion: v1
 data:
-  a: "1"
+  a: "no"
 kind: ConfigMap
 metadata:
   name: c
# Plan: 1 to update.
`);
});

it.each(['table', 'diff', 'markdown', 'github'])(
  'does not sum up a plan that ownership blocks as "No changes" in %s',
  async (format) => {
    const skip = (reason, rest = {}) =>
      action('Skip', configMap(reason), undefined, { reason, message: 'Why.', ...rest });
    const harmless = [skip('ignored'), skip('not-owned', { source: undefined })];
    expect(await formatReport(reportFor(harmless), format, PLAIN)).toContain('No changes: 2 skipped.');
    expect(await formatReport(reportFor([...harmless, skip('owned-by-other')]), format, PLAIN)).toContain(
      'Plan: 3 skipped (1 for ownership, which blocks apply).',
    );
  },
);

it('lays a long table out like a short one', () => {
  const rows = [
    [['ä'], ['bb', 'c'], ['']],
    [['ddd'], ['e'], ['f']],
  ];
  expect(layOut(Array(150).fill(rows).flat()).slice(0, 2)).toEqual(layOut(rows));
});

it.each([
  ['ab', ['ab   x', 'abc  y']],
  ['日本', ['日本  x', 'abc   y']],
])('lines columns up beside %s', (name, lines) =>
  expect(
    layOut([
      [[name], ['x']],
      [['abc'], ['y']],
    ]).flat(),
  ).toEqual(lines),
);

it.each(FORMATS)('lets no text from an object act on the terminal or a CI log in %s', async (format) => {
  const hostile = fc
    .array(
      fc.constantFrom(
        '\x1b[2J',
        '\r',
        '\n',
        '\x9b',
        '\x07',
        '\u202e',
        '::stop-commands::x',
        '##[error]',
        ' ',
        'word',
      ),
      { minLength: 1 },
    )
    .map((parts) => parts.join(''));
  await fc.assert(
    fc.asyncProperty(hostile, async (text) => {
      const findings = [{ code: 'server-warning', severity: 'warning', message: text }];
      const changed = action(
        'Update',
        configMap(text, { k: `${text}\n1` }),
        configMap(text, { k: `${text}\n2`, [text]: text }),
        { findings, source: { file: text, line: 1 } },
      );
      expect(await formatReport(reportFor([changed]), format, PLAIN)).not.toMatch(
        /[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]|^\s*::stop|##\[/m,
      );
    }),
  );
});
