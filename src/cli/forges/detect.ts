// Which CI runs this process, by its variables.
import { readFileSync } from 'node:fs';

import { decodeText } from '../../model/encoding.ts';
import { fileError, UserError } from '../../model/errors.ts';
import { tryParseJson } from '../../model/json-text.ts';
import type { Json } from '../../model/json.ts';
import { actionsJob } from './actions.ts';
import { branchName, type CiJob } from './forge.ts';
import { gitlabJob } from './gitlab.ts';

/** Bitbucket Pipelines', Azure Pipelines' and Jenkins'. They get no comment, but say what the target is. */
const TARGET_VARIABLES = [
  'BITBUCKET_PR_DESTINATION_BRANCH',
  'SYSTEM_PULLREQUEST_TARGETBRANCH',
  'CHANGE_TARGET',
];

function readEvent(file: string): Json {
  let event: Json | undefined;
  try {
    event = tryParseJson(decodeText(readFileSync(file)));
  } catch (error) {
    throw fileError('read', `${file}, which GITHUB_EVENT_PATH names`, error);
  }
  if (event === undefined) throw new UserError(`${file}, which GITHUB_EVENT_PATH names, is not JSON.`);
  return event;
}

export function ciJobOf(env: NodeJS.ProcessEnv): CiJob {
  if (env.GITLAB_CI) return gitlabJob(env);
  if (env.GITHUB_EVENT_PATH) return actionsJob(env, readEvent(env.GITHUB_EVENT_PATH));
  return { targetBranch: branchName(TARGET_VARIABLES.map((name) => env[name]).find(Boolean)) };
}
