import { connect } from '../../cluster/connect.ts';
import { lookupIn } from '../../cluster/lookup.ts';
import { UserError } from '../../model/errors.ts';
import { describeId, named } from '../../model/identity.ts';
import type { Found } from '../../model/lookup.ts';
import { asSentence } from '../../model/words.ts';
import { podTemplateOf } from '../../model/workloads.ts';
import { resolvePod } from '../../objects/references/pod.ts';
import { podsOf } from '../../objects/references/workloads.ts';
import { formatJson } from '../../report/formats/json.ts';
import { formatTree } from '../../report/formats/tree.ts';
import { connectOptionsOf } from '../app.ts';
import { EXIT } from '../exit-codes.ts';
import type { ClusterFlags, FlagsOf } from '../flags.ts';
import { print } from '../terminal.ts';

export type Flags = ClusterFlags & FlagsOf<'inspect'>;

function existing<T>(found: Found<T>, what: string): T {
  if (found.state === 'found') return found.value;
  throw new UserError(
    found.state === 'absent'
      ? `${what} does not exist. Check the name and -n.`
      : `cannot read ${what}: ${asSentence(found.why)}`,
  );
}

export async function run(argument: string, flags: Flags): Promise<number> {
  const [, word, name] = /^([^/]+)\/([^/]+)$/.exec(argument) ?? [];
  if (!word || !name)
    throw new UserError(`cannot read "${argument}". Write KIND/NAME, such as deployment/web.`);
  const { cluster } = await connect(connectOptionsOf(flags));
  const resource = cluster.mapper.named(word);
  if (!resource) throw new UserError(`the cluster has no kind "${word}". Check the spelling.`);
  const id = named(resource, resource.namespaced ? cluster.namespace : '', name);
  const lookup = lookupIn(cluster);
  const target = existing(await lookup.get(id), describeId(id));
  if (!podTemplateOf(target))
    throw new UserError(`${describeId(id)} has no pods. Inspect a Pod, or a workload such as a Deployment.`);
  const running = existing(await podsOf(target, lookup), `the pods of ${describeId(id)}`);
  const pods = await Promise.all(
    (running.length > 0 ? running : [target]).map((pod) =>
      resolvePod(pod, lookup, (flags.clusterDomain ?? 'cluster.local').replace(/\.$/, '')),
    ),
  );
  await print(
    flags.output === 'json' ? formatJson({ formatVersion: 1, target: id, pods }, 2) : formatTree(id, pods),
  );
  return pods.some(({ errors }) => errors.some(({ state }) => state === 'broken')) ? EXIT.failed : EXIT.fine;
}
