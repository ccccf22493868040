// A Kustomization's `postBuild` variables. Follows kustomize/kustomize_varsub.go of fluxcd/pkg, as in Flux 2.8.
import { UserError } from '../../model/errors.ts';
import type { Notice } from '../../model/finding.ts';
import { describeId, idOf, isKind } from '../../model/identity.ts';
import { entriesOf, recordAt } from '../../model/json.ts';
import { SECRET } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { Variant } from '../../renderers/variants.ts';
import type { ReferencedData } from './references.ts';

export interface PostBuild {
  /** Undefined if nothing sets it. */
  valueOf(name: string): string | undefined;
  /** With no variable at all, Flux skips the substitution, and even `$$` stays. */
  readonly isSkipped: boolean;
  readonly notices: readonly Notice[];
}

const VARIABLE_NAME = /^[_A-Za-z]\w*$/;

export function postBuildOf(
  kustomization: KubeObject,
  references: readonly ReferencedData[],
  variant: Variant,
): PostBuild {
  const [postBuild, title] = [recordAt(kustomization, 'spec', 'postBuild'), describeId(idOf(kustomization))];
  const values = new Map<string, () => string>();
  const unread: { readonly why: string; readonly isSecret: boolean; readonly overrides: boolean }[] = [];
  for (const { id, isOptional, state, why, entries, standIns } of references) {
    const isSecret = isKind(id, SECRET);
    if (state === 'absent' && !isOptional)
      throw new UserError(
        `${title} takes variables from ${describeId(id)}, which does not exist. Add it, or make it optional.`,
      );
    if (why) unread.push({ why, isSecret, overrides: values.size > 0 });
    for (const [name, value] of entries) {
      const text = value.replaceAll('\n', '');
      values.set(name, () =>
        standIns.has(name)
          ? variant.unknown(value, `The value of \${${name}} is not known.`, isSecret)
          : isSecret
            ? variant.secret(Buffer.from(text)).toString()
            : text,
      );
    }
  }
  for (const [name, value] of entriesOf(recordAt(postBuild, 'substitute')))
    values.set(name, () => String(value ?? '').replaceAll('\n', ''));
  if ([...values.keys()].some((name) => !VARIABLE_NAME.test(name)))
    throw new UserError(
      `${title} has a variable whose name is not letters, digits and "_", which fails the build even if it is not used. Rename it.`,
    );

  const [first] = unread;
  return {
    valueOf: (name) =>
      values.get(name)?.() ??
      (first &&
        variant.unknown(
          name,
          first.why,
          unread.some(({ isSecret }) => isSecret),
        )),
    isSkipped: values.size === 0 && !first && postBuild.substituteStrategy !== 'Always',
    notices: unread
      .filter(({ overrides }) => overrides)
      .map(({ why }) => ({
        code: 'unknown-values',
        message: `${why} It is taken not to override the variables before it.`,
      })),
  };
}
