import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

/** UTF-8, or UTF-16 with a byte order mark. Like kubectl, this turns invalid UTF-8 into U+FFFD. */
export const decodeText = (bytes: Uint8Array): string => legacyHookDecode(bytes);
