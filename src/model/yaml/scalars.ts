// What a plain YAML scalar means to kubectl: YAML 1.1 booleans and octals, but no timestamps or base 60.
import { exactInteger } from '../json-text.ts';

const TRUE = new Set(['y', 'Y', 'yes', 'Yes', 'YES', 'on', 'On', 'ON', 'true', 'True', 'TRUE']);
const FALSE = new Set(['n', 'N', 'no', 'No', 'NO', 'off', 'Off', 'OFF', 'false', 'False', 'FALSE']);
const NULL = new Set(['', '~', 'null', 'Null', 'NULL']);
const NUMERIC_START = /^(?:[-+\d]|\.\d)/;
const INTEGER = /^([-+]?)(0x[\da-f]+|0o[0-7]+|0b[01]+|0[0-7]*|[1-9]\d*)$/i;
const DECIMAL = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;

export const readNull = (text: string): null | undefined => (NULL.has(text) ? null : undefined);

export const readBoolean = (text: string): boolean | undefined =>
  TRUE.has(text) ? true : FALSE.has(text) ? false : undefined;

export function readInteger(text: string): number | bigint | undefined {
  if (!NUMERIC_START.test(text) || text.length > 200) return undefined;
  const [, sign, digits] = INTEGER.exec(text.replaceAll('_', '')) ?? [];
  if (digits === undefined) return undefined;
  const magnitude = BigInt(/^0\d/.test(digits) ? `0o${digits}` : digits);
  const value = sign === '-' ? -magnitude : magnitude;
  const fits = BigInt.asIntN(64, value) === value || (sign === '' && BigInt.asUintN(64, value) === value);
  return fits ? exactInteger(value) : undefined;
}

export function readFloat(text: string): number | undefined {
  if (/^[-+]?\.(?:inf|Inf|INF)$/.test(text)) return Infinity;
  if (/^\.(?:nan|NaN|NAN)$/.test(text)) return NaN;
  const digits = NUMERIC_START.test(text) ? text.replaceAll('_', '') : '';
  return DECIMAL.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) + 0 : undefined;
}
