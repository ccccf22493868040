import type { FieldRule } from '../diff/field-rules.ts';
import type { JsonObject } from '../model/json.ts';
import type { Gates } from './gates.ts';

export interface Config extends Gates {
  /** Values for flags that were not given, by their names in camel case. */
  readonly defaults: JsonObject;
  readonly ignore: readonly FieldRule[];
  readonly mask: readonly FieldRule[];
}

export const NO_CONFIG: Config = { defaults: {}, failOn: [], deny: [], ignore: [], mask: [] };

/** A branch cannot switch off the base's gates or masks by editing the file. */
export const withBaseRules = (config: Config, base: Config): Config => ({
  ...config,
  failOn: [...config.failOn, ...base.failOn],
  deny: [...config.deny, ...base.deny],
  mask: [...config.mask, ...base.mask],
});
