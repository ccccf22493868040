// Decides which objects hold values that must not be printed.
import { type FieldPath, spotsOf } from '../diff/field-path.ts';
import { type FieldRule, pathsFor } from '../diff/field-rules.ts';
import type { Action } from '../../model/action.ts';
import type { ObjectId } from '../../model/identity.ts';
import { SECRET } from '../../model/kinds.ts';
import { annotationOf, type KubeObject, MUTATION } from '../../model/object.ts';

export interface Secrecy {
  readonly showSecrets: boolean;
  /** More fields to hide than Secrets' values, from the config. */
  readonly mask: readonly FieldRule[];
}

/**
 * Whether a message about this object could give away a hidden value. `versions` are the forms of it that a server has
 * seen; with none, any mask rule that selects the object counts.
 */
export function isSensitive(
  { showSecrets, mask }: Secrecy,
  id: ObjectId,
  versions: readonly (KubeObject | undefined)[] = [],
): boolean {
  if (showSecrets) return false;
  const known = versions.filter((object) => object !== undefined);
  const isThere = (path: FieldPath): boolean =>
    known.length === 0 || known.some((object) => spotsOf(path, object, undefined).length > 0);
  // An apply-time mutation can copy a Secret's value into any object, also by way of others.
  const mayHoldCopy = known.some((object) => annotationOf(object, MUTATION) !== undefined);
  return id.kind === SECRET.kind || mayHoldCopy || pathsFor(mask, id).some(isThere);
}

/** The same for a planned object, which may also hold values that were made from a Secret's. */
export const hasHiddenValues = (
  secrecy: Secrecy,
  { id, desired, live, hiddenValues = [] }: Action,
): boolean => isSensitive(secrecy, id, [desired, live]) || (hiddenValues.length > 0 && !secrecy.showSecrets);

/** Ends a message from which the server's own words were left out. */
export const WITHHELD = 'The rest may quote a hidden value; --show-secrets prints it.';
