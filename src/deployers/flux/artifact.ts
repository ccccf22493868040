// A checkout as source-controller archives it: without links, and without what its ignore rules name.
// Follows sourceignore/ and artifact/storage/archive.go of fluxcd/pkg, as in Flux 2.8.
import { posix } from 'node:path';
import ignore, { type Ignore } from 'ignore';

import { lazily, oncePer, remember } from '../../model/collections.ts';
import { decodeText } from '../../model/encoding.ts';
import { filesInTree, type Tree } from '../../sources/tree.ts';

const ALWAYS = ['.gitignore', '.gitmodules', '.gitattributes'];
/** These hold only while the source has no rule of its own. */
const BY_DEFAULT =
  `*.jpg *.jpeg *.gif *.png *.wmv *.flv *.tar.gz *.zip .github/ .circleci/ .travis.yml .gitlab-ci.yml appveyor.yml
  .drone.yml cloudbuild.yaml codeship-services.yml codeship-steps.yml .goreleaser.yml .sops.yaml .flux.yaml`.split(
    /\s+/,
  );

const rulesFrom = (patterns: string | readonly string[]): Ignore =>
  ignore({ ignorecase: false, allowRelativePaths: true }).add(patterns);

/** No link is followed, not even one among a path's parents. */
function withoutLinks(tree: Tree): Tree {
  const isLinked = (path: string): boolean =>
    path !== '.' && (isLinked(posix.dirname(path)) || tree.isLink(path));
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
  const [always, defaults, last] = [rulesFrom(ALWAYS), rulesFrom(BY_DEFAULT), rulesFrom(specRules)];
  const hasRules = lazily(
    () =>
      specRules.trim() !== '' ||
      [...filesInTree(all, '.')].some((path) => posix.basename(path) === '.sourceignore'),
  );
  const files = new Map<string, Ignore | undefined>();
  const rulesIn = (directory: string): Ignore | undefined =>
    remember(files, directory, () => {
      const file = posix.join(directory, '.sourceignore');
      return all.typeOf(file) === 'file' ? rulesFrom(decodeText(all.read(file))) : undefined;
    });

  /** The last rule that matches decides. */
  function isIgnored(file: string): boolean {
    const parts = file.split('/');
    const results = [
      always.test(file),
      ...parts.map((_, depth) =>
        rulesIn(parts.slice(0, depth).join('/') || '.')?.test(parts.slice(depth).join('/')),
      ),
      last.test(file),
    ];
    return (
      results.findLast((result) => result?.ignored || result?.unignored)?.ignored ??
      (defaults.ignores(file) && !hasRules())
    );
  }
  const types = new Map<string, ReturnType<Tree['typeOf']>>();
  const typeOf: Tree['typeOf'] = (path) =>
    remember(types, path, () =>
      all.typeOf(path) === 'file' && isIgnored(path) ? undefined : all.typeOf(path),
    );
  return { ...all, typeOf, list: (path) => all.list(path).filter((name) => typeOf(posix.join(path, name))) };
}
