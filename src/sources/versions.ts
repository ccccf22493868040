import semver from 'semver';

/** The highest of these versions in a range, as Flux and Argo CD read one: a comma is "and", and only a range that names a prerelease takes any. */
export function highestMatch(versions: readonly string[], range: string): string | undefined {
  const includePrerelease = /\d-[\w]/.test(range);
  return semver.maxSatisfying([...versions], range.replaceAll(',', ' '), { includePrerelease }) ?? undefined;
}
