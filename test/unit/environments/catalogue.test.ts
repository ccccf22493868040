import { readdirSync, symlinkSync, utimesSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { catalogueLocations, openCatalogue } from '../../../src/environments/sandbox/catalogue.ts';
import { loadSchemaCheck } from '../../../src/environments/sandbox/schema-check.ts';
import { idOf } from '../../../src/model/identity.ts';
import { object } from '../../support/objects.ts';
import { tempDir } from '../../support/process.ts';
import { listen } from '../../support/proxy.ts';

const WIDGET = { group: 'example.com', kind: 'Widget' };
const FILE = 'example.com/widget_v1.json';
const SCHEMA = { type: 'object' };

async function served(files) {
  const asked = [];
  const server = await listen(
    createServer(({ url }, response) => {
      asked.push(url.slice(1));
      response.writeHead(url.slice(1) in files ? 200 : 404).end(files[url.slice(1)]);
    }),
  );
  const env = { XDG_CACHE_HOME: tempDir() };
  const open = ({ offline = false, hasIndex = false } = {}) =>
    openCatalogue([{ address: `http://127.0.0.1:${server.port}`, hasIndex }], { offline, env });
  const age = () => {
    for (const file of readdirSync(env.XDG_CACHE_HOME, { recursive: true }))
      utimesSync(join(env.XDG_CACHE_HOME, file), 0, 0);
  };
  return { ...server, asked, open, age };
}

describe('a catalogue', () => {
  it.each([
    [undefined, {}, [{ address: expect.stringContaining('datreeio/CRDs-catalog'), hasIndex: true }]],
    [undefined, { KUBEPLAN_SCHEMAS: 'none' }, []],
    [['none'], {}, []],
    [
      ['https://a.example'],
      { KUBEPLAN_SCHEMAS: 'https://b.example' },
      [{ address: 'https://a.example', hasIndex: false }],
    ],
  ])('is chosen by %j and %j', (given, env, expected) =>
    expect(catalogueLocations(given, env)).toEqual(expected),
  );

  it('must be a URL or a directory', () =>
    expect(() => catalogueLocations(['no/such'], {})).toThrow('--schemas: "no/such" is neither'));

  it('with an index is not told of the kinds that it lacks', async () => {
    const { open, asked } = await served({
      'index.yaml': `example.com:\n  - filename: ${FILE}\n`,
      [FILE]: JSON.stringify(SCHEMA),
    });
    const catalogue = open({ hasIndex: true });
    expect(await catalogue.schemaOf({ group: 'secret.example', kind: 'Plan' }, 'v1')).toBeUndefined();
    expect(await catalogue.schemaOf(WIDGET, 'v1')).toEqual(SCHEMA);
    expect(asked).toEqual(['index.yaml', FILE]);
  });

  it('is asked once a day, never offline, and its old answer serves while it is down', async () => {
    const { open, asked, age, close } = await served({ [FILE]: JSON.stringify(SCHEMA) });
    const ask = async (options = {}) => [await open(options).schemaOf(WIDGET, 'v1'), asked.length];
    expect([await ask({ offline: true }), await ask(), await ask()]).toEqual([
      [undefined, 0],
      [SCHEMA, 1],
      [SCHEMA, 1],
    ]);
    age();
    expect([await ask({ offline: true }), await ask()]).toEqual([
      [SCHEMA, 1],
      [SCHEMA, 2],
    ]);
    age();
    close();
    expect(await ask()).toEqual([SCHEMA, 2]);
  });

  it('is a notice if it is down or answers nonsense, and none if it lacks a kind', async () => {
    const { open, close } = await served({ 'example.com/widget_v2.json': '<html>' });
    const noticesAfter = async (version) => {
      const catalogue = open();
      expect(await catalogue.schemaOf(WIDGET, version)).toBeUndefined();
      return catalogue.notices().map(({ code }) => code);
    };
    expect([await noticesAfter('v1'), await noticesAfter('v2')]).toEqual([[], ['schemas-unavailable']]);
    close();
    expect(await noticesAfter('v1')).toEqual(['schemas-unavailable']);
  });

  it('in a directory is not left by a link', async () => {
    const top = tempDir({ 'outside.json': '{}', 'schemas/example.com/keep': '' });
    symlinkSync(join(top, 'outside.json'), join(top, 'schemas', FILE));
    const catalogue = openCatalogue([{ address: join(top, 'schemas') }], { offline: true, env: {} });
    expect(await catalogue.schemaOf(WIDGET, 'v1')).toBeUndefined();
    expect(catalogue.notices()[0].message).toContain('is a link out of it');
  });
});

describe("a catalogue's schema", () => {
  const properties = {
    size: { type: ['integer', 'null'], maximum: 5 },
    port: { oneOf: [{ type: 'string' }, { type: 'integer' }] },
    mode: { type: 'string', default: 'fast' },
    values: { type: 'object' },
  };
  const GOOD = {
    type: 'object',
    properties: { spec: { type: 'object', additionalProperties: false, required: ['mode'], properties } },
  };

  async function checked(spec, { schema = GOOD, verified = 'server' } = {}) {
    const desired = object('example.com/v1', 'Widget', 'w', { spec });
    const catalogue = openCatalogue(
      [{ address: tempDir(schema ? { [FILE]: `\ufeff${JSON.stringify(schema)}` } : {}) }],
      { offline: true, env: {} },
    );
    const check = await loadSchemaCheck(new Set(['Widget.example.com']), [desired], catalogue);
    const [action] = check(
      [
        {
          id: idOf(desired),
          version: 'v1',
          type: 'Create',
          verified,
          desired,
          updated: desired,
          findings: [],
        },
      ],
      new Set(['Widget.example.com']),
    );
    expect(action.updated).toBe(desired);
    return [
      action.verified,
      ...action.findings.map(({ code, message }) =>
        code === 'unverified' ? code : message.split("cluster's, ")[1],
      ),
    ];
  }

  it.each([
    [{ size: 5, port: 'http', values: { any: [1] } }, {}, ['schema']],
    [{ size: null, values: null }, {}, ['schema']],
    [{ szie: 1 }, {}, ['schema', 'spec.szie is not a known field.']],
    [{ size: 6 }, {}, ['schema', 'spec.size must be <= 5.']],
    [{ size: 'stands in for a variable' }, { verified: 'none' }, ['none']],
    [{ szie: 1 }, { schema: null }, ['none', 'unverified']],
    [{}, { schema: { properties: { spec: { type: 'nonsense' } } } }, ['none', 'unverified']],
  ])('judges %j: %#', async (spec, options, expected) =>
    expect(await checked(spec, options)).toEqual(expected),
  );
});
