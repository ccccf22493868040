// shell-operator's protocol for one run of a hook: its files, its environment and what is done with its answers.

import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parseDocuments } from '../../../model/yaml/documents.ts';
import { codeOf, messageOf, UserError } from '../../../model/errors.ts';
import { stringifyJson } from '../../../model/json-text.ts';
import { isRecord } from '../../../model/json.ts';
import { asSentence } from '../../../model/words.ts';
import { type Scratch, scratchDirectory } from '../../../system/cleanup.ts';
import { type HookConfig, parseHookConfig } from './hook-config.ts';
import { type HookOperation, parseOperations } from './operations.ts';
import { perform, type Performer } from './perform.ts';
import { Processes } from './processes.ts';

export interface RunnerHost extends Performer {
  readonly processes: Processes;
  readonly env: NodeJS.ProcessEnv;
}

const CONFIG_TIMEOUT_MS = 30_000;

/** A fault is thrown as a phrase. */
export async function askForConfig(
  file: string,
  directory: string,
  { processes, env }: RunnerHost,
  log: (message: string) => void,
): Promise<HookConfig> {
  let text = '';
  const fault = await processes.run({
    file,
    args: ['--config'],
    cwd: directory,
    env,
    timeoutMs: CONFIG_TIMEOUT_MS,
    onLine: (line, stream) => (stream === 'stdout' ? (text += `${line}\n`) : log(line)),
  });
  if (fault) throw new UserError(fault);
  return parseHookConfig(parseDocuments(text, 'its output')[0]?.value ?? null);
}

export interface HookRun {
  readonly file: string;
  readonly contexts: readonly object[];
  log(message: string): void;
  onMetrics(): void;
}

async function runIn(
  directory: string,
  { file, contexts, log, onMetrics }: HookRun,
  host: RunnerHost,
): Promise<string | undefined> {
  const place = (name: string, content = ''): string => {
    writeFileSync(join(directory, name), content, { mode: 0o600 });
    return join(directory, name);
  };
  const read = (path: string): string => (existsSync(path) ? readFileSync(path, 'utf8') : '');
  const admission = place('admission-response.json');
  const paths = {
    BINDING_CONTEXT_PATH: place('binding-context.json', stringifyJson(contexts)),
    KUBERNETES_PATCH_PATH: place('patch'),
    METRICS_PATH: place('metrics.json'),
    VALIDATING_RESPONSE_PATH: admission,
    ADMISSION_RESPONSE_PATH: admission,
    CONVERSION_RESPONSE_PATH: place('conversion-response.json'),
  };
  const fault = await host.processes.run({
    file,
    cwd: dirname(file),
    env: { ...host.env, ...paths },
    onLine: (line) => log(line),
  });
  const faults = fault ? [fault] : [];
  const noting = (error: unknown): [] => {
    if (!(error instanceof UserError)) throw error;
    faults.push(error.message);
    return [];
  };
  const readAnswers = async (): Promise<HookOperation[]> => {
    const metrics = parseDocuments(read(paths.METRICS_PATH), 'the metrics file');
    if (!metrics.every(({ value }) => isRecord(value)))
      throw new UserError('the metrics file must hold JSON objects');
    if (metrics.length > 0) onMetrics();
    return parseOperations(read(paths.KUBERNETES_PATCH_PATH));
  };
  for (const operation of await readAnswers().catch(noting))
    if (!fault || operation.ignoreHookError) await perform(operation, host).catch(noting);
  return faults.length > 0 ? faults.map(asSentence).join(' ') : undefined;
}

/** Gives why the run failed, or undefined. */
export async function runHook(run: HookRun, host: RunnerHost): Promise<string | undefined> {
  let scratch: Scratch | undefined;
  try {
    scratch = scratchDirectory('kubeplan-hook-');
    return await runIn(scratch.path, run, host);
  } catch (error) {
    if (!codeOf(error)) throw error;
    return `its files cannot be used: ${messageOf(error)}`;
  } finally {
    scratch?.remove();
  }
}
