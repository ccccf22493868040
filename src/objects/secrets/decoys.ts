// Values that stand in for a Secret's, so that two renders show which fields are made from it.
import { randomBytes } from 'node:crypto';

const CHARACTERS = 'abcdefghijklmnopqrstuvwxyz';
const letters = (length: number): Buffer =>
  Buffer.from([...randomBytes(length)].map((byte) => CHARACTERS.charCodeAt(byte % CHARACTERS.length)));
const differsEverywhere = (a: string, b: string): boolean => [...a].every((char, index) => char !== b[index]);

/** Random letters. They differ from the value in length and at every place, also in base64, so that no slice of the two is equal. */
export function decoyFor(value: Buffer): Buffer {
  const groups: Buffer[] = [];
  for (let start = 0; start < value.length; start += 3) {
    const real = value.subarray(start, start + 3);
    let group = letters(3);
    while (
      !(['latin1', 'base64'] as const).every((form) =>
        differsEverywhere(group.toString(form), real.toString(form)),
      )
    )
      group = letters(3);
    groups.push(group);
  }
  return Buffer.concat([...groups, letters(value.length > 0 ? 3 : 0)]);
}
