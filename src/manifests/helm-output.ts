// Reads what Helm has rendered: the output of `helm template`, or a release's stored manifest.

import type { Notice } from '../model/finding.ts';
import { describeId, idOf } from '../model/identity.ts';
import { annotationOf, type Manifest } from '../model/object.ts';
import { enumerate } from '../model/words.ts';
import { InputBudget } from './limits.ts';
import { parseManifests } from './load.ts';

const HOOK_ANNOTATION = 'helm.sh/hook';

/** Helm heads each document with `# Source: CHART/templates/FILE`. */
export function parseRendered(text: string, name: string, budget?: InputBudget): Manifest[] {
  const headings = text
    .split('\n')
    .flatMap((row, index) =>
      row.startsWith('# Source: ') ? [{ line: index + 1, path: row.replace(/^[^/]*\//, '').trim() }] : [],
    );
  return parseManifests(text, name, budget).map((manifest) => ({
    ...manifest,
    template: headings.findLast(({ line }) => line <= manifest.source.line)?.path,
  }));
}

export function withoutHooks(all: readonly Manifest[]): { manifests: Manifest[]; notices: Notice[] } {
  const isHook = ({ object }: Manifest): boolean => annotationOf(object, HOOK_ANNOTATION) !== undefined;
  const hooks = all.filter(isHook).map(({ object }) => describeId(idOf(object)));
  return {
    manifests: all.filter((manifest) => !isHook(manifest)),
    notices:
      hooks.length > 0
        ? [{ code: 'helm-hooks', message: `Helm's hooks are no part of the plan: ${enumerate(hooks)}.` }]
        : [],
  };
}
