// Preloaded into the watch that the soak test measures: on request, it reports the memory that survives a collection.
process.on('message', () => {
  globalThis.gc();
  process.send(process.memoryUsage());
});
