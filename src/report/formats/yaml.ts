import yaml from 'js-yaml';

import { parseJson, stringifyJson } from '../../model/json-text.ts';
import type { Json } from '../../model/json.ts';
import { readBoolean, readFloat, readInteger } from '../../model/yaml/scalars.ts';
import { formatJson } from './json.ts';
import { printableLines, withoutLogCommands } from './text.ts';

/** js-yaml would quote `--flag=value`, which kubectl prints bare. */
const COMMAND_FLAG = /^--?[a-zA-Z](?:[\w=.,/@+:$()-]*[\w/)])?$/;

/** Writes bigints and flags as they are, and makes js-yaml quote each string that kubectl would read as a number or a boolean. */
const KUBECTL_SCALAR = new yaml.Type('!scalar', {
  kind: 'scalar',
  resolve: (text: string) => [readInteger, readFloat, readBoolean].some((read) => read(text) !== undefined),
  predicate: (value: unknown) =>
    typeof value === 'bigint' || (typeof value === 'string' && COMMAND_FLAG.test(value)),
  represent: (value) => String(value),
});

const SCHEMA = yaml.DEFAULT_SCHEMA.extend({ implicit: [KUBECTL_SCALAR] });

/** YAML in the style of `kubectl get -o yaml`, which kubectl reads back to the same value. */
export const toYaml = (value: Json, sortKeys = true): string =>
  yaml.dump(value, {
    schema: SCHEMA,
    sortKeys,
    noArrayIndent: true,
    noRefs: true,
    lineWidth: -1,
    quotingType: '"',
  });

export const formatReportAsYaml = (report: object): string => formatYaml(parseJson(stringifyJson(report)));

/** A plain or block scalar has no escapes for text that could act on a terminal or a CI log. JSON has, and is YAML too. */
export function formatYaml(value: Json): string {
  const text = toYaml(value, false);
  return withoutLogCommands(printableLines(text)) === text ? text : formatJson(value, 2);
}
