// Says which tests were skipped. With FAIL_ON_SKIP, as under .ci/run, a skip fails the run.

/** kpt has no package to install it from. */
const MAY_SKIP = /the real kpt/;

export default class SkipReporter {
  onInit(vitest) {
    this.vitest = vitest;
  }

  onTestRunEnd(modules) {
    // A filter by name skips the rest on purpose.
    if (this.vitest.config.testNamePattern) return;
    const skipped = modules
      .flatMap((module) => [...module.children.allTests('skipped')])
      .map(({ fullName }) => fullName);
    if (skipped.length === 0) return;
    console.log(
      [
        'Skipped, since a tool is missing or a set-up failed (micromamba installs the tools, but not chromium):',
        ...skipped,
      ].join('\n  '),
    );
    if (process.env.FAIL_ON_SKIP && skipped.some((name) => !MAY_SKIP.test(name))) process.exitCode = 1;
  }
}
