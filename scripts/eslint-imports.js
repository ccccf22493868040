// Two lint rules that keep the source's imports going one way. Type imports and dynamic imports count like any other.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, relative, resolve, sep } from 'node:path';
import ts from 'typescript';
import { root } from './bundle.js';

const source = resolve(root, 'src');

/** Calls `check` with each import of one of our own files, and the path that it leads to. */
function onImports(context, check) {
  const visit = (node) => {
    const path = node.source?.value;
    if (typeof path === 'string' && /^\..*\.ts$/.test(path))
      check(node, resolve(dirname(context.filename), path));
  };
  return { 'ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration': visit };
}

const known = new Map();

function importsOf(file) {
  if (!known.has(file)) {
    const { importedFiles } = ts.preProcessFile(existsSync(file) ? readFileSync(file, 'utf8') : '');
    const own = importedFiles.filter(({ fileName }) => /^\..*\.ts$/.test(fileName));
    known.set(
      file,
      own.map(({ fileName }) => resolve(dirname(file), fileName)),
    );
  }
  return known.get(file);
}

/** The shortest chain of imports from one file to another. */
function chain(from, to) {
  const chains = new Map([[from, [from]]]);
  for (const [file, path] of chains) {
    if (file === to) return path;
    for (const next of importsOf(file)) if (!chains.has(next)) chains.set(next, [...path, next]);
  }
  return undefined;
}

export const rules = {
  'no-circle': {
    create: (context) =>
      onImports(context, (node, target) => {
        const circle = chain(target, context.filename)?.map((file) => relative(source, file));
        if (circle) context.report({ node, message: `This import closes a circle: ${circle.join(' → ')}.` });
      }),
  },
  /** The option lists, for each folder of src/, the others that it may import besides model/ and system/. */
  direction: {
    meta: { schema: [{ type: 'object' }] },
    create: (context) =>
      onImports(context, (node, target) => {
        const [from, to] = [context.filename, target].map((file) => relative(source, file).split(sep)[0]);
        const allowed = [
          'model',
          ...(from === 'model' ? [] : ['system']),
          ...(context.options[0][from] ?? []),
        ];
        if (from !== to && !allowed.includes(to))
          context.report({
            node,
            message: `${from}/ may import only ${allowed.join(', ')}: see docs/architecture.md.`,
          });
      }),
  },
};
