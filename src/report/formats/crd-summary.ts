// A CRD's upgrade, told by version and by field. Its raw changes are mostly reworded descriptions.
import { groupBy, indexBy, unique } from '../../model/collections.ts';
import { isKind } from '../../model/identity.ts';
import { canonicalJson } from '../../model/json-text.ts';
import { at, isEqual, isRecord, type Json, listAt, recordAt, textAt, textsAt } from '../../model/json.ts';
import { CRD } from '../../model/kinds.ts';
import { count, enumerate } from '../../model/words.ts';
import type { Change } from '../../objects/diff/changes.ts';
import type { ReportAction } from '../document.ts';
import { printable, wrap } from './text.ts';

/** The gravest first. Stored objects may no longer be valid after a field is removed or tightened. */
const EFFECTS = ['removed', 'tightened', 'added', 'changed', 'described'] as const;

interface FieldChange {
  readonly effect: (typeof EFFECTS)[number];
  readonly field: string;
  /** The schema keyword that changes. */
  readonly keyword?: string;
}

export interface CrdSummary {
  readonly versionsAdded: readonly string[];
  readonly versionsRemoved: readonly string[];
  readonly fields: readonly (FieldChange & { readonly version: string })[];
}

type Tightens = (before: Json | undefined, after: Json | undefined) => boolean;

const isNewRule: Tightens = (_, after) => after !== undefined && after !== false;
const isWithdrawn: Tightens = (before) => before === true;
const rises: Tightens = (before, after) => after !== undefined && !(Number(before) >= Number(after));
const falls: Tightens = (before, after) => after !== undefined && !(Number(before) <= Number(after));
function gainsItem(before: Json | undefined, after: Json | undefined): boolean {
  const spell = (item: Json): string => textAt(item, 'rule') ?? canonicalJson(item);
  const known = new Set(listAt(before).map(spell));
  return listAt(after).some((item) => !known.has(spell(item)));
}

/** For each keyword, whether a change to it can refuse a value that was accepted before. */
const TIGHTENS = new Map<string, Tightens>([
  ...[
    'type',
    'pattern',
    'format',
    'multipleOf',
    'exclusiveMinimum',
    'exclusiveMaximum',
    'oneOf',
    'anyOf',
    'allOf',
    'not',
    'x-kubernetes-list-map-keys',
  ].map((keyword) => [keyword, isNewRule] as const),
  ...['minimum', 'minLength', 'minItems', 'minProperties'].map((keyword) => [keyword, rises] as const),
  ...['maximum', 'maxLength', 'maxItems', 'maxProperties'].map((keyword) => [keyword, falls] as const),
  ...['nullable', 'x-kubernetes-preserve-unknown-fields', 'x-kubernetes-int-or-string'].map(
    (keyword) => [keyword, isWithdrawn] as const,
  ),
  ['enum', (before, after) => after !== undefined && (before === undefined || gainsItem(after, before))],
  ['x-kubernetes-validations', gainsItem],
  ['x-kubernetes-list-type', (_, after) => after === 'set' || after === 'map'],
]);

const NESTED = new Map([
  ['items', '[]'],
  ['additionalProperties', '.*'],
]);

const keysOf = (...records: readonly (Json | undefined)[]): string[] =>
  unique(records.flatMap((record) => Object.keys(recordAt(record))));

function* compareSchemas(
  before: Json | undefined,
  after: Json | undefined,
  field: string,
): Generator<FieldChange> {
  const child = (name: string): string => (field ? `${field}.${name}` : name);
  for (const keyword of keysOf(before, after)) {
    const [old, fresh] = [at(before, keyword), at(after, keyword)];
    if (keyword === 'properties') {
      for (const name of keysOf(old, fresh)) {
        if (at(old, name) === undefined) yield { effect: 'added', field: child(name) };
        else if (at(fresh, name) === undefined) yield { effect: 'removed', field: child(name) };
        else yield* compareSchemas(at(old, name), at(fresh, name), child(name));
      }
    } else if (NESTED.has(keyword) && isRecord(old) && isRecord(fresh)) {
      yield* compareSchemas(old, fresh, `${field}${NESTED.get(keyword)}`);
    } else if (keyword === 'required') {
      const [was, is] = [new Set(textsAt(old)), new Set(textsAt(fresh))];
      for (const name of is) if (!was.has(name)) yield { effect: 'tightened', field: child(name), keyword };
      for (const name of was)
        if (!is.has(name)) yield { effect: 'changed', field: child(name), keyword: 'optional' };
    } else if (!isEqual(old, fresh)) {
      const effect =
        keyword === 'description'
          ? 'described'
          : TIGHTENS.get(keyword)?.(old, fresh)
            ? 'tightened'
            : 'changed';
      yield { effect, field: field || 'the root', keyword: keyword.replace('x-kubernetes-', '') };
    }
  }
}

/** Whether the summary stands for this change: a whole version, or something in a version's schema. */
export const isSummedUp = ({ path }: Change): boolean =>
  /^spec\.versions\[name=[\w-]+\](?:$|\.schema\.openAPIV3Schema[.[])/.test(path);

/** Undefined unless the action changes a CRD that exists. */
export function summariseCrd(action: ReportAction): CrdSummary | undefined {
  if (!isKind(action, CRD) || !action.changes?.some(isSummedUp) || !action.original) return undefined;
  const versionsOf = (crd: Json | undefined): Map<string, Json> =>
    indexBy(listAt(crd, 'spec', 'versions'), (version) => textAt(version, 'name') ?? '');
  const [old, fresh] = [versionsOf(action.original), versionsOf(action.updated)];
  const schemaOf = (version: Json | undefined): Json | undefined => at(version, 'schema', 'openAPIV3Schema');
  return {
    versionsAdded: [...fresh.keys()].filter((name) => !old.has(name)),
    versionsRemoved: [...old.keys()].filter((name) => !fresh.has(name)),
    fields: [...fresh.keys()]
      .filter((version) => old.has(version))
      .flatMap((version) =>
        [...compareSchemas(schemaOf(old.get(version)), schemaOf(fresh.get(version)), '')].map((change) => ({
          ...change,
          version,
        })),
      ),
  };
}

export const descriptionsIn = ({ fields }: CrdSummary): number =>
  fields.filter(({ effect }) => effect === 'described').length;

const SIGNS = { removed: '-', tightened: '~', added: '+', changed: '~', described: '…' };
const MOST_NAMED = { removed: 20, tightened: 3, added: 3, changed: 1, described: 0 };

/** What happens to one version, or to some of its fields. The heading starts with a sign, like a line of `changeLines`. */
export interface SchemaChange {
  readonly heading: string;
  readonly fields: readonly string[];
  /** How many of them a short summary names. */
  readonly mostNamed: number;
}

export function schemaChangesOf({ versionsAdded, versionsRemoved, fields }: CrdSummary): SchemaChange[] {
  const ofVersions = [...groupBy(fields, ({ version }) => version)].flatMap(([version, own]) =>
    EFFECTS.flatMap((effect) => {
      const byField = groupBy(
        own.filter((each) => each.effect === effect),
        ({ field }) => field,
      );
      if (byField.size === 0) return [];
      // A field near the top matters to more users than one deep in an embedded pod template.
      const names = [...byField]
        .sort(([a], [b]) => a.split('.').length - b.split('.').length)
        .map(([field, same]) =>
          same[0].keyword && effect !== 'described'
            ? `${field} (${same.map(({ keyword }) => keyword).join(', ')})`
            : field,
        );
      const what =
        effect === 'described'
          ? `${count(names.length, 'description')} reworded`
          : `${count(names.length, 'field')} ${effect}`;
      return [
        { heading: `${SIGNS[effect]} ${version}: ${what}`, fields: names, mostNamed: MOST_NAMED[effect] },
      ];
    }),
  );
  return [
    ...[
      ...versionsRemoved.map((name) => `- version ${name} is removed`),
      ...versionsAdded.map((name) => `+ version ${name} is added`),
    ].map((heading) => ({ heading, fields: [], mostNamed: 0 })),
    ...ofVersions,
  ];
}

/** Lines in the form of `changeLines`. */
export const crdLines = (summary: CrdSummary, width: number): string[] =>
  schemaChangesOf(summary).flatMap(({ heading, fields, mostNamed }) =>
    wrap(printable(mostNamed > 0 ? `${heading}: ${enumerate(fields, mostNamed)}` : heading), width - 4).map(
      (part, index) => (index === 0 ? part : `${heading[0]}   ${part}`),
    ),
  );
