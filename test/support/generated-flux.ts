// Flux repositories, each with a branch. Their apps read each other's objects, patch each other, and share a chart.
import fc from 'fast-check';
import { fluxObject, OWN_SOURCE } from './apps.ts';
import { configMap, inNamespace, secret } from './objects.ts';
import { yamlOf } from './repository.ts';

const digit = fc.constantFrom('1', '2');
const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const plain = (value) => JSON.parse(JSON.stringify(value));

const kustomization = (name) =>
  fc
    .record({ timeout: optional(digit), reads: fc.boolean(), path: fc.constantFrom(name, name, 'spare') })
    .map(({ timeout, reads, path }) =>
      fluxObject(
        'Kustomization',
        name,
        plain({
          path,
          prune: true,
          sourceRef: OWN_SOURCE,
          targetNamespace: name,
          postBuild: {
            substitute: { other: 'x' },
            substituteFrom: reads ? [{ kind: 'ConfigMap', name: 'variables' }] : undefined,
          },
          patches: timeout && [
            {
              target: { kind: 'HelmRelease' },
              patch: JSON.stringify(fluxObject('HelmRelease', 'any', { timeout: `${timeout}m` })),
            },
          ],
        }),
      ),
    );

const release = fc
  .record({ size: optional(digit), reads: fc.boolean() })
  .map(({ size, reads }) =>
    fluxObject(
      'HelmRelease',
      'web',
      plain({
        chart: { spec: { chart: 'chart', sourceRef: OWN_SOURCE } },
        values: { size, color: 'color-${color:=grey}' },
        valuesFrom: reads ? [{ kind: 'Secret', name: 'values', optional: true }] : undefined,
      }),
    ),
  );

const template = (version) =>
  `{{- range keys (dict "a" 1 "b" 2 "c" 3) }}\n---\n${yamlOf(
    configMap('web-{{ . }}', {
      version,
      values: 'of {{ $.Values.size }} {{ $.Values.color }} {{ $.Values.token }}',
    }),
  )}{{- end }}`;

const CONTENTS = {
  'cluster/one.yaml': kustomization('one').map((each) => yamlOf(each)),
  'cluster/two.yaml': kustomization('two').map((each) => yamlOf(each)),
  'cluster/variables.yaml': digit.map((color) =>
    yamlOf(...inNamespace('flux-system', configMap('variables', { color }))),
  ),
  'one/release.yaml': release.map((each) => yamlOf(each)),
  'one/values.yaml': digit.map((token) =>
    yamlOf(secret('values', { 'values.yaml': `token: hush-${token}` })),
  ),
  'two/release.yaml': release.map((each) => yamlOf(each)),
  'two/settings.yaml': digit.map((a) => yamlOf(configMap('settings', { a, color: 'color-${color:=grey}' }))),
  'spare/settings.yaml': digit.map((a) => yamlOf(configMap('spare', { a }))),
  'chart/Chart.yaml': digit.map((patch) => `{apiVersion: v2, name: web, version: 1.0.${patch}}`),
  'chart/values.yaml': digit.map((size) => `size: ${size}`),
  'chart/templates/maps.yaml': digit.map(template),
  'README.md': digit,
};
const REMOVABLE = ['cluster/two.yaml', 'one/values.yaml', 'two/release.yaml', 'README.md'];

const edit = fc
  .constantFrom(...Object.keys(CONTENTS))
  .chain((path) =>
    fc.tuple(fc.constant(path), REMOVABLE.includes(path) ? optional(CONTENTS[path]) : CONTENTS[path]),
  );

/** `files` are the base's, and `changes` the branch's, where undefined removes a file. Its root is `cluster`. */
export const branchedFluxRepository = fc
  .record({ files: fc.record(CONTENTS), edits: fc.array(edit, { minLength: 2, maxLength: 4 }) })
  .map(({ files, edits }) => ({ files: { ...files }, changes: Object.fromEntries(edits) }));
