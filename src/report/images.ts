// Which container images a plan brings, and in which objects.
import { isWrite, KNOWN_AFTER_APPLY } from '../model/action.ts';
import { groupBy, unique } from '../model/collections.ts';
import { isKind } from '../model/identity.ts';
import { at, entriesOf, isList, isRecord, type Json } from '../model/json.ts';
import { CRD } from '../model/kinds.ts';
import { type Change, pathTo } from '../objects/diff/changes.ts';
import { MASK } from '../objects/secrets/secret-values.ts';
import type { ReportAction, ReportImage } from './document.ts';

export interface ImageChange extends Omit<ReportImage, 'objects'> {
  readonly actions: readonly ReportAction[];
}

/** A container's `image`, and the field of that name in custom kinds such as Prometheus. Not a label or a ConfigMap's key. */
const IMAGE_FIELD =
  /^(?:spec|template)\.(?!.*\b(?:labels|annotations|matchLabels|selector)\b)(?:.*\.)?image$/;

/** Operators take the images of their workloads as arguments or variables. */
const ARGUMENT = /^(?:spec|template)\..*\.(?:(?:args|command)\[\d+\]|env\[.*\]\.value)$/;
const IMAGE_ARGUMENT =
  /^(?:--?[\w.-]+=)?((?:[\w-]+\.)+[\w-]+(?::\d+)?(?:\/[\w.-]+)+(?::\w[\w.-]*(?:@\w+:[\da-f]+)?|@\w+:[\da-f]+))$/;

function imageAt(path: string, value: Json | undefined): string | undefined {
  if (typeof value !== 'string' || !value || value.startsWith(MASK) || value === KNOWN_AFTER_APPLY)
    return undefined;
  if (IMAGE_FIELD.test(path)) return value;
  return value.length < 600 && ARGUMENT.test(path) ? IMAGE_ARGUMENT.exec(value)?.[1] : undefined;
}

function imagesIn(path: string, value: Json | undefined): string[] {
  if (isList(value)) return value.flatMap((item, index) => imagesIn(`${path}[${index}]`, item));
  if (isRecord(value)) return entriesOf(value).flatMap(([key, item]) => imagesIn(pathTo(path, key), item));
  return [imageAt(path, value) ?? []].flat();
}

function imageChangesOf({ changes, updated }: ReportAction): Omit<ImageChange, 'actions'>[] {
  const fields = changes ?? ['spec', 'template'].map((path): Change => ({ path, after: at(updated, path) }));
  return fields
    .filter(({ reordered }) => !reordered)
    .flatMap(({ path, before, after }) =>
      imagesIn(path, after).map((image) => ({ before: imageAt(path, before) ?? null, after: image })),
    )
    .filter(({ before, after }) => before !== after);
}

/** Drift is not the branch's doing, so it is left out. */
export function imageChangesIn(actions: readonly ReportAction[]): ImageChange[] {
  const all = actions
    .filter((action) => isWrite(action) && action.cause !== 'drift' && !isKind(action, CRD))
    .flatMap((action) => imageChangesOf(action).map((change) => ({ ...change, action })));
  return [...groupBy(all, ({ before, after }) => `${before} ${after}`).values()].map((same) => ({
    before: same[0].before,
    after: same[0].after,
    actions: unique(same.map(({ action }) => action)),
  }));
}

/** What the formats list under "Images". A new object is shown whole, with its images. */
export const replacedImagesIn = (actions: readonly ReportAction[]): ImageChange[] =>
  imageChangesIn(actions.filter(({ changes }) => changes)).filter(({ before }) => before !== null);

export const reportImagesOf = (actions: readonly ReportAction[]): ReportImage[] =>
  imageChangesIn(actions).map(({ before, after, actions: users }) => ({
    before,
    after,
    objects: users.map(({ group, kind, namespace, name, app }) => ({ group, kind, namespace, name, app })),
  }));

const repositoryOf = (image: string): string => image.replace(/@.*/s, '').replace(/:[^:/]*$/, '');
const withShortDigest = (image: string): string => image.replace(/(@\w+:[\da-f]{12})[\da-f]+$/, '$1…');

/** `ghcr.io/shop/web:1.0 → 1.1`. The repository is repeated only if it changes. */
export function imageStep({ before, after }: Pick<ImageChange, 'before' | 'after'>): string {
  if (before === null) return withShortDigest(after);
  const repository = repositoryOf(before);
  const fresh =
    repository === repositoryOf(after) ? after.slice(repository.length).replace(/^:/, '') || after : after;
  return `${withShortDigest(before)} → ${withShortDigest(fresh)}`;
}
