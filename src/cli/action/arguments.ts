// Turns the action's inputs into the flags of `check`.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, relative, sep } from 'node:path';

import { listAt, recordAt } from '../../model/json.ts';
import { InputBudget } from '../../model/limits.ts';
import { parseDocuments } from '../../model/yaml/documents.ts';
import { CONFIG_NAME } from '../../renderers/files/find.ts';
import { git } from '../../sources/git.ts';
import { flagName } from '../flag.ts';
import { ROWS } from '../flags.ts';
import { type Clone, cloneOf, comparisonOf } from '../forges/base.ts';
import { ciJobOf } from '../forges/detect.ts';
import { namesInput } from '../settings.ts';
import { input, jobEnvironment, linesOf, switchInput } from './runner.ts';

const { env } = process;

/** The default of the `base` input. No git ref can have this name, and an empty input means "no base". */
const AUTOMATIC = ':auto';

const hasCluster = (): boolean =>
  Boolean(env.KUBECONFIG || input('context') || switchInput('read-only')) ||
  existsSync(join(homedir(), '.kube', 'config')) ||
  existsSync('/var/run/secrets/kubernetes.io/serviceaccount/token');

/** The base's config is asked, so that a branch cannot turn the default gate off by adding one. */
async function configNamesApps(clone: Clone, base: string | undefined, hasBase: boolean): Promise<boolean> {
  const file = input('config') || CONFIG_NAME;
  const revision = hasBase ? (await comparisonOf(clone, base)).base : 'HEAD';
  const path = relative(clone.directory, file).replaceAll(sep, '/');
  const { ok, output } = await git(clone.directory, ['show', '--end-of-options', `${revision}:./${path}`]);
  const config = ok ? parseDocuments(output, file, new InputBudget())[0]?.value : undefined;
  return listAt(config, 'apps').length > 0 || namesInput(recordAt(config, 'defaults'));
}

/** Each value is one argument that starts with its flag, so no input can pass for another flag. */
export async function checkArguments(): Promise<string[]> {
  const job = ciJobOf(jobEnvironment());
  const base = input('base') === AUTOMATIC ? undefined : input('base');
  const hasBase = base === undefined ? job.pullRequest !== undefined : base !== '';
  // A workflow that says what to plan, or where to plan the config's apps, gets only the gates and the sandbox that it asks for.
  const isSpelledOut =
    ['path', 'kustomize', 'chart'].some(input) ||
    ((switchInput('sandbox') === true || hasCluster()) &&
      (await configNamesApps(await cloneOf(job, input('config') || undefined), base, hasBase)));
  const flags = ROWS.flatMap(([key, { type, action }]) => {
    // The default of `recursive` is for a workflow's own paths, and not for what check finds.
    if (!action || key === 'base' || (key === 'recursive' && !isSpelledOut)) return [];
    const [flag, name] = [flagName(key), action.name ?? flagName(key).slice(2)];
    if (type !== 'switch') return linesOf(name).map((value) => `${flag}=${value}`);
    const isOn = switchInput(name);
    // There, "false" has always left a switch to the config.
    const isUnset = isOn === undefined || (!isOn && isSpelledOut && action.default !== 'true');
    return isUnset ? [] : [`${flag}=${isOn}`];
  });
  return [
    ...flags,
    ...(isSpelledOut ? ['--plan-defaults'] : []),
    ...(!hasBase ? ['--without-base'] : base ? [`--base=${base}`] : []),
  ];
}
