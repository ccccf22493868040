import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build as bundle } from 'esbuild';

export const root = fileURLToPath(new URL('..', import.meta.url));

/**
 * KubeConfig imports the whole generated API, a fetch library and two proxy agents, for methods that kubeplan
 * never calls. Loading them would triple the start-up time. The auth providers' libraries are needed by few
 * users, so they are evaluated on first use.
 */
const slimKubeConfig = {
  name: 'slim-kube-config',
  setup(build) {
    const unused = /^(\.\/gen\/index\.js|node-fetch|socks-proxy-agent|hpagent)$/;
    const onDemand = { 'openid-client': ['discovery', 'refreshTokenGrant'], 'jsonpath-plus': ['JSONPath'] };
    build.onResolve({ filter: /./, namespace: 'file' }, ({ path, importer }) => {
      if (!/client-node[\\/]dist[\\/]/.test(importer)) return undefined;
      if (unused.test(path)) return { path, namespace: 'unused' };
      return path in onDemand ? { path, namespace: 'on-demand' } : undefined;
    });
    build.onLoad({ filter: /./, namespace: 'unused' }, () => ({ contents: 'module.exports = {};' }));
    build.onLoad({ filter: /./, namespace: 'on-demand' }, ({ path }) => ({
      resolveDir: root,
      contents: onDemand[path]
        .map((name) => `export const ${name} = (...args) => require('${path}').${name}(...args);`)
        .join('\n'),
    }));
  },
};

/** The HTML report's script and style, as two strings. The source imports them from `kubeplan:page`. */
export async function pageModule() {
  const textOf = async (file) => {
    const options = { absWorkingDir: root, bundle: true, minify: true, write: false, legalComments: 'none' };
    const { outputFiles } = await bundle({ ...options, entryPoints: [`src/report/page/${file}`] });
    return JSON.stringify(outputFiles[0].text);
  };
  return `export const script = ${await textOf('main.ts')}, style = ${await textOf('style.css')};`;
}

const page = {
  name: 'page',
  setup(build) {
    build.onResolve({ filter: /^kubeplan:page$/ }, ({ path }) => ({ path, namespace: 'page' }));
    build.onLoad({ filter: /./, namespace: 'page' }, async () => ({ contents: await pageModule() }));
  },
};

/** package.json counts, since it pins the libraries. */
const sourceDigest = () =>
  readdirSync(join(root, 'src'), { recursive: true })
    .filter((file) => file.endsWith('.ts'))
    .sort()
    .map((file) => join('src', file))
    .concat('package.json')
    .reduce((hash, file) => hash.update(readFileSync(join(root, file))), createHash('sha256'))
    .digest('hex');

export const bundleOptions = {
  absWorkingDir: root,
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  logLevel: 'warning',
  define: {
    // write-file-atomic seeds its temporary names with its own file's name, which a bundle does not have.
    __filename: '"kubeplan"',
    SOURCE_DIGEST: JSON.stringify(sourceDigest()),
  },
  plugins: [slimKubeConfig, page],
};

export const asModule = {
  format: 'esm',
  banner: {
    js: "import{createRequire as __requireFrom}from'node:module';const require=__requireFrom(import.meta.url);",
  },
};
