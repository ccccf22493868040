// A value from a Secret can be substituted into a source's URL or an app's path. From there it would reach the messages
// about that app, the names of its files, and the server that the URL names.
import type { ObjectFinder } from '../deployers/deployer.ts';
import { Unrendered, UserError } from '../model/errors.ts';
import { describeId, idOf, type ObjectId } from '../model/identity.ts';
import { isEqual, type Step, valueAt } from '../model/json.ts';
import { isBuiltInGroup } from '../model/kinds.ts';
import type { KubeObject, Manifest } from '../model/object.ts';
import { WITHHELD } from '../objects/secrets/secrecy.ts';

/** Under these keys a value goes into objects, where masking finds it. Anywhere else in a spec it may be part of an address. */
const CONTENT =
  /^(?:values|valuesObject|parameters|postBuild|patches|postRenderers|commonMetadata|images|inputs|elements)$/;
const FETCHED =
  /^(?:url|repoURL|endpoint|bucketName|ref|chart|version|targetRevision|revision|components|valueFiles|fileParameters)$/;

function secretAddressesIn({ object, hiddenFields = [], variants }: Manifest): (readonly Step[])[] {
  const isAddress = (place: readonly Step[]): boolean =>
    place[0] === 'spec' && !place.some((step) => CONTENT.test(String(step)));
  return variants?.decoy && !isBuiltInGroup(idOf(object).group) ? hiddenFields.filter(isAddress) : [];
}

/** Watches the declaration and the sources that one app is resolved with. */
export class AddressGuard {
  #tainted: KubeObject | undefined;

  /** `trusted` gives the base's version of an object. It is undefined if the revision may fetch whatever it names. */
  constructor(readonly trusted: ((id: ObjectId) => KubeObject | undefined) | undefined) {}

  get hasSeenSecret(): boolean {
    return this.#tainted !== undefined;
  }

  /** Throws if a branch would send a Secret's value to a server of its choice. */
  check(manifest: Manifest): void {
    const [{ object }, places] = [manifest, secretAddressesIn(manifest)];
    const isNewAddress = (place: readonly Step[]): boolean =>
      place.some((step) => FETCHED.test(String(step))) &&
      !isEqual(valueAt(object, place), valueAt(this.trusted?.(idOf(object)), place));
    if (this.trusted && places.some(isNewAddress))
      throw new Unrendered(
        `${describeId(idOf(object))} has a Secret's value in an address that the base does not have, so it is not fetched. Write the address out.`,
        { code: 'source-unavailable' },
      );
    if (places.length > 0) this.#tainted ??= object;
  }

  watching({ find, list }: ObjectFinder): ObjectFinder {
    return {
      list,
      find: async (id) => {
        const found = await find(id);
        if (found.state === 'found') this.check(found.value);
        return found;
      },
    };
  }

  /** The fault, in words that hold no part of such an address. */
  told(error: UserError): UserError {
    return this.#tainted
      ? error.withheld(
          `it cannot be rendered, and ${describeId(idOf(this.#tainted))} has a Secret's value in its URL or path. ${WITHHELD}`,
        )
      : error;
  }
}
