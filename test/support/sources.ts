// For tests that fetch sources in this process.
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { vi } from 'vitest';
import { onTestFinished } from './current-test.ts';
import { serve } from './http.ts';
import { mustRun, start, tempDir, writeFiles } from './process.ts';

/** An empty HOME and cache. The result is HOME. */
export function isolateHome(files = {}) {
  const home = tempDir(files);
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const name of ['XDG_CACHE_HOME', 'XDG_CONFIG_HOME', 'HELM_CONFIG_HOME', 'DOCKER_CONFIG'])
    vi.stubEnv(name, undefined);
  vi.stubEnv('HOME', home);
  return home;
}

/** The one file of this name in the cache of sources. */
export function cachedFile(home, name) {
  const cache = join(home, '.cache/kubeplan/sources');
  return join(
    cache,
    readdirSync(cache, { recursive: true }).find((path) => basename(path) === name),
  );
}

/**
 * The sources as a new run sees them, with nothing remembered but the cache. With `named`, it is a stranger's branch and
 * those are the URLs of the command line.
 */
export async function newRun({ named = undefined, offline = false } = {}) {
  vi.resetModules();
  const modules = await Promise.all([
    import('../../src/sources/permissions.ts'),
    import('../../src/sources/chart-repositories.ts'),
    import('../../src/sources/checkouts.ts'),
    import('../../src/sources/registry.ts'),
    import('../../src/sources/remote-bases.ts'),
    import('../../src/sources/remote-schemas.ts'),
  ]);
  const sources = Object.assign({}, ...modules);
  const access = {
    offline,
    mappings: [],
    own: { remotes: async () => [] },
    ...(named ? sources.permissionsOfBranch(undefined, named) : sources.TRUSTED),
  };
  return {
    chart: (reference) => sources.pullChart(reference, access),
    checkout: (url, revision = { name: '' }, options = {}) =>
      sources.checkoutOf(url, revision, access, options),
    artifact: (reference) => sources.artifactInRegistry(reference, access),
    tag: (reference) => sources.tagInRegistry(reference, access),
    file: async (url) => {
      const { tree, path } = await sources.fetchFile(url, access);
      return tree.read(path).toString();
    },
    schemas: (files) => sources.withRemoteSchemas(files, access),
  };
}

export const gitIn = (cwd, ...args) =>
  mustRun('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], { cwd }).then(
    (text) => text.trim(),
  );

/** git's own HTTP backend. `intercept` may answer a request first, and then returns true. */
export async function startGitServer(intercept = () => false) {
  const root = tempDir();
  const server = await serve(async (request, response, count) => {
    if (intercept(request, response, count)) return;
    const [PATH_INFO, QUERY_STRING = ''] = request.url.split('?');
    const env = {
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: '1',
      GIT_PROTOCOL: request.headers['git-protocol'],
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers['content-type'],
      PATH_INFO,
      QUERY_STRING,
    };
    const { child, done } = start('git', ['http-backend'], {
      env,
      input: Buffer.concat(await request.toArray()),
    });
    let output = '';
    child.stdout.setEncoding('latin1').on('data', (text) => (output += text));
    await done;
    const end = output.indexOf('\r\n\r\n');
    const { Status = '200', ...headers } = Object.fromEntries(
      output
        .slice(0, end)
        .split('\r\n')
        .map((line) => line.split(': ')),
    );
    response.writeHead(parseInt(Status), headers).end(Buffer.from(output.slice(end + 4), 'latin1'));
  });
  return {
    ...server,
    /** `submodules` has a URL and a commit for each path. The result is the commit. */
    async publish(name, files, submodules = {}) {
      const directory = join(root, name);
      mkdirSync(directory, { recursive: true });
      writeFiles(directory, files);
      const entries = Object.entries(submodules);
      if (entries.length > 0)
        writeFileSync(
          join(directory, '.gitmodules'),
          entries.map(([path, [url]]) => `[submodule "${path}"]\npath = ${path}\nurl = ${url}\n`).join(''),
        );
      await gitIn(directory, 'init', '--quiet');
      await gitIn(directory, 'add', '.');
      for (const [path, [, commit]] of entries)
        await gitIn(directory, 'update-index', '--add', '--cacheinfo', `160000,${commit},${path}`);
      await gitIn(directory, 'commit', '--quiet', '--message=change');
      return gitIn(directory, 'rev-parse', 'HEAD');
    },
  };
}
