// The patterns of --only and --accept.
import type { ObjectId } from '../model/identity.ts';
import { isLike, takesIn } from '../objects/diff/field-rules.ts';

/** `KIND/NAME` or `KIND/NAMESPACE/NAME`. One word alone is a kind or a name. */
export function namesObject(pattern: string, id: ObjectId): boolean {
  const [kind = '', ...rest] = pattern.split('/');
  const [name, namespace = '*'] = rest.toReversed();
  return name === undefined
    ? takesIn({ kinds: [kind] }, id) || isLike(id.name, kind)
    : rest.length <= 2 && takesIn({ kinds: [kind], namespaces: [namespace], names: [name] }, id);
}

/** A name without its `CLUSTER:` means the app in every cluster, as an object's pattern does. */
export const namesApp = (pattern: string, app: string | undefined): boolean =>
  app !== undefined && (isLike(app, pattern) || isLike(app.slice(app.lastIndexOf(':') + 1), pattern));
