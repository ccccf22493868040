// The rules for a chart that takes files from another of its Application's sources, as `$ref/path`.
// Follows `runManifestGenAsync` in reposerver/repository/repository.go of Argo CD 3.4.3.
import { unique } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { listAt, recordAt, textAt, textsAt } from '../../model/json.ts';
import { describeSource, type Manifest } from '../../model/object.ts';
import { shorten } from '../../model/words.ts';
import { normalizedUrl } from './project.ts';
import type { OpenSource } from './sources.ts';

const urlOf = ({ spec }: OpenSource): string => normalizedUrl(textAt(spec, 'repoURL') ?? '');
const revisionOf = ({ spec }: OpenSource): string => String(spec.targetRevision ?? '');

/** A work tree with changes is no commit yet, and so differs from every other. One that is out of reach differs from none. */
async function isOtherCommit({ checkout: a }: OpenSource, { checkout: b }: OpenSource): Promise<boolean> {
  if (!a || !b || a.files === b.files) return false;
  const [first, second] = await Promise.all([a.commit(), b.commit()]);
  return first === undefined || first !== second;
}

/** With `hasLocal`, a directory of the command line stands for one of the sources, at whichever revision. */
export async function refuseBadReferences(
  source: OpenSource,
  all: readonly OpenSource[],
  declaration: Manifest,
  hasLocal: boolean,
): Promise<void> {
  if (listAt(declaration.object, 'spec', 'sources').length === 0) return;
  const fault = (why: string): UserError => new UserError(`${describeSource(declaration.source)}: ${why}`);
  const helm = recordAt(source.spec, 'helm');
  const entries = [
    ...textsAt(helm, 'valueFiles'),
    ...listAt(helm, 'fileParameters').map((each) => textAt(each, 'path') ?? ''),
  ];
  const used: OpenSource[] = [];
  for (const ref of unique(entries.flatMap((entry) => /^\$([^/]*)/.exec(entry)?.[1] ?? []))) {
    const other = all.find(({ spec }) => spec.ref === ref);
    if (!other)
      throw fault(`a values file is from "$${shorten(ref, 80)}", and no source has that ref. Add it.`);
    if (other.spec.chart)
      throw fault(
        `the source with the ref "${shorten(ref, 80)}" has a chart, which Argo CD refuses. Remove one of the two.`,
      );
    const rival =
      used.find((each) => urlOf(each) === urlOf(other) && revisionOf(each) !== revisionOf(other)) ??
      (!hasLocal && urlOf(source) === urlOf(other) && (await isOtherCommit(source, other))
        ? source
        : undefined);
    if (rival)
      throw fault(
        `a chart needs one repository at both "${revisionOf(rival) || 'HEAD'}" and "${revisionOf(other) || 'HEAD'}", which Argo CD refuses to render. Give the sources one targetRevision.`,
      );
    used.push(other);
  }
}
