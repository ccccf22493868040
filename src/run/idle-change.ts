// A branch can change files and no object, such as a note or a comment. That needs no sandbox.
import { posix } from 'node:path';

import { UserError } from '../model/errors.ts';
import { isEqual, type Json } from '../model/json.ts';
import type { Manifest } from '../model/object.ts';
import { documentsOf } from '../model/yaml/documents.ts';
import { isSameData } from '../renderers/digest.ts';
import type { BaseRevision, Revision } from '../sources/revision.ts';
import { type AppNode, jobOf, renderedOf } from './app-node.ts';
import { type Comparison, holdsObjects } from './touched.ts';

function dataIn({ files }: Revision, path: string): Json | undefined {
  return files.typeOf(path) === 'file'
    ? documentsOf(files.read(path), path).map(({ value }) => value)
    : undefined;
}

/** A guess from the files alone, by which the sandbox is started while the apps are still being rendered. */
export const seemsToChangeObjects = (workTree: Revision, base: BaseRevision): boolean =>
  base.changed.some((path) => {
    try {
      const isChartInput = /values.*\.ya?ml$/.test(path) || posix.extname(path) === '.tpl';
      return (
        (isChartInput || holdsObjects(path, [workTree, base])) &&
        !isEqual(dataIn(workTree, path), dataIn(base, path))
      );
    } catch (error) {
      // A template is no YAML, and any other fault is for an app to report.
      if (error instanceof UserError) return true;
      throw error;
    }
  });

/** What a plan of the app depends on, once it is rendered. Undefined if that is not all known. */
function outcomeOf(node: AppNode | undefined): unknown {
  const [rendered, job] = [renderedOf(node), jobOf(node)];
  if (!node || !rendered || !job) return undefined;
  const { app, manifests, hooks, ignored, leftOut, notices, children } = rendered;
  if ([...manifests, ...hooks].some(({ unverifiedReason }) => unverifiedReason)) return undefined;
  const objectsOf = (all: readonly Manifest[]): Json[] => all.map(({ object }) => object);
  return [
    [node.cluster, node.parent?.app.name, { ...app, declaration: app.declaration?.object }],
    [objectsOf(manifests), objectsOf(hooks), objectsOf(ignored), leftOut, notices, children],
    // Flux uninstalls a release whose chart has another name, even if the objects are the same.
    job.inputs.map((input) => input.type === 'chart' && input.chart.files.get('Chart.yaml')),
  ];
}

function deploysTheSame(name: string, { branch, base }: Comparison): boolean {
  const after = outcomeOf(branch.nodes.get(name));
  return after !== undefined && isSameData(after, outcomeOf(base.nodes.get(name)));
}

/**
 * Whether the touched apps need no plan. One whose templates or values were reworked to the same effect gets one:
 * its author wants to see the objects unchanged, and the sandbox has been started by now.
 */
export const isIdleChange = (
  touched: Iterable<string>,
  comparison: Comparison,
  workTree: Revision,
): boolean =>
  [...touched].every((name) => deploysTheSame(name, comparison)) &&
  !seemsToChangeObjects(workTree, comparison.revision);
