import { idOf, named, type ObjectId } from './identity.ts';
import { textAt } from './json.ts';
import { RBAC_GROUP, ROLE } from './kinds.ts';
import type { KubeObject } from './object.ts';

/** The Role or ClusterRole that a binding refers to. */
export function roleOf(binding: KubeObject): ObjectId {
  const kind = textAt(binding, 'roleRef', 'kind') ?? '';
  return named(
    { group: RBAC_GROUP, kind },
    kind === ROLE.kind ? idOf(binding).namespace : '',
    textAt(binding, 'roleRef', 'name') ?? '',
  );
}
