// Version ranges as Flux, Argo CD and Helm read them. Follows constraints.go and version.go of Masterminds/semver 3.4.0,
// which differ from npm's: `!=`, `=>` and commas, prereleases, and versions such as `v1.2` and `2024.01.15`.

interface Version {
  readonly numbers: readonly [bigint, bigint, bigint];
  readonly prerelease: string;
}

interface Constraint extends Version {
  readonly operator: string;
  /** How many of the three numbers were written, up to the first wildcard. */
  readonly written: number;
}

const SUFFIX = String.raw`(?:-([\da-z-]+(?:\.[\da-z-]+)*))?(?:\+[\da-z-]+(?:\.[\da-z-]+)*)?`;
const VERSION = new RegExp(String.raw`^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?${SUFFIX}$`, 'i');
const PART = String.raw`(\d+|[x*])`;
const CONSTRAINT = new RegExp(
  String.raw`^(=|!=|>=?|<=?|=>|=<|~>?|\^|)v?${PART}(?:\.${PART})?(?:\.${PART})?${SUFFIX}$`,
  'i',
);
const LONGEST = 512;

function parseVersion(text: string): Version | undefined {
  const [, major, minor = 0, patch = 0, prerelease = ''] = VERSION.exec(text.slice(0, LONGEST)) ?? [];
  return major ? { numbers: [BigInt(major), BigInt(minor), BigInt(patch)], prerelease } : undefined;
}

function parseConstraint(text: string): Constraint | undefined {
  const [whole, operator = '', major, minor, patch, prerelease = ''] = CONSTRAINT.exec(text) ?? [];
  const parts = [major, minor, patch];
  const written = [...parts, undefined].findIndex((part) => !/^\d/.test(part ?? ''));
  const number = (index: number): bigint => (index < written ? BigInt(parts[index] ?? 0) : 0n);
  return whole ? { operator, written, prerelease, numbers: [number(0), number(1), number(2)] } : undefined;
}

/** Alternatives, in each of which all constraints must hold. */
function parseRange(range: string): Constraint[][] | undefined {
  if (range.length > LONGEST) return undefined;
  const alternatives = range.split('||').map((alternative) =>
    alternative
      .replace(/([^\s,]+)\s+-\s+([^\s,]+)/g, '>=$1 <=$2')
      .replace(/([=<>~^])\s+/g, '$1')
      .trim()
      .split(/\s*,\s*|\s+/)
      .map(parseConstraint),
  );
  return alternatives.every((each): each is Constraint[] => each.every(Boolean)) ? alternatives : undefined;
}

const order = <T>(a: T, b: T): number => (a < b ? -1 : a > b ? 1 : 0);

/** Compares the first `count` numbers. */
const compareNumbers = (a: Version, b: Version, count: number): number =>
  a.numbers
    .slice(0, count)
    .map((number, index) => order(number, b.numbers[index]))
    .find(Boolean) ?? 0;

function comparePrereleases(a: string, b: string): number {
  if (!a || !b) return order(!a, !b);
  const [left, right] = [a.split('.'), b.split('.')];
  const compareParts = (x: string, y: string | undefined): number => {
    if (y === undefined) return 1;
    const [isNumberX, isNumberY] = [/^\d+$/.test(x), /^\d+$/.test(y)];
    return isNumberX && isNumberY ? order(BigInt(x), BigInt(y)) : order(isNumberY, isNumberX) || order(x, y);
  };
  return (
    left.map((part, index) => compareParts(part, right[index])).find(Boolean) ??
    order(left.length, right.length)
  );
}

const compare = (a: Version, b: Version): number =>
  compareNumbers(a, b, 3) || comparePrereleases(a.prerelease, b.prerelease);

function satisfies(version: Version, constraint: Constraint): boolean {
  const { operator, written, numbers } = constraint;
  const exactly = compare(version, constraint);
  const shares = (count: number): boolean => compareNumbers(version, constraint, count) === 0;
  const isPartial = written === 1 || written === 2;
  const tilde = (): boolean =>
    exactly >= 0 &&
    ((!isPartial && numbers.every((number) => number === 0n)) || shares(written === 1 ? 1 : 2));
  switch (operator) {
    case '!=':
      return isPartial
        ? !shares(written) || (written === 2 && version.prerelease !== constraint.prerelease)
        : exactly !== 0;
    case '>':
      return (isPartial ? compareNumbers(version, constraint, written) : exactly) > 0;
    case '<':
      return exactly < 0;
    case '>=':
    case '=>':
      return exactly >= 0;
    case '<=':
    case '=<':
      return (written === 3 ? exactly : compareNumbers(version, constraint, written === 1 ? 1 : 2)) <= 0;
    case '~':
    case '~>':
      return tilde();
    case '^':
      return (
        exactly >= 0 &&
        shares(numbers[0] > 0n || written === 1 ? 1 : numbers[1] > 0n || written === 2 ? 2 : 3)
      );
    default:
      return written === 3 ? exactly === 0 : tilde();
  }
}

/** Whether this is a range, and not just a version or a name. */
export const isRange = (text: string): boolean => !parseVersion(text) && parseRange(text) !== undefined;

/** The highest of these versions in a range. A prerelease counts only for an alternative that names one. */
export function highestMatch(versions: readonly string[], range: string): string | undefined {
  const alternatives = parseRange(range) ?? [];
  const isInRange = (version: Version): boolean =>
    alternatives.some(
      (constraints) =>
        (!version.prerelease || constraints.some(({ prerelease }) => prerelease)) &&
        constraints.every((constraint) => satisfies(version, constraint)),
    );
  let highest: { text: string; version: Version } | undefined;
  for (const text of versions) {
    const version = parseVersion(text);
    if (version && isInRange(version) && (!highest || compare(version, highest.version) > 0))
      highest = { text, version };
  }
  return highest?.text;
}
