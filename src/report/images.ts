// Which container images change, and in which objects.
import { groupBy, unique } from '../model/collections.ts';
import type { Json } from '../model/json.ts';
import type { ReportAction } from './report.ts';
import { MASK } from '../objects/secrets/secret-values.ts';

export interface ImageChange {
  readonly before: string;
  readonly after: string;
  readonly actions: readonly ReportAction[];
}

/** A container's `image`, and the field of that name in custom kinds such as Prometheus. Not a label or a ConfigMap's key. */
const IMAGE_PATH = /^(?:spec|template)\.(?!.*\b(?:labels|annotations|matchLabels|selector)\b)(?:.*\.)?image$/;

const isImage = (value: Json | undefined): value is string =>
  typeof value === 'string' && !value.startsWith(MASK);

/** Every image that is replaced by another. Drift is not the branch's doing, so it is left out. */
export function imageChangesIn(actions: readonly ReportAction[]): ImageChange[] {
  const all = actions
    .filter(({ type, cause }) => (type === 'Update' || type === 'Create') && cause !== 'drift')
    .flatMap((action) =>
      (action.changes ?? []).flatMap(({ path, before, after }) =>
        IMAGE_PATH.test(path) && isImage(before) && isImage(after) ? [{ before, after, action }] : [],
      ),
    );
  return [...groupBy(all, ({ before, after }) => `${before} ${after}`).values()].map((same) => ({
    before: same[0].before,
    after: same[0].after,
    actions: unique(same.map(({ action }) => action)),
  }));
}

const repositoryOf = (image: string): string => image.replace(/@.*/s, '').replace(/:[^:/]*$/, '');
const withShortDigest = (image: string): string => image.replace(/(@\w+:[\da-f]{12})[\da-f]+$/, '$1…');

/** `ghcr.io/shop/web:1.0 → 1.1`. The repository is repeated only if it changes. */
export function imageStep({ before, after }: Pick<ImageChange, 'before' | 'after'>): string {
  const repository = repositoryOf(before);
  const fresh =
    repository === repositoryOf(after) ? after.slice(repository.length).replace(/^:/, '') || after : after;
  return `${withShortDigest(before)} → ${withShortDigest(fresh)}`;
}
