import fc from 'fast-check';
import { expect, it } from 'vitest';
import { NO_PROGRESS } from '../../../src/environments/environment.ts';
import { renderRun } from '../../../src/run/render-run.ts';
import { needsPrograms } from '../../support/apps.ts';
import { branchedFluxRepository } from '../../support/generated-flux.ts';
import { branchedRepository } from '../../support/generated-repository.ts';
import { repositoryWith, runIn } from '../../support/run.ts';

const deployedBy = (node) =>
  node && [node.cluster, node.rendered.code ?? node.manifests.map(({ object }) => object)];

needsPrograms('helm', 'kustomize');

// The branch's apps start from the base's, so they are held to those of each revision rendered by itself.
it.each([
  ['Argo CD', branchedRepository, 'apps.yaml', 30],
  ['Flux', branchedFluxRepository, 'cluster', 10],
])(
  'leaves no app of %s untouched that renders otherwise than at the base',
  async (_, repositories, input, runs) => {
    const render = async (root, settings) =>
      renderRun(await runIn(root, { input, ...settings }), NO_PROGRESS);
    await fc.assert(
      fc.asyncProperty(repositories, async ({ files, changes }) => {
        const root = await repositoryWith(files, changes);
        const { inScope, branch } = await render(root);
        const after = (await render(root, { base: '' })).branch.nodes;
        const before = (await render(await repositoryWith(files), { base: '' })).branch.nodes;
        expect([...branch.nodes.keys()]).toEqual([...after.keys()]);
        for (const name of new Set([...before.keys(), ...after.keys()]))
          expect(deployedBy((inScope.has(name) ? branch.nodes : before).get(name))).toEqual(
            deployedBy(after.get(name)),
          );
      }),
      { numRuns: Number(process.env.RUNS ?? runs) },
    );
  },
  600_000,
);
