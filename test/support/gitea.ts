// A real Gitea on loopback, with its data in a temporary directory.
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, inject, onTestFinished } from 'vitest';
import { mustRun, start, tempDir } from './process.ts';

async function freePort() {
  const server = createServer();
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** Resolves with its address, a token for each user, and a way to call its API as one of them. */
export async function startGitea(...users) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const directory = tempDir({
    'custom/conf/app.ini': `I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = ${url}/
OFFLINE_MODE = true
DISABLE_SSH = true
[cron.update_checker]
ENABLED = false
`,
  });
  const gitea = join(inject('gitea'), 'gitea');
  const options = { cwd: directory, env: { GITEA_WORK_DIR: directory, HOME: directory } };
  await mustRun(gitea, ['migrate'], options);
  const tokens = {};
  for (const user of users) {
    const account = ['--username', user, '--email', `${user}@example.invalid`, '--random-password'];
    const created = await mustRun(
      gitea,
      ['admin', 'user', 'create', ...account, '--must-change-password=false', '--access-token'],
      options,
    );
    tokens[user] = /\b[\da-f]{40}\b/.exec(created)[0];
  }
  const server = start(gitea, ['web'], options);
  onTestFinished(async () => {
    server.child.kill('SIGKILL');
    await server.done;
  });
  await expect
    .poll(
      () =>
        fetch(`${url}/api/healthz`).then(
          ({ ok }) => ok,
          () => false,
        ),
      { timeout: 60_000 },
    )
    .toBe(true);

  async function call(user, method, path, body = undefined) {
    const headers = { authorization: `token ${tokens[user]}`, 'content-type': 'application/json' };
    const response = await fetch(`${url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${text}`);
    return response.headers.get('content-type')?.includes('json') ? JSON.parse(text) : text;
  }
  return { url, tokens, call };
}
