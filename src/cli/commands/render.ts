// Prints the apps' manifests, with no API server.
import { Unrendered, UserError } from '../../model/errors.ts';
import { idOf } from '../../model/identity.ts';
import type { Manifest } from '../../model/object.ts';
import { printable, withoutLogCommands } from '../../report/formats/text.ts';
import { formatYaml } from '../../report/formats/yaml.ts';
import { type MaskOptions, maskPair } from '../../report/masking.ts';
import { renderedOf } from '../../run/app-node.ts';
import { renderRun } from '../../run/render-run.ts';
import { EXIT } from '../exit-codes.ts';
import { type RunFlags, runWithoutCluster } from '../run.ts';
import { note, print, withProgress } from '../terminal.ts';

export type Flags = RunFlags;

function documentOf({ object, hiddenFields = [] }: Manifest, app: string, options: MaskOptions): string {
  const hiddenValues = hiddenFields.map((place) => ({ before: place, after: place }));
  const { updated = object } = maskPair({ ...idOf(object), hiddenValues }, { updated: object }, options);
  return `---\n# ${withoutLogCommands(printable(`App: ${app}`))}\n${formatYaml(updated)}`;
}

export async function run(given: Flags): Promise<number> {
  const { run, flags, config } = await runWithoutCluster(given);
  const { selected } = await renderRun(run, withProgress);
  const options = { showSecrets: flags.showSecrets === true, mask: config.mask };
  const faults = selected.flatMap(({ app, rendered }) =>
    rendered instanceof UserError ? [{ app, fault: rendered }] : [],
  );
  for (const node of selected) {
    const { manifests = [], hooks = [] } = renderedOf(node) ?? {};
    await print(
      [...manifests, ...hooks].map((manifest) => documentOf(manifest, node.app.name, options)).join(''),
    );
  }
  for (const { app, fault } of faults) note(`${app.name} is not rendered: ${fault.message}`);
  if (faults.some(({ fault }) => !(fault instanceof Unrendered))) return EXIT.failed;
  return faults.length > 0 && !flags.allowIncomplete ? EXIT.incomplete : EXIT.fine;
}
