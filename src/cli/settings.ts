// Lays the command line over the config file.
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { type Config, NO_CONFIG } from '../config/config.ts';
import { parseFailOn, trippedBy } from '../config/gates.ts';
import { kindsAmong, resolveKinds } from '../config/kind-spellings.ts';
import { parseDocuments } from '../manifests/documents.ts';
import { CONFIG_NAME } from '../manifests/files.ts';
import { InputBudget } from '../manifests/limits.ts';
import { decodeText } from '../model/encoding.ts';
import { fileError, UserError } from '../model/errors.ts';
import { isList, type Json, type JsonObject, mapValues } from '../model/json.ts';
import type { Reporting } from '../report/report.ts';
import type { Stored } from '../report/stored.ts';
import type { Secrecy } from '../secrets/secrecy.ts';
import type { CheckFlags, OutputFlags, PlanningFlags } from './flags.ts';

const INPUT_KEYS = ['filename', 'kustomize', 'chart', 'values'];

export async function readConfig(file: string): Promise<Config> {
  const [{ parseConfig }, bytes] = await Promise.all([
    import('../config/parse.ts'),
    readFile(file).catch((error: unknown) => Promise.reject(fileError('read', file, error))),
  ]);
  const budget = new InputBudget();
  budget.spendBytes(bytes.length, file);
  const [first, second] = parseDocuments(decodeText(bytes), file, budget);
  if (second) throw new UserError(`${file}:${second.line}: the config is one document. Join the two.`);
  return parseConfig(first?.value ?? {}, file);
}

/** Paths are relative to the config. Any input on the command line replaces all of the config's. */
function defaultsFor(flags: object, { defaults }: Config, file: string): JsonObject {
  const hasInput = ['filename', 'kustomize', 'chart'].some((key) => key in flags);
  const placed = (path: Json): string => join(dirname(file), String(path));
  return mapValues(defaults, (value, key) =>
    !INPUT_KEYS.includes(key)
      ? value
      : hasInput
        ? undefined
        : isList(value)
          ? value.map(placed)
          : placed(value),
  );
}

export interface Settings<T> {
  readonly flags: T;
  readonly config: Config;
}

const SHARED_FORMATS = ['markdown', 'sarif', 'github'];

/** `mayBeGone` lets a named config be missing, as when a branch has deleted it. */
export async function settle<T extends CheckFlags & Partial<OutputFlags> & PlanningFlags>(
  given: T,
  mayBeGone = false,
): Promise<Settings<T>> {
  const file = given.config ?? CONFIG_NAME;
  const written = existsSync(file) || (given.config && !mayBeGone) ? await readConfig(file) : NO_CONFIG;
  const flags = {
    ...defaultsFor(given, written, file),
    ...given,
    ...(given.applyset && { inventory: `applyset:${given.applyset}` }),
  };
  if (flags.showSecrets && SHARED_FORMATS.includes(flags.output ?? ''))
    throw new UserError(`--show-secrets cannot be used with -o ${flags.output}, which is made to be shared.`);
  return {
    flags,
    config: { ...written, failOn: [...written.failOn, ...parseFailOn(given.failOn ?? [], '--fail-on')] },
  };
}

export const reportingOf = ({ flags, config }: Settings<Partial<OutputFlags>>): Reporting & Secrecy => ({
  showSecrets: flags.showSecrets === true,
  mask: config.mask,
  gate: (action) => trippedBy(config, action),
});

/** For a stored plan or report, which has no cluster to tell how its kinds are spelled. */
export function configForStored(config: Config, stored: Stored): Config {
  const actions =
    stored.is === 'plan'
      ? stored.plan.actions.map((action) => ({ ...action, ...action.id }))
      : stored.report.actions;
  const objects = actions.flatMap((action) => [
    action.original,
    action.updated,
    'desired' in action ? action.desired : undefined,
  ]);
  const resolved = resolveKinds(config, kindsAmong(objects, actions));
  return stored.is === 'plan' ? { ...resolved, mask: [...resolved.mask, ...stored.mask] } : resolved;
}
