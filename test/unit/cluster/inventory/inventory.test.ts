import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { cliUtilsRules } from '../../../../src/deployers/cli-utils.ts';
import { INVENTORY_TYPES } from '../../../../src/deployers/registry.ts';
import { derivedId } from '../../../../src/cluster/inventory/inventory-object.ts';
import { decodeKey, encodeKey, keyProblem } from '../../../../src/cluster/inventory/keys.ts';
import { parseInventoryName } from '../../../../src/cluster/inventory/name.ts';
import { annotated, configMap, OWNER } from '../../../support/objects.ts';

const RBAC = 'rbac.authorization.k8s.io';

describe('keys', () => {
  it.each([
    ['shop_api_apps_StatefulSet', { namespace: 'shop', name: 'api', group: 'apps', kind: 'StatefulSet' }],
    ['_shop__Namespace', { namespace: '', name: 'shop', group: '', kind: 'Namespace' }],
    [
      `_team__a____b_${RBAC}_ClusterRole`,
      { namespace: '', name: 'team:a::b', group: RBAC, kind: 'ClusterRole' },
    ],
    [`shop_my_role_${RBAC}_Role`, { namespace: 'shop', name: 'my_role', group: RBAC, kind: 'Role' }],
  ])('%s', (key, id) => expect([decodeKey(key), encodeKey(id)]).toEqual([id, key]));

  it('read back as the same object whenever they may be written', () => {
    const ids = fc.record({
      namespace: fc.constantFrom('', 'shop'),
      name: fc.stringMatching(/^a[a-c_:.@-]{0,6}$/),
      group: fc.constantFrom('', 'apps', RBAC),
      kind: fc.constant('Role'),
    });
    fc.assert(
      fc.property(ids, (id) => {
        fc.pre(keyProblem(id) === undefined);
        expect(decodeKey(encodeKey(id))).toEqual({ ...id });
        expect(encodeKey(id)).toMatch(/^[-._a-zA-Z0-9]{1,253}$/);
      }),
    );
  });
});

it.each([
  ['strict', 'ours', undefined],
  ['strict', undefined, 'not-owned'],
  ['strict', 'theirs', 'owned-by-other'],
  ['adopt', undefined, undefined],
  ['adopt', '', 'owned-by-other'],
  ['force-adopt', 'theirs', undefined],
])('under %s, an object owned by %j gives %s', (policy, owner, reason) => {
  const live = annotated(configMap('a'), { [OWNER]: owner });
  expect(cliUtilsRules('ours', { policy }).request(configMap('a'), live).reason).toBe(reason);
});

it('reads [TYPE:][NAMESPACE/]NAME', () => {
  const parse = (text) => parseInventoryName(text, INVENTORY_TYPES);
  expect(parse('inv')).toEqual({ type: 'configmap', name: 'inv' });
  expect(parse('configmap:shop/inv').namespace).toBe('shop');
  expect(() => parse('zip:inv')).toThrow('not a type');
  expect(() => parse('a/b/c')).toThrow('cannot read');
});

it('derives ids that are label values, and differ for different inventories', () => {
  const ids = [
    ['a-b', 'c'],
    ['a', 'b-c'],
    ['n', 'x'.repeat(200)],
    ['n', 'x'.repeat(201)],
  ].map(([namespace, name]) => derivedId({ namespace, name }));
  expect(new Set(ids).size).toBe(4);
  for (const id of ids) expect(id).toMatch(/^[a-z\d][\w.-]{0,61}[a-z\d]$/);
});
