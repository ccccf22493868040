// What a CI job's variables say about the change under review, whichever forge runs it.
import type { Json } from '../../model/json.ts';

/** Where one pull request is in a forge's REST API, and how that differs from the others'. */
export interface PullRequestApi {
  readonly forge: string;
  readonly headers: Readonly<Record<string, string>>;
  /** The URLs of the token's own account, of the pull request and of its comments. */
  readonly user: string;
  readonly pullRequest: string;
  readonly comments: string;
  readonly descriptionField: string;
  /** The room in a comment, in characters. */
  readonly budget: number;
  edit(commentId: number): { readonly method: 'PATCH' | 'PUT'; readonly url: string };
  /** `self` is the token's account. A job's own token may not be allowed to ask for that. */
  isAuthor(comment: Json, self: Json | undefined): boolean;
}

export interface PullRequest {
  readonly head?: string;
  readonly description: string;
  readonly isFromFork: boolean;
  /** A merge queue tests a pull request with others, so its plan does not belong in the comment. */
  readonly isQueued?: boolean;
  /** The job checks out the target unless it is told otherwise, as on `pull_request_target`. */
  readonly mayHaveTargetCheckedOut?: boolean;
  /** Absent without a token. */
  readonly api?: PullRequestApi;
}

export interface CiJob {
  /** Tells its comment from those of other jobs. */
  readonly name?: string;
  /** The commit that the checkout is built on. */
  readonly base?: string;
  /** A commit of the target branch, which may have moved on since the branch left it. */
  readonly targetTip?: string;
  readonly targetBranch?: string;
  readonly defaultBranch?: string;
  readonly pullRequest?: PullRequest;
  /** For fetching the base into a checkout that kept no credentials. */
  readonly login?: { readonly server: string; readonly token: string };
}

export const branchName = (ref: string | undefined): string | undefined =>
  ref?.replace(/^refs\/heads\//, '') || undefined;

/** Forges give forty zeros for "no commit". */
export const commitId = (text: string | undefined): string | undefined =>
  text && /[^0]/.test(text) ? text : undefined;
