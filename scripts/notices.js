// The licence notices of the packages whose code is in the bundle.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './bundle.js';

const NOTICE_FILE = /^(?:licen[cs]e|copying|notice|third[-_]party)/i;

/** The directories of the packages that gave at least one byte to an output. */
const packagesIn = (metafiles) =>
  new Set(
    metafiles
      .flatMap(({ outputs }) => Object.values(outputs))
      .flatMap(({ inputs }) => Object.entries(inputs))
      .filter(([, { bytesInOutput }]) => bytesInOutput > 0)
      .flatMap(([path]) => {
        const directory = /^(?:.*\/)?node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path)?.[0];
        // A minified file is a bundle itself, with the package's dependencies inside.
        return !directory ? [] : /\.min\.[cm]?js$/.test(path) ? withDependencies(directory) : [directory];
      }),
  );

const withDependencies = (directory) => [
  directory,
  ...Object.keys(JSON.parse(readFileSync(join(root, directory, 'package.json'), 'utf8')).dependencies ?? {})
    .map((name) =>
      [`${directory}/node_modules/${name}`, `node_modules/${name}`].find((path) =>
        existsSync(join(root, path)),
      ),
    )
    .flatMap(withDependencies),
];

function noticeOf(directory) {
  const read = (file) =>
    readFileSync(join(root, directory, file), 'utf8')
      .replaceAll('\r\n', '\n')
      .trim();
  const { name, version, license, author } = JSON.parse(read('package.json'));
  const texts = readdirSync(join(root, directory), { withFileTypes: true })
    .filter((entry) => entry.isFile() && NOTICE_FILE.test(entry.name))
    .map((entry) => read(entry.name));
  // For code of others that a package has compiled in, and whose notices it does not carry.
  const added = join(root, 'scripts', 'licences', `${name}.txt`);
  if (existsSync(added)) texts.push(readFileSync(added, 'utf8').trim());
  if (texts.length === 0 && !license) throw new Error(`${name} is bundled, but states no licence.`);
  const stated = `The package has no licence file. It states the licence ${license}${author ? ` and the author ${author.name ?? author}` : ''}.`;
  return [
    `${name} ${version}${license ? ` (${license})` : ''}`,
    ...(texts.length > 0 ? texts : [stated]),
  ].join('\n\n');
}

/** `metafiles` are esbuild's. */
export const noticesFor = (metafiles) =>
  [
    'The files in this directory include code of the packages below, under these licences.',
    ...[...new Set([...packagesIn(metafiles)].map(noticeOf))].sort(),
  ].join(`\n\n${'-'.repeat(80)}\n\n`) + '\n';
