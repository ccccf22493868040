import { expect, it } from 'vitest';
import { isPublicAddress } from '../../../src/system/addresses.ts';

it.each(
  `0.0.0.0 0.1.2.3 127.0.0.1 127.255.0.9 10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 169.254.0.1 100.64.0.1 198.18.0.1
   192.0.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fc00::1 fd00::1 fec0::1 ff02::1 ::ffff:127.0.0.1
   ::ffff:a00:1 ::7f00:1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1 name`.split(/\s+/),
)('takes %s for no public address', (address) => expect(isPublicAddress(address)).toBe(false));

it.each(
  '1.0.0.0 172.15.255.255 172.32.0.0 100.128.0.0 169.255.0.0 2600::1 ::ffff:1.0.0.0 64:ff9b::100:0'.split(
    ' ',
  ),
)('takes %s for a public address', (address) => expect(isPublicAddress(address)).toBe(true));
