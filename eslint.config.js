import js from '@eslint/js';
import globals from 'globals';
import tseslint from 'typescript-eslint';

/** What each folder of src/ may import, besides itself and model/. Nothing imports cli/. */
const layers = {
  model: [],
  system: [],
  manifests: ['system', 'secrets'],
  secrets: ['diff'],
  cluster: ['secrets'],
  diff: [],
  inventory: ['cluster', 'diff', 'manifests'],
  crd: ['diff'],
  plan: ['cluster', 'inventory', 'diff', 'crd', 'secrets'],
  references: [],
  findings: ['references', 'diff'],
  report: ['diff', 'secrets'],
  policy: ['report', 'diff'],
  review: ['cluster', 'inventory', 'diff', 'plan', 'apply'],
  render: ['report', 'diff', 'references'],
  informer: ['cluster'],
  apply: ['cluster', 'inventory', 'diff', 'informer', 'plan', 'secrets'],
  watch: ['cluster', 'inventory', 'diff', 'informer', 'plan', 'findings'],
  hooks: ['cluster', 'informer', 'manifests', 'plan', 'report', 'system'],
  sandbox: ['cluster', 'system'],
};

const importDirection = Object.entries(layers).map(([folder, allowed]) => {
  const forbidden = [...Object.keys(layers), 'cli'].filter(
    (other) => ![folder, 'model', ...allowed].includes(other),
  );
  const selector = `:matches(ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration)[source.value=/^(\\.\\.\\u002F)+(${forbidden.join('|')})\\u002F/]`;
  const message = `${folder}/ may import only ${['model', ...allowed].join(', ')}: see docs/architecture.md.`;
  return { files: [`src/${folder}/**`], rules: { 'no-restricted-syntax': ['error', { selector, message }] } };
});

export default tseslint.config(
  { ignores: ['dist/'] },
  js.configs.recommended,
  tseslint.configs.strict,
  {
    languageOptions: { globals: globals.node },
    rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }] },
  },
  {
    files: ['src/**', 'scripts/**/*.ts'],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/no-misused-promises': 'error',
      '@typescript-eslint/no-unsafe-argument': 'error',
      '@typescript-eslint/no-unsafe-assignment': 'error',
      '@typescript-eslint/no-unsafe-member-access': 'error',
      '@typescript-eslint/no-unsafe-return': 'error',
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  { files: ['test/**'], rules: { 'no-control-regex': 'off' } },
  {
    files: ['bin/*.js', '**/*.cjs'],
    languageOptions: { sourceType: 'commonjs' },
    rules: { '@typescript-eslint/no-require-imports': 'off' },
  },
  importDirection,
);
