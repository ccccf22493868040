import { readFileSync } from 'node:fs';
import Ajv from 'ajv';
import { expect } from 'vitest';
import { parseJson } from '../../src/model/json-text.ts';

const schema = JSON.parse(readFileSync(new URL('../../schemas/report.schema.json', import.meta.url), 'utf8'));
// The published schema is open to later additions. Here it is closed, so that no field goes undocumented.
const validate = new Ajv({ strictTypes: false }).compile({
  ...schema,
  additionalProperties: false,
  definitions: {
    ...schema.definitions,
    action: { ...schema.definitions.action, additionalProperties: false },
  },
});

/** A run's JSON report, checked against the published schema, with ways to look into it. */
export function reportOf(result) {
  if (!result.stdout.startsWith('{')) throw new Error(`no report (exit ${result.code}): ${result.stderr}`);
  const report = parseJson(result.stdout);
  validate(report);
  expect(validate.errors).toBeNull();
  const label = (action) => `${action.kind}/${action.name}`;
  const action = (name) => report.actions.find((each) => label(each) === name);
  return {
    ...result,
    ...report,
    action,
    /** `{ 'ConfigMap/a': 'Skip keep' }` */
    types: Object.fromEntries(
      report.actions.map((each) => [label(each), [each.type, each.reason].filter(Boolean).join(' ')]),
    ),
    outcomes: Object.fromEntries(report.actions.map((each) => [label(each), each.outcome])),
    order: report.actions.map(label),
    codes: (name) => action(name).findings.map(({ code }) => code),
    finding: (name, code) =>
      action(name)
        .findings.filter((each) => each.code === code)
        .map(({ message }) => message)
        .join('\n'),
  };
}
