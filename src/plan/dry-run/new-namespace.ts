import { failureOf } from '../../cluster/failure.ts';
import { isKind, keyOf, named } from '../../model/identity.ts';
import { POD, SERVICE_ACCOUNT } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { serviceAccountOf } from '../../model/workloads.ts';
import { type DryRunInput, type DryRunResult, rejected } from './result.ts';
import { tryStandIn } from './stand-in.ts';
import { asDefaultAccount } from './substitutions.ts';

/** For an object whose Namespace arrives in the same change. */
export async function tryInNewNamespace(input: DryRunInput, body: KubeObject): Promise<DryRunResult> {
  const { id, resource, context } = input;
  // The refused dry-run has shown the right to patch there, but not the right to create.
  const denial = await context.facts.denialOf('create', resource, id.namespace);
  if (denial) return rejected(denial, 'server');
  const why = `Its namespace ${id.namespace} arrives in the same change`;
  if (!isKind(id, POD)) return tryStandIn(input, body, why);

  // Which accounts the host has says nothing about the new namespace, which gets `default` and the package's own.
  const name = serviceAccountOf(body);
  const key = keyOf(named(SERVICE_ACCOUNT, id.namespace, name));
  const account = await context.plannedAction(key);
  if (!account && name !== 'default') {
    const message = `The ServiceAccount "${name}" is not in the package, so the new namespace will not have it. Add it.`;
    return rejected(failureOf(403, { message }, ''), 'local');
  }
  const substitution = asDefaultAccount(body, account?.desired);
  const dryRun = await tryStandIn(input, substitution.body, why);
  return dryRun.ok
    ? { ...dryRun, result: substitution.restore(dryRun.result), needs: account ? [key] : [] }
    : dryRun;
}
