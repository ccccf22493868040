// What SOPS has encrypted is unknown, and secret. We never decrypt; the keys' names are readable without that.
// Follows internal/decryptor/decryptor.go of kustomize-controller 1.9.
import { digestOf } from '../../model/digest.ts';
import { decodeText } from '../../model/encoding.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { isRecord, type Json, mapValues, setAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { parseDocuments } from '../../model/yaml/documents.ts';
import { isCoreSecret } from '../../objects/secrets/secret-values.ts';
import { Variant } from '../../renderers/variants.ts';

const ENCRYPTED = /ENC\[AES256_GCM,[^\]\s]*\]/g;
const WHY = 'It has values that SOPS has encrypted.';

export const isEncrypted = (text: string | Buffer): boolean => text.includes('ENC[AES256_GCM,');

/** Each encrypted value becomes a stand-in of its type. */
export const withStandIns = (text: string, variant: Variant): string =>
  text.replace(ENCRYPTED, (value) => {
    const standIn = variant.unknown(value, WHY, true);
    const isOther = variant.name === 'other';
    if (/type:(?:int|float)\]/.test(value))
      return String(1 + Number(isOther) + 2 * parseInt(digestOf(value).slice(0, 3), 16));
    return value.endsWith('type:bool]') ? String(isOther) : standIn;
  });

/** A generator's file or a patch, as far as it is known how it looks once it is decrypted. */
export function decryptedFile(content: Buffer, name: string, variant: Variant): Buffer {
  const text = decodeText(content);
  if (/^sops_mac=/m.test(text))
    return Buffer.from(withStandIns(text.replace(/^(?:sops_|#).*\n?/gm, ''), variant));
  if (!/^\s*"?sops"?\s*:/m.test(text)) return Buffer.from(variant.unknown(text, WHY, true));
  const documents = parseDocuments(withStandIns(text, variant), name);
  return Buffer.from(
    documents.map(({ value }) => stringifyJson(setAt(value, ['sops'], undefined))).join('\n---\n'),
  );
}

/** A Secret's value can be a whole SOPS document. */
export function withDecryptedData(object: KubeObject, variant: Variant): KubeObject {
  if (!isCoreSecret(object) || !isRecord(object.data)) return object;
  const isDocument = (value: Json): boolean =>
    typeof value === 'string' && isEncrypted(Buffer.from(value, 'base64'));
  return {
    ...object,
    data: mapValues(object.data, (value) =>
      isDocument(value) ? variant.unknown(String(value), WHY, true) : value,
    ),
  };
}
