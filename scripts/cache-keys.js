// Prints the action's cache paths and keys, as step outputs. It runs before the build, so it imports nothing of ours.
// A cache cannot be changed once it is saved, so a key ends in a hash of what it holds.
import { createHash } from 'node:crypto';
import { existsSync, lstatSync, readdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'kubeplan');
const platform = `${process.platform}-${process.arch}`;

const filesIn = (path) =>
  !existsSync(path)
    ? []
    : lstatSync(path).isDirectory()
      ? readdirSync(path)
          .sort()
          .flatMap((name) => filesIn(join(path, name)))
      : [path];
const hashOf = (parts) =>
  parts
    .reduce((hash, part) => hash.update(part), createHash('sha256'))
    .digest('hex')
    .slice(0, 16);
/** Empty if there is nothing to save. */
const keyOf = (prefix, files) =>
  files.length > 0 ? prefix + hashOf(files.map((file) => `${file} ${lstatSync(file).size}\n`)) : '';

const built = ['src', 'scripts', 'schemas', 'package.json', 'package-lock.json'].flatMap((name) =>
  filesIn(join(root, name)),
);
const [sources, renders] = [join(cache, 'sources'), join(cache, 'renders')];
// The small files beside the programs are made again whenever a restore changes a program's time stamp.
const programs = filesIn(cache).filter(
  (file) => !file.startsWith(sources) && !file.startsWith(renders) && !file.endsWith('.json'),
);
const outputs = {
  'build-path': join(root, 'dist'),
  'build-key': `kubeplan-build-${platform}-${process.version}-${hashOf(built.flatMap((file) => [file.slice(root.length), readFileSync(file)]))}`,
  'cache-path': cache,
  'programs-prefix': `kubeplan-programs-${platform}-`,
  'programs-key': keyOf(`kubeplan-programs-${platform}-`, programs),
  // Caches under the prefix "kubeplan-sources-" may hold what was fetched with a login, so they are not restored.
  'sources-prefix': 'kubeplan-public-sources-',
  'sources-key': keyOf('kubeplan-public-sources-', filesIn(sources)),
  // A fork's run adds no render, so it has nothing to save.
  'renders-prefix': 'kubeplan-renders-',
  'renders-key': keyOf('kubeplan-renders-', filesIn(renders)),
};
for (const [name, value] of Object.entries(outputs)) console.log(`${name}=${value}`);
