// A checkout as source-controller archives it: without links, and without what its ignore rules name.
// Follows sourceignore/ and artifact/storage/archive.go of fluxcd/pkg, as in Flux 2.8.
import { posix } from 'node:path';

import { lazily, oncePer, remember } from '../../model/collections.ts';
import { decodeText } from '../../model/encoding.ts';
import { globMatcher } from '../../model/glob.ts';
import { filesInTree, type Tree } from '../../sources/tree.ts';

const ALWAYS = ['.gitignore', '.gitmodules', '.gitattributes'];
/** These hold only while the source has no rule of its own. */
const BY_DEFAULT =
  `*.jpg *.jpeg *.gif *.png *.wmv *.flv *.tar.gz *.zip .github/ .circleci/ .travis.yml .gitlab-ci.yml appveyor.yml
  .drone.yml cloudbuild.yaml codeship-services.yml codeship-steps.yml .goreleaser.yml .sops.yaml .flux.yaml`.split(
    /\s+/,
  );

interface IgnoreRule {
  readonly letsBackIn: boolean;
  /** `names` are the parts of a path, from the rule's own directory on. */
  matches(names: readonly string[], isDirectory: boolean): boolean;
}

/** How many of the names a pattern with slashes covers, if it matches. After `**`, only the first name that fits is tried. */
function coveredBy(
  parts: readonly (((name: string) => boolean) | '**')[],
  names: readonly string[],
): number | undefined {
  let [covered, maySkip] = [0, false];
  for (const part of parts) {
    if (part !== '**') {
      const found = names.findIndex(
        (name, index) => (maySkip ? index >= covered : index === covered) && part(name),
      );
      if (found < 0) return undefined;
      covered = found + 1;
    }
    maySkip = part === '**';
  }
  return covered || undefined;
}

/** A rule that names a directory matches all that is in it. */
function ruleFrom(line: string): IgnoreRule {
  const letsBackIn = line.startsWith('!');
  const written = line.slice(Number(letsBackIn));
  const trimmed = written.endsWith('\\ ') ? written : written.trimEnd();
  const pattern = trimmed.replace(/\/$/, '');
  const parts = pattern.includes('/')
    ? pattern
        .split('/')
        .filter(Boolean)
        .map((part) => (part === '**' ? part : part.includes('**') ? () => false : globMatcher(part)))
    : ['**' as const, globMatcher(pattern)];
  return {
    letsBackIn,
    matches(names, isDirectory) {
      const covered = coveredBy(parts, names);
      return covered !== undefined && (covered < names.length || isDirectory || pattern === trimmed);
    },
  };
}

const rulesFrom = (text: string): IgnoreRule[] =>
  text
    .split(/\r?\n/)
    .filter((line) => line.trim() !== '' && !line.startsWith('#'))
    .map(ruleFrom);

/** No link is followed, not even one among a path's parents. */
function withoutLinks(tree: Tree): Tree {
  const linked = new Map<string, boolean>([['.', false]]);
  const isLinked = (path: string): boolean =>
    remember(linked, path, () => isLinked(posix.dirname(path)) || tree.isLink(path));
  return {
    ...tree,
    typeOf: (path) => (isLinked(path) ? undefined : tree.typeOf(path)),
    realPath: (path) => path,
    isIgnored: (path) => !isLinked(path) && tree.isIgnored(path),
  };
}

const artifacts = oncePer<Tree, Map<string, Tree>>(() => new Map());

/** `specRules` are the source's `spec.ignore`. Many apps share a source, and so what has been worked out for it. */
export const artifactOf = (files: Tree, specRules = ''): Tree =>
  remember(artifacts(files), specRules, () => withoutIgnored(withoutLinks(files), specRules));

function withoutIgnored(all: Tree, specRules: string): Tree {
  const [always, defaults, last] = [ALWAYS.map(ruleFrom), BY_DEFAULT.map(ruleFrom), rulesFrom(specRules)];
  const files = new Map<string, IgnoreRule[]>();
  const rulesIn = (directory: string): IgnoreRule[] =>
    remember(files, directory, () => {
      const file = posix.join(directory, '.sourceignore');
      return all.typeOf(file) === 'file' ? rulesFrom(decodeText(all.read(file))) : [];
    });
  const hasRules = lazily(
    () =>
      last.length > 0 ||
      [...filesInTree(all, '.')].some(
        (path) => posix.basename(path) === '.sourceignore' && rulesIn(posix.dirname(path)).length > 0,
      ),
  );

  /** Each path is tested by itself, and the last rule that matches decides. So unlike in git, a file can be let back in below an ignored directory. */
  function isIgnored(path: string, isDirectory: boolean): boolean {
    const names = path.split('/');
    const lastMatch = (rules: readonly IgnoreRule[], depth = 0): IgnoreRule | undefined =>
      rules.findLast((rule) => rule.matches(names.slice(depth), isDirectory));
    const deciding = [
      lastMatch(always),
      ...names.map((_, depth) => lastMatch(rulesIn(names.slice(0, depth).join('/') || '.'), depth)),
      lastMatch(last),
    ].findLast(Boolean);
    return deciding ? !deciding.letsBackIn : lastMatch(defaults) !== undefined && !hasRules();
  }
  const types = new Map<string, ReturnType<Tree['typeOf']>>();
  const typeOf: Tree['typeOf'] = (path) =>
    remember(types, path, () => {
      const type = all.typeOf(path);
      if (!type || path === '.' || !isIgnored(path, type === 'directory')) return type;
      // An ignored directory is there only for what is let back in. A path that is missing fails, where an empty one prunes.
      return type === 'directory' && list(path).length > 0 ? type : undefined;
    });
  const list: Tree['list'] = (path) => all.list(path).filter((name) => typeOf(posix.join(path, name)));
  return { ...all, typeOf, list };
}
