// When Helm refuses a release it prints no manifest. A post-renderer sees the manifest before that, so one that keeps
// its input and passes on nothing gets it all the same.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { decodeText } from '../../model/encoding.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { annotationOf, type Manifest, withoutMarks } from '../../model/object.ts';
import { writeTree } from '../../sources/tree.ts';
import { scratchDirectory } from '../../system/cleanup.ts';
import type { ChartInput } from './chart.ts';
import { helmVersion, runHelm } from './helm.ts';
import { parseRendered, tracedTo } from './output.ts';

const TEMPLATE_NOTE = 'postrenderer.helm.sh/postrender-filename';
const KEEP_INPUT =
  "require('fs').writeFileSync(process.argv[1],require('fs').readFileSync(0));console.log('# none')";

/** Throws if Helm fails even so, which is then not for any of the new objects. */
export async function captureManifests(
  command: readonly string[],
  input: ChartInput,
  env: NodeJS.ProcessEnv,
): Promise<Manifest[]> {
  const scratch = scratchDirectory('kubeplan-capture-');
  try {
    const file = join(scratch.path, 'manifest');
    const args = ['-e', KEEP_INPUT, file];
    const plugin = {
      apiVersion: 'v1',
      type: 'postrenderer/v1',
      name: 'capture',
      version: '1.0.0',
      runtime: 'subprocess',
      runtimeConfig: { platformCommand: [{ command: process.execPath }] },
    };
    writeTree(
      scratch.path,
      new Map([
        ['capture/plugin.yaml', Buffer.from(stringifyJson(plugin))],
        ['manifest', Buffer.from('')],
      ]),
    );
    // Helm 4 takes only a plugin, and Helm 3 only a program.
    const renderer = (await helmVersion()).major >= 4 ? plugin.name : process.execPath;
    await runHelm(
      [...command, `--post-renderer=${renderer}`, ...args.map((arg) => `--post-renderer-args=${arg}`)],
      input,
      { ...env, HELM_PLUGINS: scratch.path },
    );
    return parseRendered(decodeText(readFileSync(file)), `the output of helm for ${input.chart.name}`).map(
      ({ object, ...rest }) =>
        tracedTo(input.chart, {
          ...rest,
          object: withoutMarks(object, 'annotations', [TEMPLATE_NOTE]),
          template: rest.template ?? annotationOf(object, TEMPLATE_NOTE)?.replace(/^[^/]*\//, ''),
        }),
    );
  } finally {
    scratch.remove();
  }
}
