// The server stores a CRD that wants a name which another of its group has, and then never serves it.
import { type Action, errorResult, isWrite, withFindings, withResult } from '../../model/action.ts';
import type { KindNames } from '../../model/built-in-kinds.ts';
import { kindDefinedBy } from '../../model/crd.ts';
import { finding } from '../../model/finding.ts';
import { isKind, keyOf } from '../../model/identity.ts';
import { recordAt, textAt, textsAt } from '../../model/json.ts';
import { CRD } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import type { AppContext } from '../context.ts';

/** A kind must differ from the other kinds, and each other name from all the other names. */
const namesOf = ({ kind, plural, aliases }: KindNames): string[] => [
  `kind "${kind}"`,
  ...[plural, ...aliases].filter(Boolean).map((name) => `name "${name}"`),
];

function declaredBy(crd: KubeObject): KindNames {
  const names = recordAt(crd, 'spec', 'names');
  const aliases = [textAt(names, 'singular') ?? '', ...textsAt(names, 'shortNames')];
  return { ...kindDefinedBy(crd), plural: textAt(names, 'plural') ?? '', aliases, categories: [] };
}

/** `actions` are in apply order: the first CRD to want a name gets it. */
export function checkCrdNames(actions: readonly Action[], { cluster }: AppContext): readonly Action[] {
  const written = actions.filter(isWrite).filter(({ id }) => isKind(id, CRD));
  if (written.length === 0) return actions;
  const rewritten = new Set(written.map(({ id }) => id.name));
  const owners = new Map<string, string>();
  const take = (kind: KindNames): void =>
    namesOf(kind).forEach((name) => owners.set(`${kind.group} ${name}`, `${kind.plural}.${kind.group}`));
  cluster.mapper.kinds.filter(({ plural, group }) => !rewritten.has(`${plural}.${group}`)).forEach(take);

  const clashes = new Map<string, { readonly why: string; readonly isNew: boolean }>();
  for (const { id, updated, type } of [
    ...written.filter(({ live }) => live),
    ...written.filter(({ live }) => !live),
  ]) {
    const kind = declaredBy(updated);
    const taken = namesOf(kind).find((name) => owners.has(`${kind.group} ${name}`));
    if (taken)
      clashes.set(keyOf(id), {
        why: `${owners.get(`${kind.group} ${taken}`)} has the ${taken} already`,
        isNew: type === 'Create',
      });
    else take(kind);
  }
  return actions.map((action) => {
    const own = clashes.get(keyOf(action.id));
    const effect = own?.isNew ? 'It is stored and never served' : 'It is served under its old names';
    if (own)
      return withFindings(action, [
        finding('crd-affects-objects', `${effect}, because ${own.why}. Choose another.`),
      ]);
    const need = action.needs.map((key) => clashes.get(key)).find((clash) => clash?.isNew);
    return need && isWrite(action)
      ? withResult(
          action,
          errorResult('unknown-kind', `Its CRD will not be served, because ${need.why}. Choose another.`),
        )
      : action;
  });
}
