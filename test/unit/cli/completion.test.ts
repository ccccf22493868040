import { expect, it } from 'vitest';
import { kubeplan, mustRun } from '../../support/process.ts';

it.each([
  ['de', 'destroy'],
  ['apply --wa', '--wait'],
  ['plan -o ma', 'markdown'],
  ['--sand', '--sandbox'],
])('completes "kubeplan %s" in bash', async (words, expected) => {
  const { stdout } = await kubeplan(['completion', 'bash']);
  const script = `${stdout}\nCOMP_WORDS=(kubeplan ${words}); COMP_CWORD=${words.split(' ').length}; _kubeplan; echo "\${COMPREPLY[@]}"`;
  expect(await mustRun('bash', ['-c', script])).toBe(`${expected}\n`);
});
