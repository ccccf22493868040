// What an AppProject forbids its Applications.
import { describeId, idOf, kindKey, type ObjectId } from '../../model/identity.ts';
import { at, listAt, textAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { matchesGlob } from './settings.ts';

/** Why the project does not let the Application deploy this object, as a sentence. */
export function projectRefusal(project: KubeObject | undefined, id: ObjectId): string | undefined {
  if (!project) return undefined;
  const scope = id.namespace ? 'namespace' : 'cluster';
  const lists = (list: string): boolean =>
    listAt(project, 'spec', list).some(
      (entry) =>
        (['group', 'kind'] as const).every((key) => matchesGlob(textAt(entry, key) ?? '', id[key])) &&
        matchesGlob(textAt(entry, 'name') || '*', id.name),
    );
  const allowsAll = id.namespace !== '' && at(project, 'spec', 'namespaceResourceWhitelist') === undefined;
  const namespaces = listAt(project, 'spec', 'destinations').map((entry) => textAt(entry, 'namespace') ?? '');
  // The server is not compared, so a namespace that is allowed in any cluster passes.
  const isDestination = namespaces.some((pattern) =>
    pattern.startsWith('!')
      ? !matchesGlob(pattern.slice(1), id.namespace)
      : matchesGlob(pattern, id.namespace),
  );
  const what =
    lists(`${scope}ResourceBlacklist`) || !(allowsAll || lists(`${scope}ResourceWhitelist`))
      ? `the kind ${kindKey(id)}`
      : id.namespace && !isDestination && `the namespace "${id.namespace}"`;
  return what
    ? `${describeId(idOf(project))} does not permit ${what}, which fails the sync. Allow it there.`
    : undefined;
}
