import { liveEnvironment } from '../../environments/live.ts';
import { UserError } from '../../model/errors.ts';
import { DNS_LABEL, DNS_NAME } from '../../model/identity.ts';
import { POLICY } from '../../model/kinds.ts';
import { enumerate } from '../../model/words.ts';
import { toYaml } from '../../report/formats/yaml.ts';
import { type Grantee, identityObjects, rightsFor } from '../../run/rbac/ci-identity.ts';
import { needsOfPlanning } from '../../run/rbac/needs.ts';
import { readRights } from '../../run/rbac/reader.ts';
import { connectOptionsOf, type PlanFlags } from '../app.ts';
import { EXIT } from '../exit-codes.ts';
import type { AppFlags, CheckFlags, FlagsOf } from '../flags.ts';
import { renderOneApp } from '../run.ts';
import { settleOneApp } from '../settings.ts';
import { note, print } from '../terminal.ts';

export type Flags = PlanFlags & CheckFlags & AppFlags & FlagsOf<'rbac'>;

function granteeOf({ user, serviceAccount }: Flags, defaultNamespace: string): Grantee {
  if (user && !serviceAccount) return { kind: 'User', name: user };
  if (user || !serviceAccount)
    throw new UserError('say who will plan: pass either --user NAME or --service-account NAMESPACE/NAME.');
  const [name = '', namespace = defaultNamespace, ...rest] = serviceAccount.split(/[/:]/).toReversed();
  if (DNS_NAME.test(name) && DNS_LABEL.test(namespace) && rest.length === 0)
    return { kind: 'ServiceAccount', namespace, name };
  throw new UserError(`--service-account: cannot read "${serviceAccount}". Write NAMESPACE/NAME.`);
}

export async function run(given: Flags): Promise<number> {
  const { flags } = await settleOneApp(given, 'rbac');
  granteeOf(flags, 'default');
  // The config's key is for `plan` alone.
  const readOnly = given.readOnly === true || given.simulate === true;
  const environment = liveEnvironment(connectOptionsOf(flags));
  const rendered = await renderOneApp(flags, environment);
  const cluster = await environment.cluster();
  if (!readOnly && (await cluster.mapper.find(POLICY, POLICY.version)).state !== 'served') {
    throw new UserError(
      `this cluster (${cluster.info.version}) does not serve ValidatingAdmissionPolicy v1, so the identity could really write. Upgrade to 1.30 or later, or use --read-only.`,
    );
  }
  const wanted = await rendered.readInventory(cluster);
  const deletes = (wanted.inventory.info !== null && flags.prune !== false) || flags.allowReplace === true;
  const needs = await needsOfPlanning(wanted, cluster, {
    deletes,
    impact: flags.impact === true,
    simulate: flags.simulate === true,
    readOnly,
  });
  const { absentNamespaces } = needs;
  if (absentNamespaces.size > 0)
    note(
      `${enumerate([...absentNamespaces])} does not exist yet, so its rights are granted in every namespace. Run this again once it does.`,
    );
  await print(
    identityObjects(granteeOf(flags, cluster.namespace), readOnly ? readRights(needs) : rightsFor(needs))
      .map((object) => toYaml(object, false))
      .join('---\n'),
  );
  if (!readOnly)
    note(
      'Apply all of this, and check that a real write is refused before you hand out the credentials: see docs/security.md.',
    );
  return EXIT.fine;
}
