import { randomInt, randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { resolveAccess } from '../../cluster/access.ts';
import { findTemplate } from '../../deployers/native/template.ts';
import { unique } from '../../model/collections.ts';
import { fileError, UserError } from '../../model/errors.ts';
import { DNS_LABEL, DNS_NAME } from '../../model/identity.ts';
import { describeSource, ID_LABEL, type Manifest } from '../../model/object.ts';
import { gatherFiles } from '../../renderers/files/gather.ts';
import { objectsAmong } from '../../renderers/files/load.ts';
import { toYaml } from '../../report/formats/yaml.ts';
import { openRepository } from '../../run/sources.ts';
import { EXIT } from '../exit-codes.ts';
import type { FlagsOf } from '../flags.ts';
import { note } from '../terminal.ts';

export type Flags = FlagsOf<'init'>;

const HEADER = `# The inventory of this package. kubeplan records in it what was applied, and prunes what has left.
# Keep this file in version control. Changing its namespace or id loses track of the objects.
`;

/** What can be read of the package. A kustomize directory, say, is no reason to refuse it a template. */
async function readableManifests(directory: string): Promise<Manifest[]> {
  const { workTree } = await openRepository({ near: directory, isConfined: false });
  const { files } = await gatherFiles({ files: [directory], recursive: true }, workTree);
  return [...files].flatMap(([name, content]) => objectsAmong(content, name));
}

/** The namespace that the manifests share, or else the kubeconfig's. `init` works without a kubeconfig too. */
function chooseNamespace(manifests: readonly Manifest[], flags: Flags): string {
  const [only, ...others] = unique(manifests.map(({ object }) => object.metadata.namespace).filter(Boolean));
  if (only && others.length === 0) return only;
  try {
    return resolveAccess(flags, process.env).namespace;
  } catch (error) {
    if (error instanceof UserError && !flags.kubeconfig && !flags.context) return 'default';
    throw error;
  }
}

export async function run(directory: string, flags: Flags): Promise<number> {
  const manifests = await readableManifests(directory);
  const existing = findTemplate(manifests).template;
  if (existing)
    throw new UserError(
      `${describeSource(existing.source)} is an inventory template already. A new one would lose track of its objects.`,
    );
  const namespace = flags.namespace ?? chooseNamespace(manifests, flags);
  const name = flags.name ?? `inventory-${randomInt(1e7, 1e8)}`;
  const id = flags.inventoryId ?? randomUUID();
  if (!DNS_LABEL.test(namespace) || !DNS_NAME.test(name))
    throw new UserError(
      `"${namespace}/${name}" is not a valid namespace and name. Use lower-case letters, digits and "-".`,
    );
  if (!/^[a-z\d][\w.-]{1,61}[a-z\d]$/i.test(id))
    throw new UserError(
      'an inventory id has 3 to 63 letters, digits, "-", "_" or ".", with a letter or digit at each end.',
    );
  const file = join(directory, 'inventory-template.yaml');
  try {
    writeFileSync(
      file,
      HEADER +
        toYaml(
          { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace, labels: { [ID_LABEL]: id } } },
          false,
        ),
      { flag: 'wx' },
    );
  } catch (error) {
    throw fileError('write', file, error);
  }
  note(`Wrote ${file} for the inventory ${namespace}/${name}.`);
  return EXIT.fine;
}
