import { expect, it } from 'vitest';
import { canonicalUrl, parseRemoteBase, refuseUnfetchable } from '../../../src/sources/url.ts';

it.each([
  'https://GitHub.com/org/repo.git',
  'ssh://git@github.com:22/org/repo/',
  'git@github.com:org/repo.git',
  'git@github.com/org/repo',
])('takes %s for one repository', (url) => expect(canonicalUrl(url)).toBe('github.com/org/repo'));

it.each([
  'file:///srv/repo',
  '/srv/repo',
  'ext::sh -c id',
  '--upload-pack=x',
  'ssh://-oProxyCommand=x/repo',
  'git://host/repo',
  'git@-host:repo',
  'https://host/a b',
  'https://public.example\\@127.0.0.1/repo',
])('fetches no %s', (url) => expect(() => refuseUnfetchable(url)).toThrow('is not fetched'));

it.each([
  [
    'github.com/org/repo/deploy/base?ref=v1',
    { url: 'https://github.com/org/repo', path: 'deploy/base', ref: 'v1' },
  ],
  ['https://host/group/sub/repo//base', { url: 'https://host/group/sub/repo', path: 'base', ref: '' }],
  ['git@host:a/b/c.git/../../etc?version=main', { url: 'git@host:a/b/c.git', path: 'etc', ref: 'main' }],
])('reads the remote base %s', (entry, expected) => expect(parseRemoteBase(entry)).toEqual(expected));
