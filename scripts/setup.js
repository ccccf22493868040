// Makes a checkout ready to run: installs the locked dependencies if they are missing or stale, then builds.
import { spawnSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = new URL('..', import.meta.url);
const packagesOf = (file) => JSON.parse(readFileSync(new URL(file, root), 'utf8')).packages;

function isInstalled() {
  if (!existsSync(new URL('node_modules/.package-lock.json', root))) return false;
  const installed = packagesOf('node_modules/.package-lock.json');
  return Object.entries(packagesOf('package-lock.json')).every(
    ([name, wanted]) => name === '' || wanted.optional || installed[name]?.version === wanted.version,
  );
}

/**
 * To prepare `npm install --global git+…`, npm runs a second install in a temporary clone. That one inherits
 * --global, and links the clone into the place where the package is about to be unpacked, so the package would
 * vanish with the clone. This puts a directory back.
 */
function undoGlobalLink() {
  const { _PACOTE_NO_PREPARE_: preparing, npm_config_global_prefix: prefix } = process.env;
  if (!preparing || !prefix) return;
  const place = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules', 'kubeplan');
  const isLink = existsSync(place) && lstatSync(place).isSymbolicLink();
  if (!isLink || realpathSync(place) !== realpathSync(root)) return;
  unlinkSync(place);
  mkdirSync(place);
}

undoGlobalLink();
if (!isInstalled()) {
  // `npm install --global git+…` hands its own settings to this script; they would send the install elsewhere.
  const inherited = /^npm_config_(global|location|prefix|local_prefix|omit|dry_run)$/i;
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !inherited.test(name)));
  const args = ['ci', '--ignore-scripts', '--include=dev', '--no-audit', '--no-fund'];
  const npm = process.env.npm_execpath;
  const [command, words] = npm ? [process.execPath, [npm, ...args]] : ['npm', args];
  const { status } = spawnSync(command, words, { cwd: fileURLToPath(root), env, stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}
await import('./build.js');
