// Holds the manual to the source.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { marked } from 'marked';
import { expect, it } from 'vitest';
import { ERROR_REASONS, SKIP_REASONS } from '../../src/model/action.ts';
import { FINDING_SEVERITY, NOTICE_CODES } from '../../src/model/finding.ts';
import { ROOT } from '../support/process.ts';

const PAGES = ['README.md', ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`)];
const read = (page) => readFileSync(join(ROOT, page), 'utf8');

it('has one table of every reason, finding and notice', () => {
  const { rows } = marked.lexer(read('docs/codes.md')).find(({ type }) => type === 'table');
  expect(rows.map(([code, is]) => `${is.text.toLowerCase()} ${code.tokens[0].text}`).sort()).toEqual(
    [
      ...ERROR_REASONS.map((code) => `error ${code}`),
      ...SKIP_REASONS.map((code) => `skip ${code}`),
      ...Object.entries(FINDING_SEVERITY).map(([code, severity]) => `${severity} ${code}`),
      ...NOTICE_CODES.map((code) => `notice ${code}`),
    ].sort(),
  );
});

it('has no broken link', () => {
  const anchorsOf = (page) =>
    marked
      .lexer(read(page))
      .filter(({ type }) => type === 'heading')
      .map(({ text }) =>
        text
          .toLowerCase()
          .replace(/[^\w -]/g, '')
          .replaceAll(' ', '-'),
      );
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)]
      .filter(([, file, anchor]) => {
        const target = file ? join(dirname(page), file) : page;
        return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});
