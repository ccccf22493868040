import { join } from 'node:path';
import { create } from 'tar';
import { describe, expect, inject, it } from 'vitest';
import { writeTree } from '../../src/sources/tree.ts';
import { serve } from '../support/http.ts';
import { run, tempDir } from '../support/process.ts';
import { isolateHome, newRun } from '../support/sources.ts';

const DRAFT_7 = 'http://json-schema.org/draft-07/schema#';
const chartOf = (name, schema) => ({
  'Chart.yaml': `{apiVersion: v2, name: ${name}, version: 1.0.0}`,
  'values.schema.json': JSON.stringify(schema),
});
const filesOf = (texts) => new Map(Object.entries(texts).map(([path, text]) => [path, Buffer.from(text)]));
const serveSchemas = (schemas) => serve(({ url }, response) => response.end(JSON.stringify(schemas[url])));

describe.each([3, 4])('a schema on the web, with Helm %i,', (major) => {
  it.skipIf(!inject('helm')[major])('still judges the values, and Helm fetches nothing', async () => {
    isolateHome();
    const { url, requests } = await serveSchemas({
      '/all.json': {
        $schema: DRAFT_7,
        $id: 'renamed.json',
        definitions: { port: { $ref: 'inner/port.json' } },
      },
      '/inner/port.json': {
        $schema: DRAFT_7,
        $ref: '#/definitions/it',
        definitions: { it: { type: 'integer' } },
      },
      '/old.json': { $schema: 'http://json-schema.org/draft-04/schema#', minimum: 0, exclusiveMinimum: true },
    });
    const inner = chartOf('sub', { properties: { count: { $ref: `${url}/old.json` } } });
    const files = filesOf({
      ...chartOf('top', {
        $schema: DRAFT_7,
        $id: `${url}/top.json`,
        properties: { port: { $ref: 'all.json#/definitions/port' } },
      }),
      'charts/sub.tgz': await create(
        { gzip: true, cwd: tempDir(inner), prefix: 'sub' },
        Object.keys(inner),
      ).concat(),
    });
    const chart = tempDir();
    writeTree(chart, await (await newRun({ named: [url] })).schemas(files));
    requests.length = 0;
    const problemWith = async (values) =>
      (await run(join(inject('helm')[major], 'helm'), ['template', chart, `--set=${values}`])).stderr;
    expect([
      await problemWith('port=1,sub.count=1'),
      await problemWith('port=text'),
      await problemWith('sub.count=0'),
      requests,
    ]).toEqual([
      '',
      expect.stringContaining('want integer'),
      expect.stringContaining('exclusiveMinimum'),
      [],
    ]);
  });
});

it('lets no schema lead on to a private address or to a file', async () => {
  isolateHome();
  const hidden = await serveSchemas({});
  const { url } = await serveSchemas({
    '/far.json': { $ref: `${hidden.url}/a.json` },
    '/file.json': { $ref: 'file:///a.json' },
  });
  const { schemas } = await newRun({ named: [url] });
  await expect(schemas(filesOf(chartOf('a', { $ref: `${url}/far.json` })))).rejects.toThrow(
    'private address',
  );
  await expect(schemas(filesOf(chartOf('a', { $ref: `${url}/file.json` })))).rejects.toThrow(
    'no http(s) URL',
  );
  expect(hidden.requests).toEqual([]);
});
