import { UserError } from '../model/errors.ts';

/** UTF-8, or UTF-16 with a byte order mark. Like kubectl, this turns invalid UTF-8 into U+FFFD. */
export function decodeText(bytes: Buffer, file: string): string {
  const mark = bytes.subarray(0, 2).toString('hex');
  if (mark === 'fffe' || mark === 'feff') {
    const units = Buffer.from(bytes.subarray(2, bytes.length - (bytes.length % 2)));
    return (mark === 'feff' ? units.swap16() : units).toString('utf16le');
  }
  if (bytes.includes(0)) {
    throw new UserError(
      `${file} holds NUL bytes: it is binary, or UTF-16 without a byte order mark. Save it as UTF-8.`,
    );
  }
  return bytes.toString('utf8').replace(/^\uFEFF/, '');
}
