import { describeId, type ObjectId } from '../../model/identity.ts';
import type { Found } from '../../model/lookup.ts';
import { asSentence } from '../../model/words.ts';

/** Where Stackable's secret operator has a name for the fault, that is used. */
export type LinkCode =
  | 'InvalidScope'
  | 'GetSecretClass'
  | 'GetClaim'
  | 'GetListenerVolume'
  | 'GetListenerPvc'
  | 'UnresolvableListenerPvc'
  | 'GetListener'
  | 'ListenerHasNoClass'
  | 'GetListenerClass'
  | 'NoNode'
  | 'GetNode'
  | 'IllegalAddress'
  | 'NoPodUid'
  | 'GetPodListeners'
  | 'NoPodListenerAddresses';

export interface BrokenLink {
  readonly code: LinkCode;
  /** The object that is missing, unreadable or at fault. */
  readonly object: ObjectId;
  readonly volume?: string;
  /** `pending` will fix itself; `unknown` could not be read, and may be whole. */
  readonly state: 'broken' | 'pending' | 'unknown';
  readonly message: string;
}

/** `problem` follows the object's name in the message. */
export const brokenLink = (
  code: LinkCode,
  object: ObjectId,
  volume: string | undefined,
  problem: string,
  state: BrokenLink['state'] = 'broken',
): BrokenLink => ({
  code,
  object,
  volume,
  state,
  message: `${volume === undefined ? '' : `Volume "${volume}": `}${describeId(object)} ${asSentence(problem)}`,
});

export const notFound = (
  code: LinkCode,
  object: ObjectId,
  volume: string | undefined,
  found: Found<unknown>,
): BrokenLink =>
  found.state === 'unknown'
    ? brokenLink(code, object, volume, `could not be read: ${found.why}`, 'unknown')
    : brokenLink(code, object, volume, 'does not exist');
