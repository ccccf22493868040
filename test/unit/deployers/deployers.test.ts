import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { baselineAmong } from '../../../src/deployers/helm/release.ts';
import { callersAmong, LOOKUP, TIME } from '../../../src/renderers/helm/template-calls.ts';
import { applySetId } from '../../../src/deployers/kubectl/applyset-parent.ts';
import { INVENTORY_TYPES } from '../../../src/deployers/registry.ts';
import { addressIn, parseInventoryName } from '../../../src/cluster/inventory/name.ts';
import { threeWayMergePatch } from '../../../src/objects/ssa/merge-patch.ts';
import { configMap, withMeta } from '../../support/objects.ts';

describe('other tools', () => {
  it.each([
    ['applyset:set', { namespace: 'here', name: 'set' }],
    ['applyset:shop/set', { namespace: 'shop', name: 'set' }],
    ['applyset:configmaps/set', { namespace: 'here', name: 'set', parent: 'configmaps' }],
    ['applyset:shop/sets.example.com/set', { namespace: 'shop', name: 'set', parent: 'sets.example.com' }],
  ])('reads %s', (text, expected) => {
    expect(addressIn('here', parseInventoryName(text, INVENTORY_TYPES))).toEqual({
      type: 'applyset',
      ...expected,
    });
  });

  it("derives an ApplySet's id as kubectl does", () => {
    expect(applySetId({ name: 'my-set', namespace: 'test', kind: 'Secret', group: '' })).toBe(
      'applyset-0eFHV8ySqp7XoShsGvyWFQD3s96yqwHmzc4e0HR1dsY-v1',
    );
  });

  it.each([
    ['superseded deployed failed', '2'],
    ['failed failed', '2'],
    ['superseded uninstalled', undefined],
    ['', undefined],
  ])('upgrades the revisions "%s" from %s', (statuses, version) => {
    const revisions = statuses
      .split(' ')
      .filter(Boolean)
      .map((status, index) => withMeta(configMap('r'), { labels: { status, version: String(index + 1) } }));
    expect(baselineAmong(revisions, 'it')?.metadata.labels.version).toBe(version);
  });

  it('traces a lookup through includes, and not through comments or other defines', () => {
    const reasonFor = callersAmong(
      new Map(
        Object.entries({
          'charts/common.tgz/templates/_a.tpl':
            '{{- define "password" -}}{{ if true }}x{{ end }}{{ lookup "v1" "Secret" "" "" }}{{- end }}{{ define "name" }}x{{ end }}',
          'templates/secret.yaml': '{{ include "password" . }}',
          'templates/web.yaml': '{{ include (print $.Template.BasePath "/secret.yaml") . | sha256sum }}',
          'templates/plain.yaml':
            'lookup now {{/* lookup x */}}{{ include "name" . }}{{ .Values.now }}{{ "now" }}',
        }),
      ),
      [LOOKUP, TIME],
    );
    expect(
      ['secret', 'web', 'plain'].map((name) => reasonFor(`templates/${name}.yaml`) !== undefined),
    ).toEqual([true, true, false]);
  });

  it('makes a merge patch that reaches the manifest and spares what others added', () => {
    const map = fc.dictionary(
      fc.constantFrom('a', 'b', 'c'),
      fc.dictionary(fc.constantFrom('x', 'y'), fc.nat(2), { minKeys: 1, noNullPrototype: true }),
      { noNullPrototype: true },
    );
    const patched = (value, patch) =>
      typeof patch !== 'object'
        ? patch
        : Object.fromEntries(
            Object.keys({ ...value, ...patch })
              .filter((key) => patch[key] !== null)
              .map((key) => [key, key in patch ? patched(value?.[key], patch[key]) : value[key]]),
          );
    fc.assert(
      fc.property(map, map, (previous, wanted) => {
        const live = { ...previous, theirs: 1 };
        expect(patched(live, threeWayMergePatch({ previous, wanted, live }))).toEqual({
          ...wanted,
          theirs: 1,
        });
        expect(threeWayMergePatch({ previous: wanted, wanted, live: { ...wanted, theirs: 1 } })).toEqual({});
      }),
    );
  });
});
