import { type Json, leavesIn, type Step } from './json.ts';

const POWERS_OF_TEN: Readonly<Record<string, number>> = {
  n: -9,
  u: -6,
  m: -3,
  '': 0,
  k: 3,
  M: 6,
  G: 9,
  T: 12,
  P: 15,
  E: 18,
};
const BINARY = ['Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];

/** A quantity of 1, in the billionths that `parseQuantity` counts in. */
export const ONE = 10n ** 9n;

/** A resource quantity such as `500m` or `1Gi`, exactly. Anything else is 0. */
export function parseQuantity(value: Json | undefined): bigint {
  const [, whole = '', fraction = '', exponent, suffix = ''] =
    /^\+?(\d*)(?:\.(\d*))?(?:[eE]([-+]?\d{1,2})|([a-zA-Z]*))$/.exec(String(value)) ?? [];
  const power = 9 - fraction.length + (exponent ? Number(exponent) : (POWERS_OF_TEN[suffix] ?? 0));
  const digits = BigInt(whole + fraction) * 1024n ** BigInt(BINARY.indexOf(suffix) + 1);
  return power >= 0
    ? digits * 10n ** BigInt(power)
    : (digits + 10n ** BigInt(-power) - 1n) / 10n ** BigInt(-power);
}

export function formatQuantity(amount: bigint): string {
  const index = BINARY.findLastIndex(
    (_, power) => amount > 0n && amount % (ONE * 1024n ** BigInt(power + 1)) === 0n,
  );
  if (index > 0) return `${amount / (ONE * 1024n ** BigInt(index + 1))}${BINARY[index]}`;
  return amount % ONE === 0n ? String(amount / ONE) : `${amount / 10n ** 6n}m`;
}

const QUANTITY = /^[+-]?(?:\d+\.?\d*|\.\d+)(?:[KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?$/;
const QUANTITY_MAP = /^(?:requests|limits|hard|capacity|overhead|default|defaultRequest|min|max)$/;
const QUANTITY_FIELD = /^(?:sizeLimit|divisor|averageValue)$/;

/** The server refuses a quantity such as `25TiB` without saying where it stands. */
export const placesOfBadQuantities = (object: Json): (readonly Step[])[] =>
  [...leavesIn(object)]
    .filter(
      ([, place]) => QUANTITY_MAP.test(String(place.at(-2))) || QUANTITY_FIELD.test(String(place.at(-1))),
    )
    .filter(([leaf]) => typeof leaf === 'string' && !QUANTITY.test(leaf.trim()))
    .map(([, place]) => place);
