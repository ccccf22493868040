// Lays the command line over the config file.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { UserError } from '../model/errors.ts';
import {
  entriesOf,
  type Json,
  type JsonObject,
  mapLeaves,
  recordAt,
  textsAt,
  without,
} from '../model/json.ts';
import { enumerate } from '../model/words.ts';
import { isLike } from '../objects/diff/field-rules.ts';
import { CONFIG_NAME } from '../renderers/files/find.ts';
import { type Config, NO_CONFIG } from '../report/config/config.ts';
import { readConfig } from '../report/config/file.ts';
import { parseFailOn } from '../report/config/gates.ts';
import { mayShowSecrets } from '../report/formats/registry.ts';
import type { PlanSettings } from '../run/plan-cluster.ts';
import type { ConfigKey } from './flag.ts';
import {
  type AppFlags,
  type CheckFlags,
  CONFIG_KEYS,
  type FlagsOf,
  type OutputFlags,
  type PlanningFlags,
  type ReviewFlags,
} from './flags.ts';
import { note, withProgress } from './terminal.ts';

const INPUT_KEYS = ['filename', 'kustomize', 'chart', 'values'];

export const namesInput = (flags: object): boolean =>
  ['filename', 'kustomize', 'chart', 'exec', 'helmfile'].some((key) => key in flags);

function flagValueOf(value: Json, form: ConfigKey['form'], file: string): Json {
  const resolved = (path: Json): string => join(dirname(file), String(path));
  switch (form) {
    case 'path':
      return mapLeaves(value, resolved);
    case 'path-or-url':
      return mapLeaves(value, (text) =>
        /^(?:https?:\/\/|none$)/.test(String(text)) ? text : resolved(text),
      );
    case 'url-to-path':
      return entriesOf(recordAt(value)).map(([url, path]) => `${url}=${resolved(path)}`);
    case 'name-to-renderer':
      return entriesOf(recordAt(value)).map(([name, renderer]) => `${name}=${String(renderer)}`);
    case 'version':
      // YAML reads 1.30 as the number 1.3.
      return typeof value === 'number' ? value.toFixed(2) : value;
    case undefined:
      return value;
  }
}

/** The config's `defaults`, or one of its `apps`, as the flags that the keys stand for. */
export const configAsFlags = (settings: JsonObject, file: string): JsonObject =>
  Object.fromEntries(
    Object.entries(settings).map(([key, value]) => {
      const { flag = key, form } = CONFIG_KEYS.get(key) ?? {};
      return [flag, value === undefined ? value : flagValueOf(value, form, file)];
    }),
  );

export interface Settings<T> {
  readonly flags: T;
  readonly config: Config;
}

export type GivenFlags = CheckFlags & Partial<OutputFlags> & PlanningFlags & AppFlags & FlagsOf<'programs'>;

/** Any input on the command line or in an entry of `apps` replaces all of the defaults' input. */
export function flagsWith<T extends GivenFlags>(given: T, { defaults }: Config, entry?: JsonObject): T {
  const file = given.config ?? CONFIG_NAME;
  // Of two that name the same plugin, the last counts.
  const plugin = [
    ...[defaults, entry ?? {}].flatMap((each) => textsAt(configAsFlags(each, file), 'plugin')),
    ...(given.plugin ?? []),
  ];
  return {
    ...configAsFlags(namesInput(given) || entry ? without(defaults, ...INPUT_KEYS) : defaults, file),
    ...(entry && configAsFlags(entry, file)),
    ...((entry || !namesInput(given)) && { fromConfig: true }),
    ...given,
    ...(plugin.length > 0 && { plugin }),
    ...(given.applyset && { inventory: `applyset:${given.applyset}` }),
  };
}

/** --fail-on adds to the config's gates. */
export const withGivenGates = (config: Config, given: GivenFlags): Config => ({
  ...config,
  failOn: [...config.failOn, ...parseFailOn(given.failOn ?? [], '--fail-on')],
});

export function checkedFlags<T extends GivenFlags>(flags: T): T {
  if (flags.showSecrets && !mayShowSecrets(flags.output ?? 'table'))
    throw new UserError(`--show-secrets cannot be used with -o ${flags.output}, which is made to be shared.`);
  return flags;
}

export async function settle<T extends GivenFlags>(given: T): Promise<Settings<T>> {
  const file = given.config ?? CONFIG_NAME;
  const written = existsSync(file) || given.config ? await readConfig(file) : NO_CONFIG;
  return { flags: checkedFlags(flagsWith(given, written)), config: withGivenGates(written, given) };
}

/** The config's one entry for a command that takes exactly one app. Undefined if the config's apps are not in use. */
export function onlyEntry(given: GivenFlags, { apps }: Config, what: string): JsonObject | undefined {
  const { app: patterns = ['*'] } = given;
  if (namesInput(given) || apps.length === 0) {
    if (given.app)
      throw new UserError("--app chooses among the config's apps, and is used without -f, -k and --chart.");
    return undefined;
  }
  const [entry, second] = apps.filter(({ name }) =>
    patterns.some((pattern) => isLike(String(name), pattern)),
  );
  if (!entry || second)
    throw new UserError(
      `${what} takes exactly one app. Pass --app with one of ${enumerate(
        apps.map(({ name }) => String(name)),
        8,
      )}.`,
    );
  if (entry.follow)
    throw new UserError(
      `the app "${String(entry.name)}" has "follow", so a GitOps tool deploys it, and only "kubeplan plan" takes it.`,
    );
  return entry;
}

export async function settleOneApp<T extends GivenFlags>(given: T, what: string): Promise<Settings<T>> {
  const { config } = await settle(given);
  return { config, flags: flagsWith(given, config, onlyEntry(given, config, what)) };
}

export const planSettingsOf = ({
  flags,
  config,
}: Settings<PlanningFlags & ReviewFlags & Partial<OutputFlags>>): PlanSettings => ({
  config,
  showSecrets: flags.showSecrets === true,
  verify: flags.verify ?? 'all',
  applying: false,
  saving: 'out' in flags && flags.out !== undefined,
  impact: true,
  simulate: flags.simulate ? { note } : undefined,
  progress: withProgress,
});
