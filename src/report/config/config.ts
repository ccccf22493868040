import { unique } from '../../model/collections.ts';
import type { Notice } from '../../model/finding.ts';
import { stringifyJson } from '../../model/json-text.ts';
import type { JsonObject } from '../../model/json.ts';
import type { FieldRule } from '../../objects/diff/field-rules.ts';
import type { Gates } from './gates.ts';

export interface Config extends Gates {
  /** Values for flags that were not given, by their names in camel case. */
  readonly defaults: JsonObject;
  /** Each has a `name`, and keys like those of the defaults. */
  readonly apps: readonly JsonObject[];
  readonly ignore: readonly FieldRule[];
  readonly mask: readonly FieldRule[];
  /** `check` takes `kubeplan-accept:` lines from the pull request's description. Only the base's value counts. */
  readonly acceptInDescription: boolean;
  /** The file has `failOn`, which takes the place of `check`'s default. Only the base's file counts. */
  readonly setsFailOn: boolean;
  /** What the plan has to say about the config itself. */
  readonly notices: readonly Notice[];
}

export const NO_CONFIG: Config = {
  defaults: {},
  apps: [],
  failOn: [],
  deny: [],
  ignore: [],
  mask: [],
  acceptInDescription: false,
  setsFailOn: false,
  notices: [],
};

/** The same text for the same rules in any order. */
const spell = (rules: readonly FieldRule[]): string =>
  unique(rules.map(({ kinds, namespaces, names, paths }) => stringifyJson([kinds, namespaces, names, paths])))
    .sort()
    .join();

const IGNORE_DIFFERS: Notice = {
  code: 'ignore-differs',
  message:
    "The branch changes the config's ignore rules. This plan uses the base's, so that a branch cannot hide its own changes.",
};

/** A branch cannot switch off the base's gates or masks by editing the file, or hide a change from them. */
export const withBaseRules = (config: Config, base: Config): Config => ({
  ...config,
  failOn: [...config.failOn, ...base.failOn],
  deny: [...config.deny, ...base.deny],
  mask: [...config.mask, ...base.mask],
  ignore: base.ignore,
  acceptInDescription: base.acceptInDescription,
  setsFailOn: base.setsFailOn,
  notices: [...config.notices, ...(spell(config.ignore) === spell(base.ignore) ? [] : [IGNORE_DIFFERS])],
});
