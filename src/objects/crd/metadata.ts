// The checks that the server makes on any custom resource's metadata, which its schema leaves out.
import { pathTo } from '../diff/changes.ts';
import { DNS_NAME } from '../../model/identity.ts';
import { entriesOf, isRecord, recordAt } from '../../model/json.ts';
import type { KubeObject, Metadata } from '../../model/object.ts';

const FIELDS = [
  'name',
  'generateName',
  'namespace',
  'labels',
  'annotations',
  'finalizers',
  'ownerReferences',
];
const WORD = /^[a-z\d](?:[\w.-]{0,61}[a-z\d])?$/i;

function isQualifiedName(key: string): boolean {
  const [name = '', prefix, ...rest] = key.split('/').toReversed();
  return WORD.test(name) && rest.length === 0 && (prefix === undefined || DNS_NAME.test(prefix));
}

function mapProblems(metadata: Metadata, map: 'labels' | 'annotations'): string[] {
  if (!isRecord(metadata[map] ?? {})) return [`metadata.${map} must be a map`];
  return entriesOf(recordAt(metadata, map)).flatMap(([key, value]) => {
    const path = pathTo(`metadata.${map}`, key);
    if (!isQualifiedName(map === 'labels' ? key : key.toLowerCase()))
      return [`${path} has a key that is not valid`];
    if (typeof value !== 'string') return value === null ? [] : [`${path} must be a string`];
    return map === 'labels' && value !== '' && !WORD.test(value)
      ? [`${path} must be up to 63 letters, digits, "-", "_" or "."`]
      : [];
  });
}

export const metadataProblems = ({ metadata }: KubeObject): string[] => [
  ...(DNS_NAME.test(metadata.name ?? '')
    ? []
    : ['metadata.name must be up to 253 lower-case letters, digits, "-" or "."']),
  ...entriesOf(metadata)
    .filter(([key]) => !FIELDS.includes(key))
    .map(([key]) => `metadata.${key} is not a known field`),
  ...mapProblems(metadata, 'labels'),
  ...mapProblems(metadata, 'annotations'),
];
