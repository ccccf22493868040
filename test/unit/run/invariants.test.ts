import fc from 'fast-check';
import { expect, it } from 'vitest';
import { NO_PROGRESS } from '../../../src/environments/environment.ts';
import { renderRun } from '../../../src/run/render-run.ts';
import { branchedRepository } from '../../support/generated-repository.ts';
import { repositoryWith, runIn } from '../../support/run.ts';

const deployedBy = (node) =>
  node && [node.cluster, node.rendered.message ?? node.manifests.map(({ object }) => object)];

it('leaves no app untouched that renders otherwise than at the base', async () => {
  await fc.assert(
    fc.asyncProperty(branchedRepository, async ({ files, changes }) => {
      const root = await repositoryWith(files, changes);
      const { inScope } = await renderRun(await runIn(root), NO_PROGRESS);
      const { branch, comparison } = await renderRun(await runIn(root, { allApps: true }), NO_PROGRESS);
      for (const name of new Set([...branch.nodes.keys(), ...comparison.base.nodes.keys()]))
        if (!inScope.has(name))
          expect(deployedBy(branch.nodes.get(name))).toEqual(deployedBy(comparison.base.nodes.get(name)));
    }),
    { numRuns: 30 },
  );
}, 120_000);
