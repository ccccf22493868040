// Bundles the CLI into dist/, with a V8 code cache and the licence notices. bin/kubeplan.js loads the first two.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { build } from 'esbuild';
import { asModule, bundleOptions, root } from './bundle.js';
import { noticesFor } from './notices.js';

/** Large libraries that a usual plan does not need. Each becomes a file of its own, read on first use. */
const APART = [
  'ajv',
  'ajv-formats/dist/formats.js',
  're2js',
  'tar',
  'socks',
  'openid-client',
  'jsonpath-plus',
  'jq-wasm/inline',
  'croner',
  'undici',
  'cli-progress',
];
const fileOf = (library) => `lib-${library.split('/')[0]}`;

const keepApart = {
  name: 'keep-apart',
  setup(bundler) {
    bundler.onResolve({ filter: /^[^.]/ }, ({ path }) =>
      APART.includes(path) ? { path: `./${fileOf(path)}.cjs`, external: true } : undefined,
    );
  },
};

const common = {
  ...bundleOptions,
  format: 'cjs',
  metafile: true,
  minify: true,
  outdir: 'dist',
  outExtension: { '.js': '.cjs' },
  supported: { 'dynamic-import': false },
};
rmSync(join(root, 'dist'), { recursive: true, force: true });
const builds = await Promise.all([
  build({ ...common, entryPoints: Object.fromEntries(APART.map((library) => [fileOf(library), library])) }),
  build({
    ...common,
    entryPoints: { main: 'src/cli/main.ts' },
    plugins: [...common.plugins, keepApart],
    banner: { js: '(function(require){"use strict";' },
    footer: { js: '})' },
  }),
  build({
    ...bundleOptions,
    ...asModule,
    entryPoints: { action: 'src/cli/action/main.ts' },
    outdir: 'dist',
    minify: true,
    metafile: true,
  }),
]);
writeFileSync(
  join(root, 'dist', 'THIRD-PARTY-NOTICES.txt'),
  noticesFor(builds.map(({ metafile }) => metafile)),
);

// ASCII is read three times as fast as UTF-8. esbuild leaves other characters only in regular expressions.
const filename = join(root, 'dist', 'main.cjs');
const escaped = (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
writeFileSync(filename, readFileSync(filename, 'utf8').replace(/[\x80-\uffff]/g, escaped));

// Compiled eagerly, so that the cache holds every function. V8 accepts it only under the flags it was saved with.
setFlagsFromString('--no-lazy');
const script = new Script(readFileSync(filename, 'utf8'), { filename });
setFlagsFromString('--lazy');
writeFileSync(`${filename}.cache`, script.createCachedData());
