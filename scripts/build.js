// Bundles the CLI into dist/. Whatever is imported dynamically becomes a chunk that `plan` does not load.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { bundleOptions, root } from './bundle.js';

rmSync(join(root, 'dist'), { recursive: true, force: true });
await build({
  ...bundleOptions,
  entryPoints: { main: 'src/cli/main.ts', action: 'src/cli/action/main.ts' },
  outdir: 'dist',
  minify: true,
});
