// The Jsonnet files of a directory source. Follows `makeJsonnetVM` in reposerver/repository/repository.go of Argo CD 3.4.3.
import { at, listAt, recordAt, textAt, textsAt } from '../../model/json.ts';
import { describeSource } from '../../model/object.ts';
import { shorten } from '../../model/words.ts';
import type { Input } from '../../renderers/input.ts';
import type { JsonnetVariable } from '../../renderers/jsonnet-imports.ts';
import { pathInTree } from '../../sources/tree.ts';
import { leadsOut } from '../../system/repository.ts';
import type { OpenSource, SourceContext } from './sources.ts';

export async function jsonnetInputs(
  entries: readonly string[],
  { spec, tree, directory }: OpenSource,
  { settings, expand, declaration, programs }: SourceContext,
): Promise<Input[]> {
  if (entries.length === 0 || textAt(settings.data, 'jsonnet.enable') === 'false') return [];
  const jsonnet = recordAt(spec, 'directory', 'jsonnet');
  const libraries = textsAt(jsonnet, 'libs').map((written) => {
    const path = pathInTree('.', written.replace(/^\/+/, ''));
    if (path) return path;
    throw leadsOut(`${describeSource(declaration.source)}: the library "${shorten(written, 200)}"`);
  });
  const variablesAt = (key: string, scope: JsonnetVariable['scope']): JsonnetVariable[] =>
    listAt(jsonnet, key).map((each) => ({
      scope,
      name: textAt(each, 'name') ?? '',
      value: expand(String(at(each, 'value') ?? '')),
      isCode: at(each, 'code') === true,
    }));
  const variables = [...variablesAt('extVars', 'ext'), ...variablesAt('tlas', 'tla')];
  const { jsonnetInput } = await import('../../renderers/jsonnet.ts');
  return [
    jsonnetInput(tree, { entries, searchPath: [directory, ...libraries], variables }, programs?.timeLimitMs),
  ];
}
