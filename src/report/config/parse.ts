// `.kubeplan.yaml`. A pull request can edit it, so its schema is an allow-list.
import configSchema from '../../../schemas/config.schema.json';
import { groupBy } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import { schemaProblem } from '../../model/schema-problem.ts';
import { parseFieldPath } from '../../objects/diff/field-path.ts';
import type { Config } from './config.ts';
import { type DenyRule, parseFailOn } from './gates.ts';

type Words = string | readonly string[];

interface ConfigFileRule {
  readonly action?: Words;
  readonly kind?: Words;
  readonly namespace?: Words;
  readonly name?: Words;
  readonly path?: Words;
  readonly message?: string;
}

interface ConfigFile {
  readonly defaults?: JsonObject;
  readonly apps?: readonly JsonObject[];
  readonly failOn?: Words;
  readonly acceptInDescription?: boolean;
  readonly deny?: readonly ConfigFileRule[];
  readonly ignore?: readonly ConfigFileRule[];
  readonly mask?: readonly ConfigFileRule[];
}

const listOf = (words: Words | undefined): string[] | undefined =>
  typeof words === 'string' ? [words] : words && [...words];

/** Without these, an object is not the one that the manifest names, or has no owner. */
const IDENTITY = /^(?:\*|apiVersion|kind|metadata(?:\.(?:\*|name|namespace))?)$/;

export function parseConfig(document: Json, file: string): Config {
  const problem = schemaProblem(configSchema, document);
  if (problem)
    throw new UserError(
      `${file}: ${problem}. docs/config.md lists what the file may hold; anything else goes on the command line.`,
    );
  const written = document as ConfigFile;
  const { apps = [] } = written;
  for (const [name, [app, twin]] of groupBy(apps, (each) => String(each.name))) {
    if (twin) throw new UserError(`${file}: two apps are named "${name}". Rename one.`);
    if (!app.filename && !app.kustomize && !app.chart)
      throw new UserError(`${file}: the app "${name}" has no input. Give it filename, kustomize or chart.`);
  }
  const rules = (section: 'deny' | 'ignore' | 'mask'): DenyRule[] =>
    (written[section] ?? []).map((rule, index) => ({
      actions: listOf(rule.action)?.map((word) => word.toLowerCase()),
      kinds: listOf(rule.kind),
      namespaces: listOf(rule.namespace),
      names: listOf(rule.name),
      message: rule.message ?? `Rule ${index + 1} under "deny" in the config forbids this.`,
      paths: listOf(rule.path)?.map((text) => {
        const path = parseFieldPath(text);
        if (path && (section === 'deny' || !IDENTITY.test(text))) return path;
        throw new UserError(
          `${file}: ${section}.${index}: "${text}" ${path ? "takes in the object's identity. Name the fields" : 'is not a path. Write it like spec.containers[name=app].image or metadata.labels["a.b/c"]'}.`,
        );
      }),
    }));
  return {
    defaults: written.defaults ?? {},
    apps,
    failOn: parseFailOn(listOf(written.failOn) ?? [], `${file}: failOn`),
    deny: rules('deny'),
    ignore: rules('ignore'),
    mask: rules('mask'),
    acceptInDescription: written.acceptInDescription === true,
    setsFailOn: written.failOn !== undefined,
    notices: [],
  };
}
