import { sidesOf, type WriteAction } from '../../model/action.ts';
import { groupBy, oncePer, unique } from '../../model/collections.ts';
import { finding } from '../../model/finding.ts';
import { isKind, keyOf, qualifiedName } from '../../model/identity.ts';
import { canonicalJson } from '../../model/json-text.ts';
import { entriesOf, type Json, listAt, recordAt, textAt, textsAt } from '../../model/json.ts';
import { RBAC_GROUP } from '../../model/kinds.ts';
import { ABSENT, foundValue } from '../../model/lookup.ts';
import type { KubeObject } from '../../model/object.ts';
import { roleOf } from '../../model/rbac.ts';
import { enumerate } from '../../model/words.ts';
import type { FindingRule, World } from './world.ts';

const covers = (held: readonly string[], wanted: string): boolean =>
  held.some(
    (word) =>
      word === wanted ||
      word === '*' ||
      (word.startsWith('*/') && wanted.endsWith(word.slice(1))) ||
      (word.startsWith('/') && word.endsWith('*') && wanted.startsWith(word.slice(0, -1))),
  );

/** What `after` allows and `before` does not, such as "get, list on secrets". */
function gainedRights(before: readonly Json[], after: readonly Json[]): string[] {
  const gains = after.flatMap((rule) => {
    const names = textsAt(rule, 'resourceNames');
    const targets = [
      ...textsAt(rule, 'apiGroups').flatMap((group) =>
        textsAt(rule, 'resources').map((resource) => ({
          label: group ? resource.replace(/^[^/]*/, (plural) => `${plural}.${group}`) : resource,
          isIn: (old: Json) =>
            covers(textsAt(old, 'apiGroups'), group) && covers(textsAt(old, 'resources'), resource),
        })),
      ),
      ...textsAt(rule, 'nonResourceURLs').map((url) => ({
        label: url,
        isIn: (old: Json) => covers(textsAt(old, 'nonResourceURLs'), url),
      })),
    ];
    const hasName = (old: Json, name: string | undefined): boolean =>
      textsAt(old, 'resourceNames').length === 0 ||
      (name !== undefined && textsAt(old, 'resourceNames').includes(name));
    return targets.flatMap(({ label, isIn }) =>
      (names.length > 0 ? names : [undefined]).flatMap((name) =>
        textsAt(rule, 'verbs')
          .filter(
            (verb) =>
              !before.some((old) => isIn(old) && hasName(old, name) && covers(textsAt(old, 'verbs'), verb)),
          )
          .map((verb) => ({ verb, on: name === undefined ? label : `${label}/${name}` })),
      ),
    );
  });
  const phrases = [...groupBy(gains, ({ on }) => on)].map(
    ([on, same]) => `${unique(same.map(({ verb }) => verb)).join('/')} on ${on}`,
  );
  return phrases.sort((a, b) => Number(SENSITIVE.test(b)) - Number(SENSITIVE.test(a)));
}

const SENSITIVE =
  /\*|\b(?:secrets|escalate|bind|impersonate|pods\/exec|nodes\/proxy|serviceaccounts\/token)\b/;
const BINDINGS = ['RoleBinding', 'ClusterRoleBinding'].map((kind) => ({ group: RBAC_GROUP, kind }));

const subjectsOf = (binding: KubeObject | undefined): string[] =>
  listAt(binding, 'subjects').map(
    (subject) =>
      `${textAt(subject, 'kind')} ${qualifiedName({ namespace: textAt(subject, 'namespace') ?? '', name: textAt(subject, 'name') ?? '' })}`,
  );

async function byBinding(action: WriteAction, world: World): Promise<string | undefined> {
  const [{ id, updated: binding }, { original }] = [action, sidesOf(action)];
  const roleId = roleOf(binding);
  const isSameRole = original !== undefined && keyOf(roleOf(original)) === keyOf(roleId);
  const [role, formerRole] = await Promise.all([
    world.after.get(roleId),
    original && !isSameRole ? world.now.get(roleOf(original)) : ABSENT,
  ]);
  const rules = listAt(foundValue(role), 'rules');
  const isNarrowing =
    isSameRole ||
    (role.state === 'found' &&
      formerRole.state === 'found' &&
      gainedRights(listAt(formerRole.value, 'rules'), rules).length === 0);
  const gaining = subjectsOf(binding).filter(
    (subject) => !(isNarrowing && subjectsOf(original).includes(subject)),
  );
  const rights = enumerate(gainedRights([], rules), 3);
  return gaining.length === 0
    ? undefined
    : `It gives ${enumerate(gaining)} the ${roleId.kind} ${roleId.name} ${id.namespace ? `in ${id.namespace}` : 'in the whole cluster'}${rights && `: ${rights}`}.`;
}

const newlyBoundRoles = oncePer(
  (world: World) => new Set(BINDINGS.flatMap(world.arriving).map((binding) => keyOf(roleOf(binding)))),
);

function byRole(action: WriteAction, world: World): string | undefined {
  const [{ id, type, updated: role }, { original }] = [action, sidesOf(action)];
  const selectors = (object: KubeObject | undefined): string[] =>
    listAt(object, 'aggregationRule', 'clusterRoleSelectors').map(canonicalJson);
  if (selectors(role).some((selector) => !selectors(original).includes(selector)))
    return 'It takes in the rules of more ClusterRoles.';
  const aggregatedInto = (object: KubeObject | undefined): string[] =>
    entriesOf(recordAt(object, 'metadata', 'labels')).flatMap(
      ([key, value]) => (value === 'true' && /aggregate-to-(.+)/.exec(key)?.[1]) || [],
    );
  const joins = aggregatedInto(role).filter((name) => !aggregatedInto(original).includes(name));
  const gains = gainedRights(joins.length > 0 ? [] : listAt(original, 'rules'), listAt(role, 'rules'));
  if (gains.length === 0) return undefined;
  if (joins.length > 0)
    return `It adds to the ${joins.length === 1 ? 'role' : 'roles'} ${enumerate(joins)}: ${enumerate(gains)}.`;
  // A new role's ordinary rights are told once, on the new binding that hands them out.
  const isToldByBinding = newlyBoundRoles(world).has(keyOf(id));
  return type === 'Create' && isToldByBinding && !SENSITIVE.test(gains[0] ?? '')
    ? undefined
    : `It ${type === 'Create' ? 'grants' : 'now also grants'} ${enumerate(gains)}.`;
}

export const rbacPrivilege: FindingRule = async (action, world) => {
  if (action.id.group !== RBAC_GROUP || action.type === 'Delete') return [];
  const message = BINDINGS.some((kind) => isKind(action.id, kind))
    ? await byBinding(action, world)
    : byRole(action, world);
  return message ? [finding('privilege', message)] : [];
};
