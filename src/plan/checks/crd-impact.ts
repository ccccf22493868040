// What a changed schema does to the objects that exist already.
import { conform, schemaOf } from '../../objects/crd/conform.ts';
import { type Action, isChange, type Update, withFindings, type WriteAction } from '../../model/action.ts';
import { resourceDefinedBy, servedVersion, servedVersions, storageVersion } from '../../model/crd.ts';
import { type Finding, finding } from '../../model/finding.ts';
import { idOf, isKind, keyOf, qualifiedName } from '../../model/identity.ts';
import { isEqual, textAt } from '../../model/json.ts';
import { CRD } from '../../model/kinds.ts';
import { asSentence, count, enumerate } from '../../model/words.ts';
import type { AppContext } from '../context.ts';
import type { Facts } from '../facts.ts';

async function impactOn(
  crd: Update,
  version: string,
  handled: ReadonlySet<string>,
  { facts }: AppContext,
): Promise<Finding[]> {
  const [before, after] = [
    schemaOf(servedVersion(crd.original, version)),
    schemaOf(servedVersion(crd.updated, version)),
  ];
  if (isEqual(before, after)) return [];
  const listed = await facts.objectsOf(resourceDefinedBy(crd.original, version));
  if (!listed.ok)
    return [
      finding(
        'unverified',
        `What the new schema does to existing objects is not known: ${asSentence(listed.failure.message)}`,
      ),
    ];
  const objects = listed.value.items.filter((object) => !handled.has(keyOf(idOf(object))));
  if (objects.length === 0) return [];

  const { validateObjects } = await import('../../objects/crd/validate.ts');
  const conformed = objects.map((object) => conform(object, after));
  const [old, fresh] = [
    validateObjects(before, objects).violations,
    validateObjects(
      after,
      conformed.map(({ object }) => object),
    ).violations,
  ];
  const newlyBroken = fresh.map((violations, index) =>
    violations
      .map(({ message }) => message)
      .filter((message) => !old[index]?.some((known) => known.message === message)),
  );
  const tell = (effects: readonly (readonly string[])[], verb: string): Finding[] => {
    const hit = objects.flatMap((object, index) =>
      effects[index]?.length ? [`${qualifiedName(idOf(object))} (${enumerate(effects[index], 2)})`] : [],
    );
    return hit.length > 0
      ? [
          finding(
            'crd-affects-objects',
            `${count(hit.length, 'existing object')} will ${verb}: ${enumerate(hit)}.`,
          ),
        ]
      : [];
  };
  return [
    ...tell(
      conformed.map(({ pruned }) => pruned),
      'lose fields',
    ),
    ...tell(newlyBroken, 'become invalid'),
  ];
}

/** The version at which the existing objects are held against the new schema. */
function comparedVersion({ original, updated }: Update): string | undefined {
  const stayServed = servedVersions(original)
    .map((entry) => textAt(entry, 'name') ?? '')
    .filter((name) => servedVersion(updated, name));
  return stayServed.find((name) => name === storageVersion(original)) ?? stayServed[0];
}

/** Once a new schema is installed, the objects as they were can no longer be read. */
export async function readObjectsUnder(action: WriteAction, facts: Facts): Promise<void> {
  const version = action.type === 'Update' && isKind(action.id, CRD) ? comparedVersion(action) : undefined;
  if (version && action.live) await facts.objectsOf(resourceDefinedBy(action.live, version));
}

/**
 * Adds findings to each updated CRD. Objects that the plan writes or deletes are left out, since they have actions of
 * their own.
 */
export async function markCrdImpact(
  actions: readonly Action[],
  pruned: readonly Action[],
  context: AppContext,
): Promise<readonly Action[]> {
  if (!actions.some(({ id, type }) => type === 'Update' && isKind(id, CRD))) return actions;
  const handled = new Set([...actions, ...pruned].filter(isChange).map(({ id }) => keyOf(id)));
  return Promise.all(
    actions.map(async (action) => {
      if (action.type !== 'Update' || !isKind(action.id, CRD)) return action;
      const version = comparedVersion(action);
      return version ? withFindings(action, await impactOn(action, version, handled, context)) : action;
    }),
  );
}
