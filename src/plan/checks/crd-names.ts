// The server stores a CRD that wants a name which another of its group has, and then never serves it.
import { type Action, errorResult, isWrite, withFindings, withResult } from '../../model/action.ts';
import type { KindNames } from '../../model/built-in-kinds.ts';
import { kindDefinedBy } from '../../model/crd.ts';
import { finding } from '../../model/finding.ts';
import { isKind, keyOf } from '../../model/identity.ts';
import { recordAt, textAt, textsAt } from '../../model/json.ts';
import { CRD } from '../../model/kinds.ts';
import { describeSource, type KubeObject } from '../../model/object.ts';

/** A kind must differ from the other kinds and list kinds, and each other name from all the other names. */
const namesOf = ({ kind, plural, aliases }: KindNames, listKind = `${kind}List`): string[] => [
  ...[kind, listKind].map((name) => `kind "${name}"`),
  ...[plural, ...aliases].filter(Boolean).map((name) => `name "${name}"`),
];

function namesWantedBy(crd: KubeObject): string[] {
  const [names, kind] = [recordAt(crd, 'spec', 'names'), kindDefinedBy(crd)];
  const aliases = [textAt(names, 'singular') || kind.kind.toLowerCase(), ...textsAt(names, 'shortNames')];
  const plural = textAt(names, 'plural') ?? '';
  return namesOf({ ...kind, plural, aliases, categories: [] }, textAt(names, 'listKind'));
}

interface Clash {
  readonly why: string;
  readonly isNew: boolean;
  /** Both CRDs are new, so whichever the server sees second loses, and no plan can say which that is. */
  readonly isWithinChange: boolean;
}

/** `actions` are in apply order: the first CRD to want a name gets it. `served` are the kinds that the cluster has. */
export function checkCrdNames(actions: readonly Action[], served: readonly KindNames[]): readonly Action[] {
  const written = actions.filter(isWrite).filter(({ id }) => isKind(id, CRD));
  if (written.length === 0) return actions;
  const rewritten = new Set(written.map(({ id }) => id.name));
  const owners = new Map<string, { readonly title: string; readonly isNew: boolean }>();
  for (const kind of served.filter(({ plural, group }) => !rewritten.has(`${plural}.${group}`)))
    for (const name of namesOf(kind))
      owners.set(`${kind.group} ${name}`, { title: `${kind.plural}.${kind.group}`, isNew: false });

  const clashes = new Map<string, Clash>();
  for (const { id, updated, live, source } of written.toSorted((a, b) => Number(!a.live) - Number(!b.live))) {
    const [{ group }, names] = [kindDefinedBy(updated), namesWantedBy(updated)];
    const taken = names.find((name) => owners.has(`${group} ${name}`));
    const owner = owners.get(`${group} ${taken}`);
    const title = source ? `${id.name} (${describeSource(source)})` : id.name;
    if (owner)
      clashes.set(keyOf(id), {
        why: `${owner.title} has the ${taken} ${owner.isNew ? 'too' : 'already'}`,
        isNew: !live,
        isWithinChange: owner.isNew,
      });
    else for (const name of names) owners.set(`${group} ${name}`, { title, isNew: !live });
  }
  return actions.map((action) => {
    const own = clashes.get(keyOf(action.id));
    if (own?.isWithinChange)
      return withResult(
        action,
        errorResult('collision', `${own.why}, and the server serves only one of the two. Choose another.`),
      );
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
