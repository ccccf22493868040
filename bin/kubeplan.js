#!/usr/bin/env node
// Exit code 1 means "there are changes", so even a broken install must not end with Node's default of 1.
import('../dist/main.js').catch((error) => {
  console.error(`kubeplan could not start: ${error.message}\nIn a checkout, run "npm run build" first.`);
  process.exit(2);
});
