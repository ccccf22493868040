// helmfile takes values from secret stores through vals (`ref+vault://…`, `fetchSecretValue`) and from SOPS files. A plan
// asks no store and decrypts nothing. Instead helmfile runs on a copy in which each such value is a stand-in, and again
// with other stand-ins. What differs between the two is unknown, and is masked in the live objects.
import { stringifyJson } from '../../model/json-text.ts';
import { type Json, type JsonObject, listAt, mapLeaves, recordAt, without } from '../../model/json.ts';
import { isStandInText, Variant } from '../../renderers/variants.ts';

export type StandIns = 'actual' | 'other';

const STORE = /ref\+(?=[\w-]+:\/\/)|\bfetchSecretValue\b|\bexpandSecretRefs\b|ENC\[AES256_GCM,[^\]\n]*\]/g;

/** The text of a file that helmfile may read, with nothing left in it that would ask a store. */
export const withoutSecretStores = (text: string, standIns: StandIns): string =>
  text.replace(STORE, (found) => {
    if (found === 'ref+') return `ref-${standIns}+`;
    // These take the same arguments. A hash passes for a name and for base64, and changes with the reference.
    if (found === 'fetchSecretValue') return standIns === 'actual' ? 'sha1sum' : 'sha256sum';
    return found === 'expandSecretRefs' ? 'deepCopy' : new Variant(standIns).later(found);
  });

/** As vals finds one. A template can put it together from parts, and then the copy still has it as it was. */
const REFERENCE = /(?:secret)?ref(?:-actual|-other)?\+([\w-]+:\/\/[^+\s]*[^+\s",])\+?/g;

/** Whether helmfile would still ask a store to deploy this release. */
export const asksStore = (spec: JsonObject): boolean => /ref\+[\w-]+:\/\//.test(stringifyJson(spec));

export const FROM_A_STORE = 'helmfile takes a value from a secret store, which a plan does not ask.';

/** The release's values, with stand-ins for its references, and with what its `secrets` hold in the clear masked. */
export function withStandIns(spec: JsonObject, variant: Variant): JsonObject {
  const unknown = (leaf: Json): Json =>
    typeof leaf === 'string'
      ? leaf.replace(REFERENCE, (_, reference: string) => variant.unknown(reference, FROM_A_STORE, true))
      : leaf;
  const masked = (leaf: Json): Json =>
    typeof leaf === 'string' && leaf && !isStandInText(leaf)
      ? variant.secret(Buffer.from(leaf)).toString()
      : leaf;
  const secrets = listAt(spec, 'secrets').map((file) => without(recordAt(file), 'sops'));
  const known = recordAt(mapLeaves({ ...spec, secrets }, unknown));
  return { ...known, secrets: mapLeaves(listAt(known, 'secrets'), masked) };
}
