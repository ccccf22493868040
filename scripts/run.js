// Runs a TypeScript script of this repository, which Node 20 cannot do by itself: node scripts/run.js FILE [ARGS]
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { asModule, bundleOptions, root } from './bundle.js';

const [script] = process.argv.splice(2, 1);
const outdir = join(root, 'node_modules', '.cache', 'kubeplan', basename(script, '.ts'));
await build({
  ...bundleOptions,
  ...asModule,
  entryPoints: { main: script },
  outdir,
  outExtension: { '.js': '.mjs' },
});
process.chdir(root);
await import(pathToFileURL(join(outdir, 'main.mjs')).href);
