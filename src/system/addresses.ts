// Keeps a stranger's branch from reaching, through us, what only this machine or its network can reach.
import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import ipaddr from 'ipaddr.js';

/** Whether this URL's host and port may be contacted even if its address is not public. */
export type PrivateAddressRule = (url: URL) => Promise<boolean>;

/** False for loopback, link-local, private and all other special ranges, also where IPv6 wraps an IPv4 address. */
export function isPublicAddress(text: string): boolean {
  if (!ipaddr.isValid(text)) return false;
  const address = ipaddr.process(text);
  if (address.kind() === 'ipv4') return address.range() === 'unicast';
  // A network with only IPv6 reaches all of IPv4 through NAT64.
  if (address.match(ipaddr.parseCIDR('64:ff9b::/96')))
    return isPublicAddress(address.toByteArray().slice(12).join('.'));
  return address.range() === 'unicast' && address.match(ipaddr.parseCIDR('2000::/3'));
}

/** curl and browsers take every `*.localhost` for loopback without asking a name server. */
export const addressesOf = async ({ hostname }: URL): Promise<LookupAddress[]> =>
  /\.localhost\.?$/.test(hostname)
    ? [{ address: '127.0.0.1', family: 4 }]
    : lookup(hostname.replace(/^\[|\]$/g, ''), { all: true });
