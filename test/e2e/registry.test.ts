// Holds the registry client to the Distribution registry, and its choice of a version to Helm's.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { request as forward } from 'node:http';
import { join } from 'node:path';
import { create } from 'tar';
import { describe, expect, inject, it, onTestFinished, vi } from 'vitest';
import { highestMatch } from '../../src/sources/versions.ts';
import { findProgram } from '../../src/system/program.ts';
import { serve } from '../support/http.ts';
import { mustRun, start, tempDir } from '../support/process.ts';
import { isolateHome, newRun } from '../support/sources.ts';

/** bcrypt of "password". */
const HTPASSWD = 'user:$2b$04$abcdefghijklmnopqrstuughE8Ev8uGFaUgY2cNEySvxngrb/Jzdm';

async function startRegistry({ withLogin = false } = {}) {
  const directory = tempDir({ htpasswd: HTPASSWD });
  const config = {
    version: '0.1',
    storage: { inmemory: {} },
    http: { addr: '127.0.0.1:0', relativeurls: true },
    ...(withLogin && { auth: { htpasswd: { realm: 'test', path: join(directory, 'htpasswd') } } }),
  };
  const { child, output } = start('docker-registry', [
    'serve',
    join(tempDir({ config: JSON.stringify(config) }), 'config'),
  ]);
  onTestFinished(() => void child.kill('SIGKILL'));
  const [, host] = await vi.waitUntil(() => /listening on (127[\d.:]+)/.exec(output.stderr), 30_000);
  const put = async (path, body, type = 'application/octet-stream') => {
    const response = await fetch(new URL(path, `http://${host}`), {
      method: 'PUT',
      body,
      headers: { 'content-type': type },
    });
    expect(response.status).toBe(201);
  };
  const blob = async (mediaType, bytes) => {
    const digest = `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
    const { headers } = await fetch(`http://${host}/v2/team/shop/blobs/uploads/`, { method: 'POST' });
    await put(`${headers.get('location')}&digest=${digest}`, bytes);
    return { mediaType, digest, size: Buffer.byteLength(bytes) };
  };
  async function push(tag, layer = undefined) {
    const archive = layer ?? (await create({ gzip: true, cwd: tempDir({ tag }) }, ['tag']).concat());
    const manifest = {
      schemaVersion: 2,
      mediaType: 'application/vnd.oci.image.manifest.v1+json',
      config: await blob('application/vnd.cncf.flux.config.v1+json', '{}'),
      layers: [await blob('application/vnd.cncf.flux.content.v1.tar+gzip', archive)],
    };
    await put(`/v2/team/shop/manifests/${tag}`, JSON.stringify(manifest), manifest.mediaType);
  }
  return { host, url: `oci://${host}/team/shop`, push };
}

const helm = (...args) => mustRun(join(inject('helm')[4], 'helm'), args);

describe.skipIf(!findProgram('docker-registry') || !inject('helm')[4])('a real registry', () => {
  it('gives an artifact by tag, range, filter and digest, and no layer that is no archive', async () => {
    isolateHome();
    const { url, push } = await startRegistry();
    for (const tag of ['v1.0.0', 'v1.2', '1.3.0-rc.1', '1.4.0-beta.1', '2.0.0', 'latest']) await push(tag);
    await push('text', 'kind: ConfigMap');
    const { artifact } = await newRun();
    const tagOf = async (reference) => (await artifact({ url, ...reference })).files.read('tag').toString();
    const digest = `sha256:${await (await artifact({ url, tag: 'v1.0.0' })).commit()}`;
    const references = [
      {},
      { range: '1.x' },
      { range: '>=1.0.0-0 <2' },
      { range: '>=1.0.0-0', filter: '-rc' },
      { digest },
    ];
    expect(await Promise.all(references.map(tagOf))).toEqual([
      'latest',
      'v1.2',
      '1.4.0-beta.1',
      '1.3.0-rc.1',
      'v1.0.0',
    ]);
    await expect(tagOf({ tag: 'text' })).rejects.toThrow('no whole tar archive');
    await expect(tagOf({ tag: 'none' })).rejects.toThrow('answered 404');
  });

  it('is asked for every page of its tags', async () => {
    isolateHome();
    const { host, push } = await startRegistry();
    for (const tag of ['1.0.0', '1.1.0', '1.2.0']) await push(tag);
    // Version 2 of the registry sends all tags at once, so this cuts its list into pages of one.
    const { port, requests } = await serve(({ url }, response) =>
      forward(`http://${host}${url}`, async (answer) => {
        const last = new URL(url, 'http://any').searchParams.get('last') ?? '';
        const [tag, ...more] = JSON.parse(Buffer.concat(await answer.toArray()))
          .tags.sort()
          .filter((each) => each > last);
        if (more.length > 0) response.setHeader('link', `</v2/team/shop/tags/list?last=${tag}>; rel="next"`);
        response.end(JSON.stringify({ tags: [tag] }));
      }).end(),
    );
    const tag = await (
      await newRun()
    ).tag({ url: `oci://127.0.0.1:${port}/team/shop`, range: '*', plainHttp: true });
    expect([tag, requests.length]).toEqual(['1.2.0', 3]);
  });

  it('gives the chart that Helm pushed, with the login that Helm stored', async () => {
    const home = isolateHome();
    const { host } = await startRegistry({ withLogin: true });
    const chart = tempDir({ 'Chart.yaml': '{apiVersion: v2, name: web, version: 1.0.0+build}' });
    const [repository, archive] = [`oci://${host}/charts`, join(home, 'web-1.0.0+build.tgz')];
    await helm('registry', 'login', host, '--plain-http', '--username=user', '--password=password');
    await helm('package', chart, `--destination=${home}`);
    await helm('push', archive, repository, '--plain-http');
    const pull = async (named, version) =>
      (await newRun({ named })).chart({ repository, name: 'web', version });
    for (const version of ['1.x', '1.0.0+build']) {
      const { tree, path } = await pull([repository], version);
      expect(tree.read(path)).toEqual(readFileSync(archive));
    }
    expect(existsSync(join(home, '.cache/kubeplan'))).toBe(false);
    await expect(pull([`oci://${host}/other`], '1.x')).rejects.toThrow('answered 401');
  });
});

it.skipIf(!inject('helm')[4])('takes a version to be in a range exactly if Helm does', async () => {
  const versions =
    '0.0.0 0.0.3 0.1.0 0.2.5 1.0.0-0 1.0.0 v1.2 1.2.0-rc.1 1.2.3 1.2.3+b 1.3.0-rc.1 1.3.0 2.0.0 2024.01.15'.split(
      ' ',
    );
  const bounds = '* *-0 0 0.0 0.0.0 0.0.3 0.2 1 1.x 1.2 v1.2.x 1.2.3 1.2-rc.1 1.2.0-rc.1 1.x-0'.split(' ');
  const ranges = [
    ...['', '=', '!=', '>', '<', '>=', '=>', '<=', '=<', '~', '~>', '^'].flatMap((operator) =>
      bounds.map((bound) => operator + bound),
    ),
    ...['1 - 1.2', '>= 1.0.0-0, < 1.3', '<1 || >=1.3.0-0', '>1 !=2.0.0'],
  ];
  const chart = tempDir({
    'Chart.yaml': '{apiVersion: v2, name: ranges, version: 1.0.0}',
    'values.yaml': JSON.stringify({ versions, ranges }),
    'templates/a.yaml': `{{- range $range := .Values.ranges }}
# {{ $range }}:{{ range $.Values.versions }}{{ if semverCompare $range . }} {{ . }}{{ end }}{{ end }};
{{- end }}
kind: None`,
  });
  expect(
    ranges.map(
      (range) =>
        `# ${range}:${versions.map((version) => (highestMatch([version], range) ? ` ${version}` : '')).join('')};`,
    ),
  ).toEqual((await helm('template', chart)).split('\n').filter((line) => line.endsWith(';')));
});
