// Lays the command line over the config file.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Config, NO_CONFIG } from '../config/config.ts';
import { readConfig } from '../config/file.ts';
import { parseFailOn } from '../config/gates.ts';
import { CONFIG_NAME } from '../manifests/files.ts';
import { UserError } from '../model/errors.ts';
import { isList, type Json, type JsonObject, mapValues } from '../model/json.ts';
import type { PlanSettings } from '../run/plan-app.ts';
import type { CheckFlags, OutputFlags, PlanningFlags } from './flags.ts';
import { withProgress } from './terminal.ts';

const INPUT_KEYS = ['filename', 'kustomize', 'chart', 'values'];

/** Paths are relative to the config. Any input on the command line replaces all of the config's. */
function defaultsFor(flags: object, { defaults }: Config, file: string): JsonObject {
  const hasInput = ['filename', 'kustomize', 'chart'].some((key) => key in flags);
  const placed = (path: Json): string => join(dirname(file), String(path));
  return mapValues({ ...defaults, ...(!hasInput && { fromConfig: true }) }, (value, key) =>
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

export const planSettingsOf = ({
  flags,
  config,
}: Settings<PlanningFlags & Partial<OutputFlags>>): PlanSettings => ({
  config,
  showSecrets: flags.showSecrets === true,
  verify: flags.verify ?? 'all',
  applying: false,
  impact: true,
  progress: withProgress,
});
