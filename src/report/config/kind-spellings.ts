// A rule may spell a kind in any way that kubectl takes: `ConfigMap`, `configmaps`, `cm`, `deploy.apps`, `Job.v1.batch`.
import { isKindMeant, type ObjectFilter } from '../../objects/diff/field-rules.ts';
import { builtInKinds, type KindNames, usualPlural } from '../../model/built-in-kinds.ts';
import { indexBy, unique } from '../../model/collections.ts';
import { kindDefinedBy } from '../../model/crd.ts';
import { type GroupKind, idOf, isKind, kindKey } from '../../model/identity.ts';
import { recordAt, textAt, textsAt } from '../../model/json.ts';
import { CRD } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import type { Config } from './config.ts';

/** The names of a package's kinds: those that its CRDs declare, and the usual plural of each object's. */
export function kindsAmong(
  objects: readonly (KubeObject | undefined)[],
  ids: readonly GroupKind[],
): KindNames[] {
  const declared = objects
    .filter((object): object is KubeObject => object !== undefined && isKind(idOf(object), CRD))
    .map((crd) => {
      const names = recordAt(crd, 'spec', 'names');
      return {
        ...kindDefinedBy(crd),
        plural: textAt(names, 'plural') ?? '',
        aliases: [textAt(names, 'singular') ?? '', ...textsAt(names, 'shortNames')],
        categories: textsAt(names, 'categories'),
      };
    });
  const used = [...indexBy(ids, kindKey).values()];
  return [
    ...declared,
    ...used.map(({ group, kind }) => ({
      group,
      kind,
      plural: usualPlural(kind),
      aliases: [],
      categories: [],
    })),
  ];
}

function isSpelled(word: string, { group, kind, plural, aliases, categories }: KindNames): boolean {
  const [name = '', ...qualifiers] = word.toLowerCase().split('.');
  if (qualifiers.length === 0 && categories.includes(name)) return true;
  const wanted = /^v\d+(?:(?:alpha|beta)\d+)?$/.test(qualifiers[0] ?? '') ? qualifiers.slice(1) : qualifiers;
  // kubectl takes the start of a group for the group, and a final dot for the core group.
  const isInGroup =
    wanted.length === 0 || (wanted.join('') === '' ? group === '' : group.startsWith(wanted.join('.')));
  return name !== '' && isInGroup && [kind.toLowerCase(), plural, ...aliases].includes(name);
}

/**
 * The config with each rule's kinds also in the form that rules are matched in, and a notice for those that are not
 * among `known` or the built-in kinds.
 */
export function resolveKinds(config: Config, known: () => readonly KindNames[]): Config {
  if ([...config.deny, ...config.ignore, ...config.mask].every(({ kinds }) => !kinds)) return config;
  const all = [...known(), ...builtInKinds()];
  const unknown = new Set<string>();
  const resolveWord = (word: string): string[] => {
    const meant = all.filter((kind) => isSpelled(word, kind)).map(({ group, kind }) => `${kind}.${group}`);
    if (meant.length === 0 && !all.some((kind) => isKindMeant(word, kind))) unknown.add(`"${word}"`);
    return [word, ...meant];
  };
  const resolveRule = <T extends ObjectFilter>(rule: T): T => ({
    ...rule,
    kinds:
      rule.kinds &&
      unique(rule.kinds.flatMap((list) => list.split(',').flatMap((word) => resolveWord(word.trim())))),
  });
  const rules = {
    deny: config.deny.map(resolveRule),
    ignore: config.ignore.map(resolveRule),
    mask: config.mask.map(resolveRule),
  };
  const notice = {
    code: 'unknown-rule-kind' as const,
    message: `The config has a rule for ${enumerate([...unknown], 20)}, which is no known kind, so it matches nothing. Check the spelling.`,
  };
  return { ...config, ...rules, notices: [...config.notices, ...(unknown.size > 0 ? [notice] : [])] };
}

/** The rules as two clusters spell them, together. */
export function withKindsOf(config: Config, resolved: Config): Config {
  const join = <T extends ObjectFilter>(ours: readonly T[], theirs: readonly T[]): T[] =>
    theirs.map((rule, index) => ({
      ...rule,
      kinds: rule.kinds && unique([...rule.kinds, ...(ours[index]?.kinds ?? [])]),
    }));
  return {
    ...resolved,
    deny: join(config.deny, resolved.deny),
    ignore: join(config.ignore, resolved.ignore),
    mask: join(config.mask, resolved.mask),
  };
}
