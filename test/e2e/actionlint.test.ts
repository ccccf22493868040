import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import yaml from 'js-yaml';
import { marked } from 'marked';
import { describe, expect, inject, it } from 'vitest';
import { ACTION } from '../support/github.ts';
import { ROOT, run, tempDir } from '../support/process.ts';

/** What actionlint says of a workflow, in a repository that has our action at its top. */
async function lint(workflow) {
  const cwd = tempDir({
    '.git/HEAD': '',
    'action.yml': readFileSync(join(ROOT, 'action.yml'), 'utf8'),
    '.github/workflows/check.yml': workflow,
  });
  const { code, stdout, stderr } = await run(join(inject('actionlint'), 'actionlint'), ['-oneline'], { cwd });
  return code === 0 ? '' : stdout + stderr;
}

describe.skipIf(!inject('actionlint'))('actionlint', () => {
  it("passes the manual's workflows, with the inputs that they give the action", async () => {
    const workflows = [
      'README.md',
      ...readdirSync(join(ROOT, 'docs'))
        .filter((name) => name.endsWith('.md'))
        .map((name) => `docs/${name}`),
    ]
      .flatMap((page) => marked.lexer(readFileSync(join(ROOT, page), 'utf8')))
      .filter(({ type, text }) => type === 'code' && /^jobs:/m.test(text))
      .map(({ text }) => text.replace('OWNER/kubeplan@main', './'));
    expect(workflows.length).toBeGreaterThan(1);
    for (const workflow of workflows) expect(await lint(workflow)).toBe('');
    expect(
      await lint(workflows.find((text) => text.includes('sandbox:')).replace('sandbox:', 'misspelt:')),
    ).toContain('"misspelt" is not defined');
  });

  // actionlint reads only the metadata of a composite action, so its steps are put into a workflow.
  it("passes the action's own steps and outputs", async () => {
    const mapped = (record, change) =>
      Object.fromEntries(Object.entries(record).map(([name, each]) => [name, change(each)]));
    const job = {
      'runs-on': 'ubuntu-latest',
      strategy: { matrix: { any: ['value'] } },
      outputs: mapped(ACTION.outputs, ({ value }) => value),
      steps: ACTION.runs.steps,
    };
    const inputs = mapped(ACTION.inputs, () => ({ type: 'string' }));
    expect(await lint(yaml.dump({ on: { workflow_call: { inputs } }, jobs: { job } }))).toBe('');
  });
});
