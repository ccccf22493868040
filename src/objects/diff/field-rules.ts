// The config's `ignore` and `mask` rules: which objects, and which of their fields.
import type { GroupKind, ObjectId } from '../../model/identity.ts';
import type { FieldPath } from './field-path.ts';

/** Each list holds patterns, in which `*` is any text. A list that is absent takes in every object. */
export interface ObjectFilter {
  readonly kinds?: readonly string[];
  readonly namespaces?: readonly string[];
  readonly names?: readonly string[];
}

export interface FieldRule extends ObjectFilter {
  /** Absent for the whole object. */
  readonly paths?: readonly FieldPath[];
}

/** Without a regular expression, which a pattern from a pull request could make slow. */
export function isLike(text: string, pattern: string): boolean {
  const [head = '', ...parts] = pattern.split('*');
  const tail = parts.pop();
  if (tail === undefined) return text === pattern;
  let position = text.startsWith(head) ? head.length : -1;
  for (const part of parts)
    position =
      position < 0 || !text.includes(part, position) ? -1 : text.indexOf(part, position) + part.length;
  return position >= 0 && text.length - tail.length >= position && text.endsWith(tail);
}

/** `Kind` is of any group, `Kind.group` of that one, and `Kind.` of the core group. */
export const isKindMeant = (pattern: string, { group, kind }: GroupKind): boolean =>
  [kind, group ? `${kind}.${group}` : pattern.endsWith('.') ? `${kind}.` : kind].some((name) =>
    isLike(name.toLowerCase(), pattern.toLowerCase()),
  );

export function takesIn({ kinds, namespaces, names }: ObjectFilter, id: ObjectId): boolean {
  return (
    (kinds?.some((pattern) => isKindMeant(pattern, id)) ?? true) &&
    (namespaces?.some((pattern) => isLike(id.namespace, pattern)) ?? true) &&
    (names?.some((pattern) => isLike(id.name, pattern)) ?? true)
  );
}

export const pathsFor = (rules: readonly FieldRule[], id: ObjectId): FieldPath[] =>
  rules.filter((rule) => takesIn(rule, id)).flatMap(({ paths }) => paths ?? []);

export const coversWhole = (rules: readonly FieldRule[], id: ObjectId): boolean =>
  rules.some((rule) => !rule.paths && takesIn(rule, id));
