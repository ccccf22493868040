import js from '@eslint/js';
import globals from 'globals';
import tseslint from 'typescript-eslint';

import { rules } from './scripts/eslint-imports.js';

/** What each folder of src/ may import, besides itself, model/ and system/. A folder comes after all that it imports. */
const stages = {
  model: [],
  system: [],
  objects: [],
  sources: [],
  cluster: ['objects'],
  renderers: ['sources', 'objects'],
  plan: ['cluster', 'objects'],
  deployers: ['renderers', 'sources', 'plan', 'cluster', 'objects'],
  apply: ['plan', 'cluster', 'objects'],
  environments: ['apply', 'plan', 'cluster', 'objects'],
  findings: ['environments', 'plan', 'cluster', 'objects'],
  report: ['objects'],
};
const layers = { ...stages, run: Object.keys(stages), cli: ['run', ...Object.keys(stages)] };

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
