// Reads a release from Helm's storage: a Secret, or with HELM_DRIVER a ConfigMap, for each revision.

import { gunzipSync } from 'node:zlib';
import { type Address, addressOf } from '../../cluster/paths.ts';
import { Reader } from '../../cluster/reader.ts';
import { required } from '../../cluster/required.ts';
import { UserError } from '../../model/errors.ts';
import { describeId, idOf, qualifiedName } from '../../model/identity.ts';
import { parseJson } from '../../model/json-text.ts';
import { isRecord, type Json, type JsonObject, numberAt, recordAt, textAt } from '../../model/json.ts';
import { CONFIG_MAP, SECRET } from '../../model/kinds.ts';
import { type KubeObject, labelOf } from '../../model/object.ts';
import type { InventorySource } from '../../plan/rules.ts';
import { isSecret } from '../../secrets/secret-values.ts';

export interface Release {
  readonly revision: number;
  /** As rendered, without hooks and `crds/`. It holds Secrets' values. */
  readonly manifest: string;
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

/** The revision that an upgrade starts from; undefined if Helm would install. */
export function baselineAmong(revisions: readonly KubeObject[], title: string): KubeObject | undefined {
  const newestFirst = revisions.toSorted(
    (a, b) => Number(labelOf(b, 'version')) - Number(labelOf(a, 'version')),
  );
  const status = labelOf(newestFirst[0], 'status') ?? 'uninstalled';
  if (status === 'uninstalled') return undefined;
  const baseline =
    newestFirst.find((each) => labelOf(each, 'status') === 'deployed') ??
    (['failed', 'superseded'].includes(status) ? newestFirst[0] : undefined);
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

export async function readRelease(reference: Address, reader: Reader): Promise<Release | undefined> {
  const title = `the Helm release ${qualifiedName(reference)}`;
  const { resource, namespace, labelSelector } = storageOf(reference);
  const { items } = required(
    await reader.list(resource, namespace, { labelSelector, metadataOnly: true }),
    `read ${title}`,
  );
  const baseline = baselineAmong(items, title);
  if (!baseline) return undefined;
  const release = decode(required(await reader.get(resource, addressOf(baseline)), `read ${title}`));
  if (!isRecord(release))
    throw new UserError(
      `${describeId(idOf(baseline))} does not hold ${title} in Helm's format. Check it with helm history.`,
    );
  return {
    revision: numberAt(release, 'version') ?? 0,
    manifest: textAt(release, 'manifest') ?? '',
    values: recordAt(release, 'config'),
    isServerSide: release.apply_method === 'ssa',
  };
}
