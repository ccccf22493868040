// The fields that `ignoreDifferences` keeps out of Argo CD's comparison.
// Follows util/argo/normalizers/diff_normalizer.go and `normalizeTargetResources` in controller/sync.go of Argo CD 3.4.3.
import { runInNewContext } from 'node:vm';

import { indexBy } from '../../model/collections.ts';
import { idOf } from '../../model/identity.ts';
import { stringifyJson, tryParseJson } from '../../model/json-text.ts';
import {
  entriesOf,
  isEmpty,
  isList,
  type Json,
  leavesIn,
  listAt,
  recordAt,
  setAt,
  type Step,
  stepsIn,
  textAt,
  textsAt,
  toPointer,
  valueAt,
} from '../../model/json.ts';
import { isBuiltInGroup } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { counterpartIn } from '../../objects/diff/field-path.ts';
import { commonKey } from '../../objects/diff/list-keys.ts';
import { normalise } from '../../objects/diff/normalise.ts';
import { fieldOf, itemOf, within } from '../../objects/ssa/field-sets.ts';
import { managedEntries } from '../../objects/ssa/managed-fields.ts';
import { type ArgoSettings, matchesGlob, yamlIn, yamlSetting } from './settings.ts';

type Place = readonly Step[];

/** The ignored places in one version of an object. `live` tells which manager owns what. */
export type IgnoredIn = (object: KubeObject, live: KubeObject) => Place[];

const JQ_TIMEOUT_MS = 1000;

/** Argo CD passes over an expression that fails, or that takes longer than a second. */
async function jqPlaces(): Promise<(expression: string, object: KubeObject) => Place[]> {
  const jq = await (await import('jq-wasm/inline')).loadJq();
  const endless = new Set<string>();
  return (expression, object) => {
    const run = (): string => jq.raw(stringifyJson(object), `[path(${expression})]`, ['-c']).stdout;
    try {
      const output = endless.has(expression)
        ? ''
        : (runInNewContext('run()', { run }, { timeout: JQ_TIMEOUT_MS }) as string);
      return listAt(tryParseJson(output)).filter(isList) as Step[][];
    } catch {
      endless.add(expression);
      return [];
    }
  };
}

function isOwnedBy(managers: readonly string[], live: KubeObject, place: Place): boolean {
  let sets = managedEntries(live).flatMap(({ manager = '', fieldsV1 = {} }) =>
    managers.includes(manager) ? [fieldsV1] : [],
  );
  for (const [depth, step] of place.entries()) {
    // A set with nothing under it owns the whole value.
    if (depth > 0 && sets.some(isEmpty)) return true;
    const item = valueAt(live, place.slice(0, depth + 1)) ?? null;
    sets = within(sets, (set) => (typeof step === 'string' ? fieldOf(set, step) : itemOf(set, item)));
  }
  return sets.length > 0;
}

/**
 * The Application's own rules, and those of argocd-cm. Its keys end in `all`, `KIND` or `GROUP_KIND`, and each takes the
 * place of that kind's entry in the older `resource.customizations`.
 */
function rulesOf(application: KubeObject, settings: ArgoSettings): Json[] {
  const older = entriesOf(recordAt(yamlSetting(settings, 'resource.customizations'))).map(
    ([name, entry]): [string, Json | undefined] => [
      name,
      yamlIn(textAt(entry, 'ignoreDifferences'), 'resource.customizations'),
    ],
  );
  const newer = Object.keys(settings.data ?? {}).flatMap((key): typeof older => {
    const name = /^resource\.customizations\.ignoreDifferences\.(.+)$/.exec(key)?.[1];
    return name ? [[name === 'all' ? '*/*' : name.replace('_', '/'), yamlSetting(settings, key)]] : [];
  });
  const general = [...new Map([...older, ...newer])].map(([name, rule]) => {
    const [kind, group = ''] = name.split('/').reverse();
    return { ...recordAt(rule), group, kind };
  });
  return [...listAt(application, 'spec', 'ignoreDifferences'), ...general];
}

export async function ignoredBy(rules: readonly Json[]): Promise<IgnoredIn> {
  const byJq = rules.some((rule) => textsAt(rule, 'jqPathExpressions').length > 0)
    ? await jqPlaces()
    : undefined;
  return (object, live) => {
    const id = idOf(object);
    const isAbout = (rule: Json): boolean =>
      (['group', 'kind'] as const).every((key) => matchesGlob(textAt(rule, key) ?? '', id[key])) &&
      (['namespace', 'name'] as const).every((key) => (textAt(rule, key) || id[key]) === id[key]);
    return rules
      .filter(isAbout)
      .flatMap((rule) => {
        const managers = textsAt(rule, 'managedFieldsManagers');
        return [
          ...textsAt(rule, 'jsonPointers').map((pointer) => stepsIn(object, pointer)),
          ...textsAt(rule, 'jqPathExpressions').flatMap((expression) => byJq?.(expression, object) ?? []),
          ...[...leavesIn(managers.length > 0 ? object : undefined)]
            .map(([, place]) => place)
            .filter((place) => isOwnedBy(managers, live, counterpartIn(live, object, place))),
        ];
      })
      .filter((place) => place.length > 0 && valueAt(object, place) !== undefined);
  };
}

export const ignoredDifferences = (application: KubeObject, settings: ArgoSettings): Promise<IgnoredIn> =>
  ignoredBy(rulesOf(application, settings));

/** Later list items go first, so that no removal moves another place. */
export const withoutPlaces = (object: KubeObject, places: readonly Place[]): KubeObject =>
  [...indexBy(places, toPointer)]
    .sort(([a], [b]) => b.localeCompare(a, 'en', { numeric: true }))
    .reduce((rest, [, place]) => setAt(rest, place, undefined), object);

/**
 * The lists that have an ignored field in them. For a kind that client-go does not know, Argo CD copies such fields with a
 * JSON merge patch, which can only take a list whole.
 */
export function listsKeptWhole(live: KubeObject, ignoredIn: IgnoredIn): Place[] {
  const { group } = idOf(live);
  if (isBuiltInGroup(group) && !/^api(?:extensions|registration)\./.test(group)) return [];
  const lists = ignoredIn(normalise(live), live).flatMap((place) => {
    const item = place.findIndex((step) => typeof step === 'number');
    return item < 0 ? [] : [place.slice(0, item)];
  });
  return [...indexBy(lists, toPointer).values()];
}

/** What a sync with `RespectIgnoreDifferences` sends. */
export const withIgnoredRespected = (
  desired: KubeObject,
  live: KubeObject,
  ignoredIn: IgnoredIn,
): KubeObject =>
  listsKeptWhole(live, ignoredIn).reduce(
    (object, place) => setAt(object, place, valueAt(live, place)),
    withIgnoredFromLive(desired, live, ignoredIn),
  );

/** The manifest with the live values in its ignored fields. */
export function withIgnoredFromLive(desired: KubeObject, live: KubeObject, ignoredIn: IgnoredIn): KubeObject {
  const content = normalise(live);
  const unset = ignoredIn(desired, live).filter(
    (place) => valueAt(content, counterpartIn(content, desired, place)) === undefined,
  );
  return ignoredIn(content, live).reduce(
    (object, place) => {
      const [value, own] = [valueAt(content, place), counterpartIn(object, content, place)];
      const item = place.findLastIndex((step) => typeof step === 'number');
      const [ours, theirs] = [
        listAt(valueAt(object, own.slice(0, item))),
        listAt(valueAt(content, place.slice(0, item))),
      ];
      const key = item < 0 ? undefined : commonKey(ours, theirs);
      const [ourItem, theirItem] = [ours[Number(own[item])], theirs[Number(place[item])] ?? null];
      if (item < 0 || (ourItem !== undefined && key?.(ourItem) === key?.(theirItem)))
        return setAt(object, own, value);
      // The manifest lacks the list item. It gets a whole one, but no part of one.
      return item === place.length - 1 ? setAt(object, own.slice(0, item), [...ours, theirItem]) : object;
    },
    withoutPlaces(desired, unset),
  );
}
