// For any strategic merge patch, kustomize parses the schemas of all built-in kinds, which takes five times as long as
// a small build. A build that patches only custom kinds uses none of them, so it is given an empty set instead.
// Follows `initSchema` in kyaml/openapi/openapi.go and `GetSchema` in kyaml/yaml/walk/walk.go of kustomize 5.8.
import { posix } from 'node:path';

import { builtInKinds } from '../../model/built-in-kinds.ts';
import { lazily } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { splitApiVersion } from '../../model/identity.ts';
import { stringifyJson, tryParseJson } from '../../model/json-text.ts';
import { isList, isRecord, type Json, textAt } from '../../model/json.ts';
import { isBuiltInGroup } from '../../model/kinds.ts';
import { parseDocuments } from '../../model/yaml/documents.ts';
import { type Files, filesTree, pathInTree, type Tree } from '../../sources/tree.ts';
import { documentsIn, KUSTOMIZATION_NAMES, kustomizationFileIn, valuesAt } from './paths.ts';

const EMPTY_SCHEMAS = 'kubeplan-schemas.json';

/** The keys that bring patches in other ways, or schemas of their own. */
const UNFOLLOWED = ['patchesstrategicmerge', 'generators', 'transformers', 'validators', 'openapi', 'crds'];

/** kustomize's schemas are of Kubernetes 1.21, so they have kinds that have since been removed. */
const builtInNames = lazily(() => new Set([...builtInKinds().map(({ kind }) => kind), 'PodSecurityPolicy']));

function isBuiltIn(value: Json): boolean {
  const apiVersion = textAt(value, 'apiVersion');
  return Boolean(apiVersion && textAt(value, 'kind') && isBuiltInGroup(splitApiVersion(apiVersion).group));
}

/** A merge looks up a schema for each map that has an apiVersion and a kind. It enters no list without a schema. */
const embedsBuiltIn = (value: Json): boolean =>
  isRecord(value) && Object.values(value).some((member = null) => isBuiltIn(member) || embedsBuiltIn(member));

const matchesBuiltInGroup = (pattern: RegExp): boolean =>
  pattern.test('extensions') || builtInKinds().some(({ group }) => pattern.test(group));

/** A target's fields are regular expressions, so only plain names tell. Even there a dot stands for any character. */
function isCustomTarget(target: Json): boolean {
  const [group, kind] = ['group', 'kind'].map((key) => textAt(target, key) ?? '') as [string, string];
  return group
    ? /^[a-z\d.-]+$/.test(group) && !isBuiltInGroup(group) && !matchesBuiltInGroup(new RegExp(`^${group}$`))
    : /^\w+$/.test(kind) && !builtInNames().has(kind);
}

/** For each strategic merge patch of a kustomization, whether it leaves the built-in kinds alone. */
function patchVerdicts(tree: Tree, file: string): boolean[] {
  const settings = documentsIn(tree, file).map(({ value }) => value);
  if (UNFOLLOWED.some((key) => valuesAt(settings, key).length > 0)) return [false];
  return valuesAt(settings, 'patches').flatMap((entry) => {
    const [[text], [path], [target]] = [
      valuesAt(entry, 'patch'),
      valuesAt(entry, 'path'),
      valuesAt(entry, 'target'),
    ];
    const documents = path
      ? documentsIn(tree, pathInTree(posix.dirname(file), String(path)) ?? '.')
      : parseDocuments(String(text), file);
    return documents.flatMap(({ value }) =>
      // A JSON patch needs no schema, but can bring an object that a later merge meets.
      isList(value)
        ? /apiVersion|items/.test(stringifyJson(value))
          ? [false]
          : []
        : [(target ? isCustomTarget(target) : !isBuiltIn(value)) && !embedsBuiltIn(value)],
    );
  });
}

function patchesOnlyCustomKinds(tree: Tree, files: Files, configFiles: ReadonlySet<string>): boolean {
  const isKustomization = (path: string): boolean => KUSTOMIZATION_NAMES.includes(posix.basename(path));
  const verdicts = [...files.keys()].filter(isKustomization).flatMap((file) => patchVerdicts(tree, file));
  const mayNeedSchemas = ([path, content]: readonly [string, Buffer]): boolean =>
    // A comment can name a field's schema.
    /#\s*\{\s*"\$/.test(content.toString()) ||
    documentsIn(tree, path)
      .flatMap(({ value }) => [value, ...valuesAt(value, 'items')])
      .some((object) => !isBuiltIn(object) && embedsBuiltIn(object));
  const isManifest = ([path, content]: readonly [string, Buffer]): boolean =>
    !configFiles.has(path) || content.includes('apiVersion');
  return (
    verdicts.length > 0 && verdicts.every(Boolean) && ![...files].filter(isManifest).some(mayNeedSchemas)
  );
}

interface Build {
  readonly files: Files;
  readonly directory: string;
  readonly links?: ReadonlyMap<string, string>;
  readonly configFiles?: ReadonlySet<string>;
  readonly charts?: readonly unknown[];
}

/** The files to build. Only a kustomization that a deployer has edited, and that is therefore JSON, is edited again. */
export function withoutUnusedSchemas({
  files,
  directory,
  links,
  configFiles = new Set(),
  charts = [],
}: Build): Files {
  const tree = filesTree(files, String, links);
  const file = kustomizationFileIn(tree, directory);
  const settings = file && tryParseJson(tree.read(file).toString());
  try {
    if (
      !file ||
      !isRecord(settings) ||
      charts.length > 0 ||
      links?.size ||
      !patchesOnlyCustomKinds(tree, files, configFiles)
    )
      return files;
  } catch (error) {
    // What cannot be read here is for kustomize to judge.
    if (error instanceof UserError) return files;
    throw error;
  }
  return new Map([
    ...files,
    [file, Buffer.from(stringifyJson({ ...settings, openapi: { path: EMPTY_SCHEMAS } }))],
    [posix.join(directory, EMPTY_SCHEMAS), Buffer.from('{"definitions":{}}')],
  ]);
}
