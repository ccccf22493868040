import { UserError } from './errors.ts';
import { entriesOf, type Json, type JsonObject, listAt, recordAt, textAt, textsAt } from './json.ts';

export interface Requirement {
  readonly key: string;
  readonly operator: string;
  readonly values: readonly string[];
}

/** A label selector: every requirement must hold. */
export type Selector = readonly Requirement[];

const KEY = String.raw`((?:[a-z0-9][a-z0-9.-]*/)?[A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?)`;
const EXISTENCE = new RegExp(String.raw`^(!?)\s*${KEY}$`);
const COMPARISON = new RegExp(String.raw`^${KEY}\s*(==?|!=|<|>)\s*([\w.-]*)$`);
const MEMBERSHIP = new RegExp(String.raw`^${KEY}\s+(in|notin)\s*\(([\w.,\s-]*)\)$`);
const OPERATORS: Readonly<Record<string, string>> = {
  '=': 'In',
  '==': 'In',
  in: 'In',
  '!=': 'NotIn',
  notin: 'NotIn',
  '<': 'Lt',
  '>': 'Gt',
};

/** Reads kubectl's `-l` syntax. */
export function parseSelector(text: string): Selector {
  if (text.trim() === '') return [];
  return text.split(/,(?![^(]*\))/).map((part) => {
    const [, not, bare] = EXISTENCE.exec(part.trim()) ?? [];
    if (bare) return { key: bare, operator: not ? 'DoesNotExist' : 'Exists', values: [] };
    const [, key, sign = '', values = ''] =
      COMPARISON.exec(part.trim()) ?? MEMBERSHIP.exec(part.trim()) ?? [];
    const operator = OPERATORS[sign];
    if (!key || !operator || (/[<>]/.test(sign) && !/^-?\d+$/.test(values))) {
      throw new UserError(
        `cannot read "${part.trim()}" in the label selector. Write key=value, key!=value, key in (a,b), key or !key.`,
      );
    }
    return { key, operator, values: values.split(',').map((value) => value.trim()) };
  });
}

/** Reads the API's `matchLabels` and `matchExpressions`. */
export const selectorFrom = (spec: Json | undefined): Selector => [
  ...entriesOf(recordAt(spec, 'matchLabels')).map(([key, value]) => ({
    key,
    operator: 'In',
    values: [String(value)],
  })),
  ...listAt(spec, 'matchExpressions').map((expression) => ({
    key: textAt(expression, 'key') ?? '',
    operator: textAt(expression, 'operator') ?? '',
    values: textsAt(expression, 'values'),
  })),
];

function holds({ operator, values }: Requirement, value: string | undefined): boolean {
  if (value === undefined) return operator === 'NotIn' || operator === 'DoesNotExist';
  switch (operator) {
    case 'In':
      return values.includes(value);
    case 'NotIn':
      return !values.includes(value);
    case 'Lt':
      return /^-?\d+$/.test(value) && Number(value) < Number(values[0]);
    case 'Gt':
      return /^-?\d+$/.test(value) && Number(value) > Number(values[0]);
    default:
      return operator === 'Exists';
  }
}

export const selects = (selector: Selector, object: JsonObject | undefined): boolean =>
  selector.every((requirement) => holds(requirement, textAt(object, 'metadata', 'labels', requirement.key)));

/** As the API takes it in a query. */
export const formatSelector = (selector: Selector): string =>
  selector
    .map(({ key, operator, values }) =>
      operator === 'Exists'
        ? key
        : operator === 'DoesNotExist'
          ? `!${key}`
          : `${key} ${operator.toLowerCase()} (${values.join()})`,
    )
    .join();
