import js from '@eslint/js';
import globals from 'globals';
import tseslint from 'typescript-eslint';

import { rules } from './scripts/eslint-imports.js';

/** What each folder of src/ may import, besides itself and model/. A folder comes after all that it imports. */
const stages = {
  system: [],
  diff: [],
  secrets: ['diff'],
  ssa: ['diff', 'secrets'],
  crd: ['diff'],
  references: [],
  manifests: ['system', 'secrets'],
  sources: ['system', 'manifests'],
  cluster: ['secrets'],
  informer: ['cluster'],
  inventory: ['cluster'],
  plan: ['cluster', 'inventory', 'diff', 'secrets', 'ssa', 'crd'],
  impact: ['references', 'diff'],
  apply: ['cluster', 'inventory', 'diff', 'secrets', 'ssa', 'informer', 'plan'],
  deployers: ['system', 'diff', 'secrets', 'ssa', 'manifests', 'sources', 'cluster', 'inventory', 'plan'],
  sandbox: ['system', 'diff', 'cluster', 'plan', 'apply'],
  replica: ['diff', 'ssa', 'cluster', 'references', 'plan', 'sandbox'],
  workloads: ['cluster', 'secrets', 'references', 'plan', 'impact'],
  simulate: ['cluster', 'informer', 'secrets', 'references', 'apply', 'sandbox', 'replica', 'workloads'],
  rbac: ['cluster', 'references', 'plan', 'workloads', 'simulate'],
  config: ['diff', 'manifests'],
  report: ['diff', 'secrets'],
  render: ['report', 'diff', 'secrets', 'references'],
  page: ['render', 'diff'],
  hooks: ['system', 'manifests', 'cluster', 'informer', 'report'],
};
const layers = {
  ...stages,
  run: Object.keys(stages),
  watch: ['run', 'deployers', 'plan', 'cluster', 'informer', 'diff', 'ssa'],
  cli: ['run', 'watch', ...Object.keys(stages)],
};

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
  {
    files: ['src/**'],
    plugins: { imports: { rules } },
    rules: { 'imports/direction': ['error', layers], 'imports/no-circle': 'error' },
  },
);
