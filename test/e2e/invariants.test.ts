// What must hold of any repository. Each run starts sandboxes, so there are few; RUNS sets how many.
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { branchedRepository } from '../support/generated-repository.ts';
import { openLab } from '../support/lab.ts';
import { reportOf } from '../support/report.ts';
import { repositoryWith } from '../support/run.ts';

const numRuns = Number(process.env.RUNS ?? 3);
const IDLE_RULES =
  'ignore: [{kind: Deployment, name: absent, path: spec.replicas}]\nmask: [{kind: Pod, path: spec}]';

it('finds no more with --all-apps, and nothing else with rules that match nothing', async () => {
  const lab = await openLab();
  await fc.assert(
    fc.asyncProperty(branchedRepository, async ({ files, changes }) => {
      const cwd = await repositoryWith(files, changes);
      const rules = await repositoryWith({ ...files, '.kubeplan.yaml': IDLE_RULES }, changes);
      const review = async (directory, ...more) => {
        const flags = ['-f', 'apps.yaml', '--follow', '--sandbox', '--offline', '--base=main', '-o', 'json'];
        const { code, actions } = reportOf(
          await lab.kubeplan(['plan', ...flags, ...more], { cwd: directory }),
        );
        const caused = actions.filter(({ cause }) => cause === 'change' || cause === 'both');
        return [
          code,
          caused
            .map(({ app, type, reason, kind, namespace, name }) => [app, type, reason, kind, namespace, name])
            .sort(),
        ];
      };
      const [plain, all, ruled] = await Promise.all([review(cwd), review(cwd, '--all-apps'), review(rules)]);
      expect(all).toEqual(plain);
      expect(ruled).toEqual(plain);
    }),
    { numRuns, endOnFailure: true },
  );
}, 600_000);
