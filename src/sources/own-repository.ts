// The repository that kubeplan runs in, as a source of apps: its URLs, and the branches that the work tree stands for.
import { existsSync } from 'node:fs';
import { join } from 'node:path';

import { lazily, remember, unique } from '../model/collections.ts';
import { git, type GitRevision } from './git.ts';
import type { BaseRevision, Checkout, Revision, WorkTree } from './revision.ts';
import { highestMatch } from './versions.ts';

/** The branches that the change will be merged into. An app that follows one of them is read from the work tree. */
export interface TargetBranches {
  /** `HEAD` stands for whichever is the default branch. */
  readonly names: readonly string[];
  readonly isGuess: boolean;
}

/** What git and the command line say about branches. */
export interface BranchFacts {
  readonly given: readonly string[];
  /** The branch that --base names. */
  readonly named?: string;
  readonly ofForge?: string;
  /** The branches whose tip is the base commit. */
  readonly tips: readonly string[];
  readonly current?: string;
  /** Where origin/HEAD points. */
  readonly byDefault?: string;
}

export function chooseTargets({
  given,
  named,
  ofForge,
  tips,
  current,
  byDefault,
}: BranchFacts): TargetBranches {
  // With uncommitted work, the branch at the base commit is the one that is being worked on, and says little.
  const otherTips = tips.some((name) => name !== current) ? tips : [];
  const known = [given, [named ?? []].flat(), [ofForge ?? []].flat(), otherTips].find(
    ({ length }) => length > 0,
  );
  const usual = byDefault ? [byDefault] : ['main', 'master'];
  if (!known)
    return {
      names: unique(['HEAD', ...usual, ...tips]),
      isGuess: !tips.some((name) => usual.includes(name)),
    };
  return { names: [...(!byDefault || known.includes(byDefault) ? ['HEAD'] : []), ...known], isGuess: false };
}

export interface OwnRepository {
  /** The work tree, or the base. */
  readonly revision: Revision;
  remotes(): Promise<readonly string[]>;
  targets(): Promise<TargetBranches>;
  /** Whether the revision is a target branch, another branch, or fixed like a tag or a commit. */
  kindOf(revision: GitRevision): Promise<'target' | 'branch' | 'pinned'>;
  /** Undefined if this clone lacks the revision. With none it is `revision` itself, as for a target branch. */
  checkoutAt(revision: GitRevision | undefined): Promise<Checkout | undefined>;
}

export interface TargetOptions extends Pick<BranchFacts, 'given' | 'ofForge'> {
  readonly base?: Pick<BaseRevision, 'ref' | 'sha'>;
}

const branchIn = (ref: string): string | undefined =>
  /^refs\/(?:heads|remotes\/[^/]+)\/(?!HEAD$)(.+)/.exec(ref)?.[1];

export function ownRepository(workTree: WorkTree, { given, ofForge, base }: TargetOptions): OwnRepository {
  const { root } = workTree;
  const answers = new Map<string, Promise<string[]>>();
  const lines = (...args: string[]): Promise<string[]> =>
    remember(answers, args.join('\0'), async () => {
      const { ok, output } = existsSync(join(root, '.git'))
        ? await git(root, args)
        : { ok: false, output: '' };
      return ok ? output.split('\n').filter(Boolean) : [];
    });
  const resolved = (...args: string[]): Promise<string | undefined> =>
    lines('rev-parse', '--verify', '--quiet', ...args).then(([line]) => line);
  const branchOf = async (ref: string): Promise<string | undefined> =>
    branchIn((await resolved('--symbolic-full-name', '--end-of-options', ref)) ?? '');
  const commitAt = (ref: string): Promise<string | undefined> =>
    resolved('--end-of-options', `${ref}^{commit}`);

  const targets = lazily(async () => {
    const format = '--format=%(HEAD)%09%(objectname)%09%(refname)%09%(symref)';
    const [named, listed] = await Promise.all([
      base && !['HEAD', '@'].includes(base.ref) ? branchOf(base.ref) : undefined,
      lines('for-each-ref', format, 'refs/heads', 'refs/remotes'),
    ]);
    const refs = listed.map((line) => {
      const [mark, commit, name = '', target = ''] = line.split('\t');
      return { isCurrent: mark === '*', commit, name, target };
    });
    const current = branchIn(refs.find(({ isCurrent }) => isCurrent)?.name ?? '');
    const byDefault = branchIn(refs.find(({ name }) => name === 'refs/remotes/origin/HEAD')?.target ?? '');
    const tips = base
      ? unique(refs.flatMap(({ commit, name }) => (commit === base.sha && branchIn(name)) || []))
      : [current ?? []].flat();
    return chooseTargets({ given, named, ofForge, tips, current, byDefault });
  });
  const nameOf = ({ name }: { readonly name: string }): string =>
    name.replace(/^refs\/heads\//, '') || 'HEAD';

  async function kindOf(revision: GitRevision): ReturnType<OwnRepository['kindOf']> {
    if ('range' in revision) return 'pinned';
    const name = nameOf(revision);
    if ((await targets()).names.includes(name)) return 'target';
    return /^(?:refs\/|[\da-f]{7,64}$)/.test(name) || (await commitAt(`refs/tags/${name}`))
      ? 'pinned'
      : 'branch';
  }

  const own: OwnRepository = {
    revision: workTree,
    remotes: async () =>
      (await lines('config', '--get-regexp', String.raw`^remote\..*\.url$`)).map((line) =>
        line.replace(/^\S+ /, ''),
      ),
    targets,
    kindOf,
    async checkoutAt(revision) {
      if (!revision || (await kindOf(revision)) === 'target') return this.revision;
      const name =
        'range' in revision ? highestMatch(await lines('tag', '--list'), revision.range) : nameOf(revision);
      const commit = name && ((await commitAt(`refs/remotes/origin/${name}`)) ?? (await commitAt(name)));
      return name && commit ? workTree.checkoutAt(commit, name) : undefined;
    },
  };
  return own;
}
