#!/usr/bin/env node
// CommonJS, and compiled from V8's code cache: together that takes a third off the time of a small plan.
// A cache from another version of Node is rejected by V8, and then only the time is lost.
const { existsSync, readFileSync } = require('node:fs');
const { createRequire } = require('node:module');
const { join } = require('node:path');
const { Script } = require('node:vm');

try {
  const filename = join(__dirname, '..', 'dist', 'main.cjs');
  const cachedData = existsSync(`${filename}.cache`) ? readFileSync(`${filename}.cache`) : undefined;
  new Script(readFileSync(filename, 'latin1'), { filename, cachedData }).runInThisContext()(
    createRequire(filename),
  );
} catch (error) {
  // Exit code 1 means "there are changes", so even a broken install must not end with Node's default of 1.
  console.error(`kubeplan could not start: ${error.message}\nIn a checkout, run "npm run build" first.`);
  process.exit(2);
}
