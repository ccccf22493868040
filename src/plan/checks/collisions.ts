// Node ports and cluster IPs. A dry-run reserves nothing, and checks neither the port range nor taken addresses.
import {
  type Action,
  errorResult,
  hasReason,
  isWrite,
  withFindings,
  withResult,
  type WriteAction,
} from '../../model/action.ts';
import { indexBy } from '../../model/collections.ts';
import { type Finding, finding } from '../../model/finding.ts';
import { describeId, idOf, isKind, keyOf, type ObjectId } from '../../model/identity.ts';
import { SERVICE } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { clusterIpsOf, nodePortsOf } from '../../model/services.ts';
import { asSentence } from '../../model/words.ts';
import type { AppContext } from '../context.ts';

const DEFAULT_PORTS = { first: 30000, last: 32767 };

/** What a Service holds, by name: "node port 30080", "cluster IP 10.0.0.7". */
const holdingsOf = (service: KubeObject | undefined): string[] => [
  ...nodePortsOf(service).map((port) => `node port ${port}`),
  ...clusterIpsOf(service).map((ip) => `cluster IP ${ip}`),
];

const claimsOf = ({ live, updated }: { live?: KubeObject; updated?: KubeObject }): string[] =>
  holdingsOf(updated).filter((claim) => !holdingsOf(live).includes(claim));

function rangeFindings({ live, updated }: WriteAction): Finding[] {
  const outside = nodePortsOf(updated).filter(
    (port) => !nodePortsOf(live).includes(port) && (port < DEFAULT_PORTS.first || port > DEFAULT_PORTS.last),
  );
  return outside.map((port) =>
    finding(
      'port-range',
      `Node port ${port} is outside the default range ${DEFAULT_PORTS.first}-${DEFAULT_PORTS.last}. A dry-run does not check that; the apply fails unless the cluster's range differs.`,
    ),
  );
}

/** `actions` are in apply order: the first to claim something gets it. `pruned` may hold things too, until the end. */
export async function checkCollisions(
  actions: readonly Action[],
  pruned: readonly Action[],
  { cluster }: AppContext,
): Promise<readonly Action[]> {
  const services = actions.filter(({ id }) => isKind(id, SERVICE));
  const pinsAddress = (action: Action): boolean =>
    isWrite(action) && claimsOf(action).some((claim) => claim.startsWith('cluster IP'));
  const listed = services.some(pinsAddress) ? await cluster.reader.list(SERVICE, '') : undefined;
  const known = [
    ...(listed?.ok ? listed.value.items : []),
    ...[...services, ...pruned.filter(({ id }) => isKind(id, SERVICE))].flatMap(({ live }) => live ?? []),
  ];
  const owners = new Map(
    known.flatMap((service) => holdingsOf(service).map((claim) => [claim, idOf(service)] as const)),
  );
  const updates = indexBy(services.filter(isWrite), ({ id }) => keyOf(id));
  const claimed = new Set<string>();
  const isPruned = (id: ObjectId): boolean => pruned.some((action) => keyOf(action.id) === keyOf(id));
  const collision = (action: Action, claim: string, owner: ObjectId): Action => {
    const advice = isPruned(owner)
      ? 'That is pruned only after all applies: remove it in an earlier change.'
      : 'Choose another, or leave it for the server to pick.';
    return withResult(
      action,
      errorResult(
        'collision',
        `The ${claim} is ${claimed.has(claim) ? 'also claimed' : 'held'} by ${describeId(owner)}. ${advice}`,
      ),
    );
  };

  return actions.map((action) => {
    if (!isKind(action.id, SERVICE)) return action;
    const isRefused = hasReason(action, 'collision');
    const claims = isRefused
      ? claimsOf({ live: action.live, updated: action.desired })
      : isWrite(action)
        ? claimsOf(action)
        : [];
    const needs = [...action.needs];
    for (const claim of claims) {
      const owner = owners.get(claim);
      const update = owner && !claimed.has(claim) ? updates.get(keyOf(owner)) : undefined;
      if (update && !holdingsOf(update.updated).includes(claim)) needs.push(keyOf(update.id));
      else if (owner) return collision(action, claim, owner);
    }
    if (!isWrite(action) || claims.length === 0) return action;
    for (const claim of claims) {
      owners.set(claim, action.id);
      claimed.add(claim);
    }
    const unchecked =
      listed?.ok === false && pinsAddress(action)
        ? [
            finding(
              'unverified',
              `Whether its cluster IP is free is not known: ${asSentence(listed.failure.message)}`,
            ),
          ]
        : [];
    return withFindings({ ...action, needs }, [...rangeFindings(action), ...unchecked]);
  });
}
