import { expect, it } from 'vitest';
import { asManifest, idOf, keyOf } from '../../../src/model/identity.ts';
import { withHiddenValues } from '../../../src/plan/hidden-values.ts';
import { maskPair } from '../../../src/report/masking.ts';
import { configMap } from '../../support/objects.ts';

const withSecretAt = (data, ...keys) => ({
  ...asManifest(configMap('c', data)),
  hiddenFields: keys.map((key) => ['data', key]),
});

/** What a report shows of a ConfigMap that has `live` as its data. Without `wanted`, it is deleted. */
function shown(live, wanted, origins) {
  const [original, updated] = [configMap('c', live), wanted?.object];
  const id = idOf(original);
  const action = {
    id,
    type: wanted ? 'Update' : 'Delete',
    original,
    updated,
    desired: updated,
    findings: [],
  };
  const [{ hiddenValues }] = withHiddenValues([action], new Map(wanted && [[keyOf(id), wanted]]), {
    values: [],
    ...origins,
  });
  return JSON.stringify(maskPair({ ...id, hiddenValues }, { original, updated }, { showSecrets: false }));
}

const LIVE = { host: 'canary-tls', plain: 'public' };

it.each([
  [
    'the old value of a rotated Secret',
    withSecretAt({ ...LIVE, host: 'rotated' }, 'host'),
    { values: ['rotated'] },
  ],
  [
    'a field that the branch no longer takes from a Secret',
    withSecretAt({ ...LIVE, host: 'open' }),
    { base: [withSecretAt(LIVE, 'host')] },
  ],
  ['an object that the branch deletes', undefined, { base: [withSecretAt(LIVE, 'host')] }],
  ['a value that has the Secret in it', withSecretAt({ plain: 'public' }), { values: ['canary'] }],
  ['a live value that no render accounts for', withSecretAt({ plain: 'public' }), { isUntraced: true }],
])('masks %s, and nothing else', (_, wanted, origins) => {
  const text = shown(LIVE, wanted, origins);
  expect([text.includes('canary'), text.includes('public')]).toEqual([false, true]);
});

it('masks a key that came from a Secret', () => {
  expect(shown({ canary: 'x' }, withSecretAt({ a: '1' }), { isUntraced: true })).not.toContain('canary');
});
