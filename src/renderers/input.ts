// What can be rendered, and the one renderer for each kind. An input is plain data with its files' content in it. A
// renderer gets nothing else, so inputs with equal digests give equal manifests.
import type { Manifest } from '../model/object.ts';
import type { CacheUse } from './cache.ts';
import type { CommandInput } from './command.ts';
import { type FilesInput, renderFiles } from './files/load.ts';
import type { ChartInput } from './helm/chart.ts';
import type { JsonnetInput } from './jsonnet.ts';
import type { KustomizationInput } from './kustomize/build.ts';
import { type UnavailableInput, unrendered } from './unavailable.ts';

export type Input =
  FilesInput | KustomizationInput | ChartInput | JsonnetInput | CommandInput | UnavailableInput;

export async function render(input: Input, use: CacheUse): Promise<readonly Manifest[]> {
  switch (input.type) {
    case 'files':
      return renderFiles(input);
    case 'kustomization':
      return (await (await import('./kustomize/build.ts')).buildKustomization(input, use)).map(
        ({ manifest }) => manifest,
      );
    case 'chart':
      return (await import('./helm/helm.ts')).renderChart(input, use);
    case 'jsonnet':
      return (await import('./jsonnet.ts')).renderJsonnet(input);
    case 'command':
      return (await import('./command.ts')).renderCommand(input);
    case 'unavailable':
      throw unrendered(input);
  }
}

/** The manifests of all the inputs, in order. */
export const renderAll = async (inputs: readonly Input[], use: CacheUse): Promise<Manifest[]> =>
  (await Promise.all(inputs.map((input) => render(input, use)))).flat();
