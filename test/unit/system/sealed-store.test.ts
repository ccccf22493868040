import { readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { SealedStore } from '../../../src/system/sealed-store.ts';
import { tempDir } from '../../support/process.ts';

const filesOf = ({ directory }) => readdirSync(directory).map((name) => join(directory, name));
const newStore = (limitBytes = 1_000_000) => new SealedStore(join(tempDir(), 'store'), limitBytes);

function age(store, days) {
  const then = new Date(Date.now() - days * 86_400_000);
  for (const file of filesOf(store)) utimesSync(file, then, then);
}

it('gives back exactly what it was given, to another process too', () => {
  const store = newStore();
  fc.assert(
    fc.property(fc.string(), fc.anything({ withBigInt: true }), (key, value) => {
      store.write(key, [value]);
      expect(new SealedStore(store.directory, 0).read(key)).toEqual([value]);
    }),
  );
});

it('keeps a value unreadable and private', () => {
  const store = newStore();
  store.write('the-key', 'the-value');
  const [file] = filesOf(store);
  expect(`${file} ${readFileSync(file, 'latin1')}`).not.toMatch(/the-key|the-value/);
  expect([statSync(file).mode & 0o777, store.read('another-key')]).toEqual([0o600, undefined]);
});

it('finds nothing in a file that was cut or changed, or that is another key’s', () => {
  const store = newStore();
  store.write('other', 'theirs');
  const theirs = readFileSync(filesOf(store)[0]);
  store.write('key', 'ours');
  const file = filesOf(store).find((each) => !readFileSync(each).equals(theirs));
  const intact = readFileSync(file);
  const damaged = [...intact.keys()].flatMap((index) => [
    intact.subarray(0, index),
    intact.map((byte, place) => (place === index ? byte ^ 1 : byte)),
  ]);
  for (const content of [theirs, ...damaged]) {
    writeFileSync(file, content);
    expect(store.read('key')).toBeUndefined();
  }
  store.write('key', 'ours');
  expect(store.read('key')).toBe('ours');
});

it('stays within its limit, and drops what was used longest ago', () => {
  const store = newStore(10_000);
  for (const key of ['used', 'unused']) store.write(key, 'x'.repeat(400));
  for (let index = 0; index < 100; index++) {
    age(store, 1);
    store.read('used');
    store.write(`key-${index}`, 'x'.repeat(400));
    expect(filesOf(store).reduce((sum, file) => sum + statSync(file).size, 0)).toBeLessThanOrEqual(10_000);
    if (index === 0) age(store, 2);
  }
  expect(['used', 'key-99'].map((key) => store.read(key)?.length)).toEqual([400, 400]);
});

it('drops what was not used for two weeks, and takes nothing that would crowd out the rest', () => {
  const store = newStore(10_000);
  store.write('old', 1);
  age(store, 15);
  const later = new SealedStore(store.directory, 10_000);
  later.write('new', 2);
  later.write('huge', 'x'.repeat(2000));
  expect(['old', 'new', 'huge'].map((key) => later.read(key))).toEqual([undefined, 2, undefined]);
});

it('does without a directory that it cannot make', () => {
  const store = new SealedStore(join(tempDir({ file: '' }), 'file', 'store'), 10_000);
  store.write('key', 1);
  expect(store.read('key')).toBeUndefined();
});
