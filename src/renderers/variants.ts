// A render can take in values that are not known, and values that are secret. No analysis of a template tells where
// those end up, so the input is rendered again with other values in their place, and the results are compared.
import { remember } from '../model/collections.ts';
import { digestOf } from '../model/digest.ts';
import { orUserError, Unrendered, UserError } from '../model/errors.ts';
import { idOf, keyOf, type ObjectId } from '../model/identity.ts';
import type { Json } from '../model/json.ts';
import type { KubeObject, Manifest } from '../model/object.ts';
import { decoyFor } from '../objects/secrets/decoys.ts';
import { WITHHELD } from '../objects/secrets/secrecy.ts';
import { withSecretsHidden, withUnknownsMarked } from './compare-renders.ts';

/** One render's view of such values. It notes what it was asked for, which decides whether more renders are needed. */
export class Variant {
  readonly unknownBecause = new Set<string>();
  readonly secretValues = new Set<string>();
  readonly needs = { other: false, decoy: false, secrecy: false };
  /** It has read an object with values that another render made up. */
  hasReadRandom = false;
  readonly #decoys = new Map<string, Buffer>();

  constructor(readonly name: 'actual' | 'other' | 'decoy') {}

  /** The render makes up values of its own. */
  expectRandom(): void {
    this.needs.other = true;
  }

  /** A stand-in for a value that is picked later and changes nothing else, such as the hash of a commit to come. */
  later(what: string): string {
    this.needs.other = true;
    return this.name === 'other'
      ? `other${digestOf(what, 'other').slice(0, 14)}z`
      : `unknown${digestOf(what).slice(0, 9)}`;
  }

  /** A stand-in that is the same for the same `what`. It passes for a name and for base64. `why` is a sentence. */
  unknown(what: string, why: string, isSecret: boolean): string {
    this.unknownBecause.add(why);
    this.needs.secrecy ||= isSecret;
    return this.later(what);
  }

  /** A Secret's value that the render could have used. An earlier one may have. */
  knowsSecret(value: string): void {
    this.secretValues.add(value);
  }

  secret(value: Buffer): Buffer {
    this.needs.decoy = true;
    this.secretValues.add(value.toString()).add(value.toString('base64'));
    return this.name === 'decoy'
      ? remember(this.#decoys, value.toString('base64'), () => decoyFor(value))
      : value;
  }

  /** An object that another render has made, and that may hold such values in turn. */
  read({ object, variants = {}, unverifiedReason, hiddenFields }: Manifest): KubeObject {
    if (variants.other && unverifiedReason) this.unknownBecause.add(unverifiedReason);
    else if (variants.other) this.hasReadRandom = true;
    this.needs.other ||= variants.other !== undefined;
    this.needs.secrecy ||= variants.other !== undefined && hiddenFields !== undefined;
    this.needs.decoy ||= variants.decoy !== undefined;
    return this.name === 'actual' ? object : (variants[this.name] ?? object);
  }
}

/** `reveals` is for a user who has asked to see Secrets. `members` are in the cluster already, so their names are no secret. */
export async function renderVariants<
  T extends { readonly manifests: readonly Manifest[]; readonly members?: readonly ObjectId[] },
>(
  render: (variant: Variant) => Promise<T>,
  reveals: boolean,
): Promise<T & { readonly secretValues: readonly string[] }> {
  const actual = new Variant('actual');
  const first = await orUserError(render(actual));
  if (first instanceof UserError) {
    if (!actual.needs.decoy || reveals || first.code === 'forbidden') throw first;
    // A template can put what it has read into its error. So only a render that saw decoys may say what is wrong.
    await render(new Variant('decoy'));
    throw first.withheld(
      `the render fails with the values of the Secrets that it reads, and not with others. ${WITHHELD}`,
    );
  }
  const [other, decoy] = await Promise.all(
    (['other', 'decoy'] as const).map((name) =>
      actual.needs[name] ? orUserError(render(new Variant(name))) : undefined,
    ),
  );
  if (decoy instanceof UserError && !reveals)
    throw new Unrendered(
      `it fails with other values in the Secrets that it reads, so what to mask is not known: ${decoy.message}`,
    );

  const uncertainty = {
    reason: [...actual.unknownBecause].slice(0, 3).join(' ') || undefined,
    isSecret: actual.needs.secrecy,
  };
  const marked = other
    ? withUnknownsMarked(first.manifests, other instanceof UserError ? [] : other.manifests, uncertainty)
    : first.manifests;
  return {
    ...first,
    manifests:
      decoy && !(decoy instanceof UserError)
        ? withSecretsHidden(marked, decoy.manifests, { isPublic: isAmong(first.members), reveals })
        : marked,
    secretValues: [...actual.secretValues],
  };
}

/** A manifest need not have its namespace yet. */
function isAmong(members: readonly ObjectId[] = []): (object: KubeObject) => boolean {
  const keys = new Set(members.flatMap((id) => [keyOf(id), keyOf({ ...id, namespace: '' })]));
  return (object) => keys.has(keyOf(idOf(object)));
}

export const isStandInText = (value: Json): boolean =>
  typeof value === 'string' && /^(?:unknown[\da-f]{9}|other[\da-f]{14}z)$/.test(value);
