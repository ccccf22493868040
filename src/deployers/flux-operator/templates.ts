// Fills in a ResourceSet's templates. Helm evaluates them, all in one run.
// Written from the documented behaviour of the ResourceSet API, as of flux-operator 0.58.
import { groupBy, remember, unique } from '../../model/collections.ts';
import { orUserError, Unrendered, UserError } from '../../model/errors.ts';
import { describeId, idOf, keyOf } from '../../model/identity.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { type Json, type JsonObject, listAt, recordAt, textAt, textsAt } from '../../model/json.ts';
import { InputBudget } from '../../model/limits.ts';
import { annotationOf, type KubeObject, type Manifest } from '../../model/object.ts';
import { parseDocuments } from '../../model/yaml/documents.ts';
import { parseManifests } from '../../renderers/files/load.ts';
import { evaluateAsChart } from '../../renderers/helm/go-templates.ts';
import { OPERATOR_PREFIX } from './kinds.ts';
import { inHelmSyntax } from './template-syntax.ts';

const NO_SLUG = 'kubeplan-cannot-transliterate';

/** Unlike Helm's, the operator's `toYaml` keeps its last newline. A slug of over 63 characters is cut between two words. */
const HELPERS = String.raw`{{- define "toYaml" }}{{ toYaml . }}{{ "\n" }}{{ end }}
{{- define "slugify" }}
{{- $text := include "ascii" . | replace "&" "and" | replace "@" "at" | replace "'" "" | replace "\"" "" | lower }}
{{- if regexMatch "[^[:ascii:]]" $text }}{{ fail "${NO_SLUG}" }}{{ end }}
{{- $slug := regexReplaceAll "[^a-z0-9_]+" $text "-" | trimAll "-_" }}
{{- if gt (len $slug) 63 }}{{ regexFind "^.*-" (trunc 64 $slug) | trimSuffix "-" | default (trunc 63 $slug) }}
{{- else }}{{ $slug }}{{ end }}
{{- end }}`;

/** A template that takes the accents off the letters which occur in `text`. */
function asciiHelper(text: string): string {
  const steps = unique(text.match(/[\u00c0-\u017f]/g) ?? []).flatMap((letter) => {
    const plain = letter === 'ß' ? 'ss' : letter.normalize('NFD').replace(/\p{M}/gu, '');
    return /^\w+$/.test(plain) ? ` | replace "${letter}" "${plain}"` : [];
  });
  return `{{- define "ascii" }}{{ .${steps.join('')} }}{{ end }}`;
}

/** For each template, its text for each row. In base64 that gets past Helm, which would erase `<no value>` and parse it. */
async function evaluate(templates: readonly string[], rows: readonly Json[]): Promise<string[][]> {
  if (templates.length === 0 || rows.length === 0) return templates.map(() => []);
  const bodies = templates.map(
    (template, index) => `{{- define "${index}" }}${inHelmSyntax(template)}{{ end }}`,
  );
  const work = stringifyJson({ rows });
  const files = {
    'Chart.yaml': '{apiVersion: v2, name: set, version: 1.0.0}',
    'work.json': work,
    'templates/_set.tpl': [HELPERS, asciiHelper(work + templates.join()), ...bodies].join('\n'),
    'templates/results.yaml': `{{- $rows := (.Files.Get "work.json" | fromJson).rows }}
results:
{{- range $template := until ${templates.length} }}
-
{{- range $rows }}
  - {{ include (toString $template) . | b64enc | quote }}
{{- end }}
{{- end }}`,
  };
  const output = await orUserError(evaluateAsChart(files));
  if (output instanceof UserError) throw explained(output);
  return listAt(parseDocuments(output, 'the output of helm')[0]?.value, 'results').map((texts) =>
    textsAt(texts).map((text) => Buffer.from(text, 'base64').toString()),
  );
}

/** Helm's message is about the rewritten template, which the user has never seen. */
function explained(error: UserError): UserError {
  const stderr = error.withSecrets ?? '';
  if (stderr.includes(NO_SLUG))
    return new Unrendered('a template calls slugify on letters that kubeplan cannot turn into ASCII.');
  const key = /<index \(pluck "([\p{L}\d_]+)"/u.exec(stderr)?.[1];
  return key
    ? new UserError(`a template uses "${key}", which an input lacks. Add it, or read it with "get".`)
    : error;
}

const isDisabled = ({ object }: Manifest): boolean =>
  annotationOf(object, `${OPERATOR_PREFIX}reconcile`) === 'disabled';

/** `step` is the spec, or one of its `steps`. */
async function objectsOfStep(step: Json, rows: readonly JsonObject[]): Promise<KubeObject[]> {
  // The operator fills in an item as YAML text, so its quoting decides an input's type. Helm writes YAML with the same library.
  const [items = []] = await evaluate(['<< toYaml inputs >>'], listAt(step, 'resources'));
  const template = textAt(step, 'resourcesTemplate');
  const texts = await evaluate([...items, ...(template ? [template] : [])], rows.length > 0 ? rows : [{}]);
  const [budget, objects] = [new InputBudget(), new Map<string, KubeObject>()];
  for (const [index, filled] of texts.entries()) {
    const isItem = index < items.length;
    const name = `the result of ${isItem ? `resources[${index}]` : 'resourcesTemplate'}`;
    for (const manifest of filled.flatMap((text) => parseManifests(text, name, budget)))
      if (!isDisabled(manifest) || (isItem && rows.length === 0))
        remember(objects, keyOf(idOf(manifest.object)), () => manifest.object);
  }
  return [...objects.values()];
}

export async function objectsOfSet(set: KubeObject, rows: readonly JsonObject[]): Promise<KubeObject[]> {
  const [spec, steps] = [recordAt(set, 'spec'), listAt(set, 'spec', 'steps')];
  if (rows.length === 0 && listAt(spec, 'inputsFrom').length > 0) return [];
  const objects = (
    await Promise.all((steps.length > 0 ? steps : [spec]).map((step) => objectsOfStep(step, rows)))
  ).flat();
  const [twice] =
    [...groupBy(objects, (object) => keyOf(idOf(object))).values()].find((all) => all.length > 1) ?? [];
  if (twice)
    throw new UserError(`${describeId(idOf(twice))} is in two steps, which the operator refuses. Keep one.`);
  return objects;
}
