import { expect, it } from 'vitest';
import { gatherImports, importsIn } from '../../../src/renderers/jsonnet-imports.ts';
import { jsonnetInput } from '../../../src/renderers/jsonnet.ts';
import { filesTree } from '../../../src/sources/tree.ts';

it.each([
  [`import "a" + importstr 'b' + importbin @"c\\"`, ['a', 'b', 'c\\']],
  ['import /* " */ // \n # \n "a"', ['a']],
  [String.raw`import "\u002e\u002e\/a"`, ['../a']],
  [`"import 'a'" + 'import "b"' // import "c"`, []],
  [String.raw`"\\" + import "a"`, ['a']],
  [String.raw`@"\" + import "a" + @'it''s'`, ['a']],
  ['|||\n  "\n\n  ||| import "a"\n||| + import "b"', ['b']],
  ['|||-\r\n\tit\'s\r\n||| + import "a"', ['a']],
  ['important "a" + reimport "b"', []],
])('finds the imports in %j', (code, paths) =>
  expect(importsIn(code, 'f').map(({ path }) => path)).toEqual(paths),
);

it.each(['\nimport ("a")', '\nimport |||\n a\n|||', '\n"a', '\n|||\n a'])('refuses %j', (code) =>
  expect(() => importsIn(code, 'f')).toThrow(/^f:2: /),
);

const treeOf = (files) =>
  filesTree(new Map(Object.entries(files).map(([path, text]) => [path, Buffer.from(text)])), String);
const program = (variables = []) => ({
  entries: ['app/main.jsonnet'],
  searchPath: ['app', 'a', 'b'],
  variables,
});

it('looks beside the file, then in the last library, and gathers nothing else', () => {
  const tree = treeOf({
    'app/main.jsonnet': 'import "k" + import "own" + import "never-evaluated"',
    'app/own': 'import "main.jsonnet"',
    'b/own': '',
    'a/k': '',
    'b/k': 'importstr "../text"',
    text: 'import "/not-code"',
    'a/variable': '',
  });
  const variables = [{ scope: 'ext', name: 'v', value: 'import "variable"', isCode: true }];
  expect([...gatherImports(tree, program(variables)).keys()].sort()).toEqual([
    'a/variable',
    'app/main.jsonnet',
    'app/own',
    'b/k',
    'text',
  ]);
});

it.each(['../../outside', '/outside', 'x/../../../outside'])('refuses the import of %s', (path) => {
  const value = `importstr "${path}"`;
  expect(() => gatherImports(treeOf({ 'app/main.jsonnet': value }), program())).toThrow('leads out');
  const variables = [{ scope: 'tla', name: 'v', value, isCode: true }];
  expect(() => gatherImports(treeOf({ 'app/main.jsonnet': '' }), program(variables))).toThrow('leads out');
});

it('refuses a variable whose name would be read as code', () => {
  const variables = [{ scope: 'ext', name: 'v=importstr "/outside" //', value: '', isCode: true }];
  expect(() => jsonnetInput(treeOf({ 'app/main.jsonnet': '' }), program(variables))).toThrow(
    'cannot be named',
  );
});
