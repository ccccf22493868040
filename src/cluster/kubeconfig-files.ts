// Reads and merges kubeconfig files by kubectl's rules. client-node's own loader lets the last file win,
// which silently selects another cluster.
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import yaml from 'js-yaml';
import { unique } from '../model/collections.ts';
import { decodeText } from '../model/encoding.ts';
import { codeOf, fileError, UserError } from '../model/errors.ts';
import { isRecord, type JsonObject, listAt, mapValues, recordAt, setAt, textAt } from '../model/json.ts';

export interface MergedKubeconfig {
  /** The files that were found. */
  readonly files: readonly string[];
  readonly currentContext: string;
  readonly clusters: ReadonlyMap<string, JsonObject>;
  readonly users: ReadonlyMap<string, JsonObject>;
  readonly contexts: ReadonlyMap<string, JsonObject>;
}

const PATH_FIELDS = ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile'];

function readConfig(file: string, mustExist: boolean): JsonObject | undefined {
  let document: unknown;
  try {
    document = yaml.load(decodeText(readFileSync(file)), {
      schema: yaml.CORE_SCHEMA.extend({ implicit: [MERGE] }),
      json: true,
    });
  } catch (error) {
    if (codeOf(error) === 'ENOENT' && !mustExist) return undefined;
    if (!(error instanceof yaml.YAMLException)) throw fileError('read the kubeconfig', file, error);
    // The parser's own message quotes the file, and so its credentials.
    throw new UserError(
      `${file}:${((error.mark as yaml.Mark | undefined)?.line ?? 0) + 1}: the kubeconfig is not valid YAML. Fix that line.`,
    );
  }
  if (document === undefined || document === null) return {};
  if (!isRecord(document))
    throw new UserError(`${file} is not a kubeconfig. Check --kubeconfig and KUBECONFIG.`);
  return document;
}

const MERGE = new yaml.Type('tag:yaml.org,2002:merge', { kind: 'scalar', resolve: (text) => text === '<<' });

/** Paths are relative to the file that holds them. So is a plugin's command, if it names a directory. */
function withAbsolutePaths(entry: JsonObject, directory: string): JsonObject {
  const absolute = mapValues(entry, (value, key) =>
    PATH_FIELDS.includes(key) && typeof value === 'string' && value ? resolve(directory, value) : value,
  );
  const command = textAt(entry, 'exec', 'command') ?? '';
  return /[\\/]/.test(command) ? setAt(absolute, ['exec', 'command'], resolve(directory, command)) : absolute;
}

export function mergeKubeconfigs(explicit: string | undefined, env: NodeJS.ProcessEnv): MergedKubeconfig {
  const listed = env.KUBECONFIG
    ? env.KUBECONFIG.split(delimiter).filter(Boolean)
    : [join(env.HOME ?? homedir(), '.kube', 'config')];
  const configs = unique(explicit ? [explicit] : listed).flatMap((file) => {
    const config = readConfig(file, Boolean(explicit));
    return config ? [{ file, config }] : [];
  });
  const collect = (section: string): Map<string, JsonObject> => {
    const entries = new Map<string, JsonObject>();
    for (const { file, config } of configs) {
      for (const entry of listAt(config, `${section}s`)) {
        const name = String(recordAt(entry).name ?? '');
        if (!entries.has(name)) entries.set(name, withAbsolutePaths(recordAt(entry, section), dirname(file)));
      }
    }
    return entries;
  };
  return {
    files: configs.map(({ file }) => file),
    currentContext: String(configs.map(({ config }) => config['current-context']).find(Boolean) ?? ''),
    clusters: collect('cluster'),
    users: collect('user'),
    contexts: collect('context'),
  };
}
