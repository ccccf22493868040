// Reads a release from Helm's storage: a Secret, or with HELM_DRIVER a ConfigMap, for each revision.
// Follows pkg/storage and `prepareUpgrade` in pkg/action/upgrade.go of Helm 3.19 and 4.2.

import { gunzipSync } from 'node:zlib';

import { Mapper } from '../../cluster/mapper.ts';
import { type Address, addressOf } from '../../cluster/paths.ts';
import { Reader } from '../../cluster/reader.ts';
import { required } from '../../cluster/required.ts';
import { indexBy } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { describeId, idOf, qualifiedName, splitApiVersion } from '../../model/identity.ts';
import { parseJson } from '../../model/json-text.ts';
import {
  isRecord,
  type Json,
  type JsonObject,
  listAt,
  numberAt,
  recordAt,
  textAt,
} from '../../model/json.ts';
import { CONFIG_MAP, SECRET } from '../../model/kinds.ts';
import { type KubeObject, labelOf, type Manifest } from '../../model/object.ts';
import { isSecret } from '../../objects/secrets/secret-values.ts';
import type { InventorySource } from '../../plan/rules.ts';
import { parseRendered, withHelmPhases } from '../../renderers/helm/output.ts';
import type { App } from '../deployer.ts';

export interface Release {
  readonly revision: number;
  /** As rendered, without hooks and `crds/`. They hold Secrets' values. */
  readonly manifests: readonly Manifest[];
  readonly hooks: readonly Manifest[];
  readonly chart: { readonly name: string; readonly version: string };
  /** Whether the newest revision went well. */
  readonly isDeployed: boolean;
  /** The values that the user gave. */
  readonly values: JsonObject;
  readonly isServerSide: boolean;
}

const MOST_BYTES = 256 * 2 ** 20;

export const storageOf = ({ namespace, name }: Address): InventorySource => ({
  resource: /^configmaps?$/.test(process.env.HELM_DRIVER ?? '') ? CONFIG_MAP : SECRET,
  namespace,
  labelSelector: `owner=helm,name=${name}`,
  shapesInput: true,
});

const newestFirst = (revisions: readonly KubeObject[]): KubeObject[] =>
  revisions.toSorted((a, b) => Number(labelOf(b, 'version')) - Number(labelOf(a, 'version')));

/** The revision that an upgrade starts from; undefined if Helm would install. */
export function baselineAmong(revisions: readonly KubeObject[], title: string): KubeObject | undefined {
  const sorted = newestFirst(revisions);
  const status = labelOf(sorted[0], 'status') ?? 'uninstalled';
  if (status === 'uninstalled') return undefined;
  const baseline =
    sorted.find((each) => labelOf(each, 'status') === 'deployed') ??
    (['failed', 'superseded'].includes(status) ? sorted[0] : undefined);
  if (baseline && !status.startsWith('pending')) return baseline;
  throw new UserError(
    `${title} is ${status}, so Helm would refuse an upgrade. Wait for that to end, or roll it back.`,
  );
}

function decode(stored: KubeObject | undefined): Json | undefined {
  const text = textAt(stored, 'data', 'release') ?? '';
  const bytes = Buffer.from(isSecret(stored) ? Buffer.from(text, 'base64').toString() : text, 'base64');
  try {
    return parseJson(
      (bytes[0] === 0x1f ? gunzipSync(bytes, { maxOutputLength: MOST_BYTES }) : bytes).toString(),
    );
  } catch {
    return undefined;
  }
}

/** An upgrade starts from the last revision that was deployed. An uninstall removes the newest, even if that failed. */
export async function readRelease(
  reference: Address,
  reader: Reader,
  intent: App['intent'],
): Promise<Release | undefined> {
  const title = `the Helm release ${qualifiedName(reference)}`;
  const { resource, namespace, labelSelector } = storageOf(reference);
  const { items } = required(
    await reader.list(resource, namespace, { labelSelector, metadataOnly: true }),
    `read ${title}`,
  );
  const [newest] = newestFirst(items);
  const baseline =
    intent === 'apply'
      ? baselineAmong(items, title)
      : labelOf(newest, 'status') === 'uninstalled'
        ? undefined
        : newest;
  if (!newest || !baseline) return undefined;
  const open = async (revision: KubeObject): Promise<JsonObject> => {
    const record = decode(required(await reader.get(resource, addressOf(revision)), `read ${title}`));
    if (isRecord(record)) return record;
    throw new UserError(
      `${describeId(idOf(revision))} does not hold ${title} in Helm's format. Check it with helm history.`,
    );
  };
  const release = await open(baseline);
  const last = newest === baseline ? release : await open(newest);
  const [name = '', version = ''] = ['name', 'version'].map((key) =>
    textAt(release, 'chart', 'metadata', key),
  );
  return {
    revision: numberAt(last, 'version') ?? 0,
    manifests: parseRendered(textAt(release, 'manifest') ?? '', `the manifest of ${title}`),
    hooks: listAt(release, 'hooks').flatMap((hook) =>
      parseRendered(textAt(hook, 'manifest') ?? '', `a hook of ${title}`).map(withHelmPhases),
    ),
    chart: { name, version },
    isDeployed: labelOf(newest, 'status') === 'deployed',
    values: recordAt(release, 'config'),
    isServerSide: last.apply_method === 'ssa',
  };
}

/** Helm has to read the deployed manifest before it can compare it with anything. */
export async function refuseUnservedKinds(
  { manifests }: Release,
  address: Address,
  mapper: Mapper,
): Promise<void> {
  for (const { apiVersion, kind } of indexBy(
    manifests.map(({ object }) => object),
    (each) => `${each.apiVersion} ${each.kind}`,
  ).values()) {
    const { group, version } = splitApiVersion(apiVersion);
    if ((await mapper.find({ group, kind }, version)).state === 'unknown')
      throw new UserError(
        `the Helm release ${qualifiedName(address)} has a ${kind} of ${apiVersion}, which the cluster no longer serves, so Helm refuses to upgrade it. Rewrite the stored manifest, as the helm-mapkubeapis plugin does.`,
      );
  }
}
