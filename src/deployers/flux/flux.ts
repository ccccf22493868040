// The inventory in the status of a Flux Kustomization, and the rules of kustomize-controller.

import type { Cluster } from '../../cluster/cluster.ts';
import { required, Unreachable } from '../../cluster/failure.ts';
import type { Deployer, Opened } from '../../inventory/inventory.ts';
import { decodeKey } from '../../inventory/keys.ts';
import type { Located, Reference } from '../../inventory/reference.ts';
import { UserError } from '../../model/errors.ts';
import { qualifiedName, type Resource } from '../../model/identity.ts';
import { canonicalJson, stringifyJson } from '../../model/json-text.ts';
import { at, type JsonObject, listAt, recordAt, textAt } from '../../model/json.ts';
import { FLUX_KUSTOMIZATION } from '../../model/kinds.ts';
import {
  annotationOf,
  type KubeObject,
  labelOf,
  type Manifest,
  withMarks,
  withoutMarks,
} from '../../model/object.ts';
import type { ManagedEntry } from '../../ssa/managed-fields.ts';
import { buildAsFlux, doubtAboutPrune, FLUX_PLACEHOLDER } from './build.ts';

const PREFIX = `${FLUX_KUSTOMIZATION.group}/`;
const MANAGER = 'kustomize-controller';

/** The first of these marks that one of the objects has, as a label or an annotation and in any case. */
const markAmong = (
  objects: readonly (KubeObject | undefined)[],
  ...marks: readonly string[]
): string | undefined =>
  marks
    .map((mark) => PREFIX + mark)
    .find((mark) => {
      const [key = '', value = ''] = mark.split(': ');
      return objects.some((object) =>
        [labelOf(object, key), annotationOf(object, key)].some(
          (text) => text?.toLowerCase() === value.toLowerCase(),
        ),
      );
    });

const HANDS_OFF = ['reconcile: disabled', 'ssa: Ignore'];

const isAbsorbed = ({ manager = '', operation, subresource }: ManagedEntry): boolean =>
  !subresource &&
  (manager.startsWith('kubectl') ||
    (operation === 'Update' && ['before-first-apply', MANAGER].some((name) => manager.startsWith(name))));

function deployerOf(spec: JsonObject, manifests: readonly Manifest[]): Deployer {
  const merges = (object: KubeObject): boolean => markAmong([object], 'ssa: Merge') !== undefined;
  return {
    name: 'Flux',
    manager: MANAGER,
    force: true,
    takesOver: true,
    neverPrunes: spec.prune === true ? undefined : "the Kustomization's spec.prune is off",
    skips: (manifest, live) =>
      markAmong([manifest, live], ...HANDS_OFF) ?? (live && markAmong([manifest], 'ssa: IfNotPresent')),
    replaces: (manifest, live) =>
      spec.force === true || markAmong([manifest, live], 'force: enabled') !== undefined,
    absorbs: (entries, result) => (merges(result) ? [] : entries.filter(isAbsorbed)),
    tidy: (result) =>
      merges(result)
        ? result
        : withoutMarks(
            withoutMarks(result, 'annotations', [`${PREFIX}checksum`, 'fluxcd.io/sync-checksum']),
            'labels',
            ['fluxcd.io/sync-gc-mark'],
          ),
    placeholder: FLUX_PLACEHOLDER,
    doubtAboutPrune: (live) => doubtAboutPrune(spec, manifests, live),
  };
}

async function readKustomization(
  reference: Reference,
  { reader, mapper }: Cluster,
): Promise<{ resource: Resource; live: KubeObject }> {
  const title = `the Flux Kustomization ${qualifiedName(reference)}`;
  const mapping = await mapper.find(FLUX_KUSTOMIZATION);
  if (mapping.state === 'unavailable') throw new Unreachable(`cannot read ${title}: ${mapping.why}.`);
  if (mapping.state === 'unknown')
    throw new UserError(`cannot read ${title}: Flux is not installed in this cluster. Check --context.`);
  const live = required(await reader.get(mapping.resource, reference), `read ${title}`);
  if (!live) throw new UserError(`${title} does not exist. Write it as flux:NAMESPACE/NAME.`);
  if (at(live, 'spec', 'kubeConfig'))
    throw new UserError(
      `${title} deploys to another cluster (spec.kubeConfig), which kubeplan cannot follow. Plan there without an inventory.`,
    );
  return { resource: mapping.resource, live };
}

export async function openFlux(
  reference: Reference,
  cluster: Cluster,
  { manifests }: Located,
): Promise<Opened> {
  const { type, namespace, name } = reference;
  const { resource, live } = await readKustomization(reference, cluster);
  const spec = recordAt(live, 'spec');
  const members = listAt(live, 'status', 'inventory', 'entries').map((entry) => {
    const id = decodeKey(textAt(entry, 'id') ?? '');
    if (id) return id;
    throw new UserError(
      `the inventory of the Kustomization ${qualifiedName(reference)} has an entry that names no object: ${stringifyJson(entry)}.`,
    );
  });
  const built = buildAsFlux(spec, manifests);
  const suspended = {
    code: 'suspended',
    message: 'The Kustomization is suspended, so this happens only when it is resumed.',
  };
  return {
    info: { type, namespace, name, id: qualifiedName(reference) },
    revision: canonicalJson(spec),
    members,
    sources: [{ resource, namespace, name }],
    notices: [...(spec.suspend === true ? [suspended] : []), ...built.notices],
    manifests: built.manifests,
    mark: (object) =>
      withMarks(object, 'labels', { [`${PREFIX}name`]: name, [`${PREFIX}namespace`]: namespace }),
    ownerOf(object) {
      const owner = {
        name: labelOf(object, `${PREFIX}name`) ?? '',
        namespace: labelOf(object, `${PREFIX}namespace`) ?? '',
      };
      if (!owner.name) return { is: 'nobody' };
      return qualifiedName(owner) === qualifiedName(reference)
        ? { is: 'us' }
        : { is: 'other', name: `the Kustomization ${qualifiedName(owner)}` };
    },
    keptBy: (object) => markAmong([object], 'prune: disabled', ...HANDS_OFF),
    deployer: deployerOf(spec, built.manifests),
  };
}
