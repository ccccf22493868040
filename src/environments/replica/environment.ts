// The live cluster is only read. The dry-runs go to a local API server that holds copies.

import { DryRunner } from '../../cluster/changes.ts';
import type { Cluster } from '../../cluster/cluster.ts';
import type { ConnectOptions } from '../../cluster/connect.ts';
import type { GroupVersion } from '../../cluster/discovery.ts';
import { lookupIn } from '../../cluster/lookup.ts';
import { Mapper } from '../../cluster/mapper.ts';
import { indexBy, lazily, oncePer, unique } from '../../model/collections.ts';
import { orUserError, Unrendered, UserError } from '../../model/errors.ts';
import { noticeIf } from '../../model/finding.ts';
import {
  asManifest,
  DNS_LABEL,
  idOf,
  isKind,
  keyOf,
  kindKey,
  splitApiVersion,
} from '../../model/identity.ts';
import { isBuiltInGroup, SECRET } from '../../model/kinds.ts';
import type { Lookup } from '../../model/lookup.ts';
import { type Manifest, withMetadata } from '../../model/object.ts';
import { minorOf } from '../../model/version.ts';
import { enumerate } from '../../model/words.ts';
import { type DesiredObject, resolveDesiredObjects } from '../../plan/desired-objects.ts';
import type { PackageSource } from '../../plan/package-source.ts';
import { type Package, type UpdateRules, withRules } from '../../plan/rules.ts';
import { uncheckedRights } from '../../plan/service-account.ts';
import type { Binaries } from '../control-plane/binaries.ts';
import { installerFor } from '../control-plane/installer.ts';
import { binariesOfVersion, nearestBinaries } from '../control-plane/versions.ts';
import { baseOf, type Environment, FULL_COVERAGE, type Prepared } from '../environment.ts';
import { liveEnvironment, packageIn } from '../live.ts';
import { excuseFor, withBlindSpots } from './blind-spots.ts';
import { membersByMarks } from './members.ts';
import { type Contents, Replica } from './replica.ts';

export interface ReplicaOptions {
  /** The minor version that was asked for. Otherwise it is the cluster's. */
  readonly minor?: number;
  /** Those that the cluster's own API server is said to have. */
  readonly apiServerFlags: readonly string[];
  note(message: string): void;
}

async function chooseBinaries(
  { info }: Cluster,
  { minor: asked, note }: ReplicaOptions,
): Promise<{ binaries: Binaries; minor: number }> {
  return asked === undefined
    ? nearestBinaries(minorOf(info.version), process.env, note)
    : { binaries: await binariesOfVersion(asked, process.env, note), minor: asked };
}

/** The built-in kinds of another Kubernetes version, with the cluster's own custom ones. */
function mapperAcross(live: Mapper, replica: Mapper): Mapper {
  const builtIn = (mapper: Mapper, is: boolean): GroupVersion[] =>
    mapper.versions.filter(({ group }) => isBuiltInGroup(group) === is);
  return new Mapper([...builtIn(replica, true), ...builtIn(live, false)], async () => undefined);
}

/** The package, with the members that its marks show if the deployer's record may not be read. */
async function readablePackage(
  live: Cluster,
  lookup: Lookup,
  rendered: PackageSource,
  base: PackageSource | undefined,
): Promise<Package> {
  const read = await orUserError(packageIn(live, rendered, base));
  if (!(read instanceof UserError)) return read;
  if (read.code !== 'forbidden') throw read;
  const bare = await rendered.assumeInventory([], live);
  const resolved = (manifests: readonly Manifest[]): Promise<DesiredObject[]> =>
    resolveDesiredObjects({ ...bare, manifests }, live.mapper);
  const [wanted, before] = await Promise.all([resolved(bare.manifests), resolved(base?.manifests ?? [])]);
  const namespaces = unique([bare.namespace, ...[...wanted, ...before].map(({ id }) => id.namespace)]).filter(
    (name) => DNS_LABEL.test(name),
  );
  const marked = await membersByMarks(bare.rules, namespaces, live, lookup);
  if (!marked) throw new Unrendered(read.message);
  const unlisted = new Set(marked.unlisted.map(kindKey));
  const members = marked.manifests.map((object) => ({
    ...asManifest(object),
    id: idOf(object),
    version: splitApiVersion(object.apiVersion).version,
    findings: [],
  }));
  const made = await rendered.assumeInventory(
    [...members, ...before.filter(({ id }) => unlisted.has(kindKey(id)))],
    live,
  );
  const kinds = marked.unlisted.toSorted(
    (a, b) =>
      Number(b.namespaced) - Number(a.namespaced) || Number(isKind(b, SECRET)) - Number(isKind(a, SECRET)),
  );
  const missing = [
    `objects outside ${enumerate(namespaces, 3) || 'any namespace'}`,
    ...kinds.map(({ plural }) => plural),
  ];
  const message = `The record of ${bare.rules.name} was not read (${read.message.replace(/\. Ask for.*|\.$/s, '')}), so its objects were found by their marks. Deletes may be missing for ${enumerate(missing, 4)}.`;
  return { ...made, notices: [{ code: 'inventory-unreadable', message }, ...made.notices] };
}

async function contentsOf(packages: readonly Package[], { mapper }: Cluster): Promise<Contents> {
  const all = packages.flatMap((each) => [each, ...(each.predecessor ? [each.predecessor] : [])]);
  const parts = all.flatMap((each) => [
    each,
    ...(each.hooks ?? []).map((hook) => ({ ...each, manifests: [hook] })),
  ]);
  const resolved = await Promise.all(parts.map((each) => orUserError(resolveDesiredObjects(each, mapper))));
  const objects = resolved.flatMap((each) => (each instanceof UserError ? [] : each));
  return {
    objects: objects.map(({ object }) => object),
    ids: [...objects.map(({ id }) => id), ...all.flatMap(({ inventory }) => inventory.members)],
  };
}

/** The replica has no roles, and counts its own resource versions. */
function forReplica(given: Package, { reader }: Replica): Package {
  const { rules, serviceAccount, predecessor, notices } = given;
  const keepLive: UpdateRules['keepLive'] = (desired, live) => {
    const { resourceVersion } = desired.metadata;
    const isCurrent =
      resourceVersion &&
      resourceVersion === reader.originals.get(keyOf(idOf(live)))?.metadata.resourceVersion;
    return rules.update.keepLive(
      isCurrent ? withMetadata(desired, { resourceVersion: live.metadata.resourceVersion }) : desired,
      live,
    );
  };
  return {
    ...given,
    rules: withRules(rules, { update: { keepLive } }),
    serviceAccount: undefined,
    predecessor: predecessor && { ...predecessor, serviceAccount: undefined },
    notices: [...notices, ...(serviceAccount ? [uncheckedRights(serviceAccount, 'this is a replica')] : [])],
  };
}

const LIMITS =
  "The cluster was only read, and a local copy of it answered. Webhooks did not run, and the deployer's rights were not checked.";

export function replicaEnvironment(connection: ConnectOptions, options: ReplicaOptions): Environment {
  const source = liveEnvironment({ ...connection, readOnly: true });
  const chosen = lazily(async () => chooseBinaries(await source.cluster(), options));
  const lookup = lazily(async () => lookupIn(await source.cluster()));
  let running: Replica | undefined;
  async function close(): Promise<void> {
    const plane = await running?.plane.catch(() => undefined);
    running = undefined;
    await plane?.stop();
  }
  const environment: Environment = {
    ...source,
    close,
    prepareBase: (change) => environment.prepare(baseOf(change)),
    // A plan installs Namespaces and CRDs in its replica, so each gets a new one.
    async prepare({ apps, bases, assumed }) {
      const [session, { binaries, minor }] = await Promise.all([source.session(), chosen(), close()]);
      const [live, byName] = [session.cluster, indexBy(bases, ({ app }) => app.name)];
      const packageOf = oncePer(async (rendered: PackageSource) =>
        readablePackage(live, await lookup(), rendered, byName.get(rendered.app.name)),
      );
      const packages = await Promise.all(apps.map((rendered) => orUserError(packageOf(rendered))));
      const contents = await contentsOf(
        packages.flatMap((each) => (each instanceof UserError ? [] : [each])),
        live,
      );
      const replica = (running = new Replica(session, contents, binaries, {
        concurrency: connection.concurrency,
        apiServerFlags: options.apiServerFlags,
      }));
      const spots = await replica.blindSpots();
      const differs = minor !== minorOf(live.info.version);
      const own = differs && options.minor !== undefined ? (await replica.plane).cluster : undefined;
      const dryRun = new DryRunner({
        send: async (request) => (await replica.plane).transport.send(request),
      });
      const finish: Prepared['finish'] = (actions) => actions.map((action) => withBlindSpots(action, spots));
      return {
        coverage: FULL_COVERAGE,
        finish,
        cluster: {
          ...live,
          mapper: own ? mapperAcross(live.mapper, own.mapper) : live.mapper,
          reader: replica.reader,
          dryRun,
          dryRunAs: () => dryRun,
          excuse: (resource, failure) => excuseFor(resource, failure, spots),
        },
        surroundings: live,
        binaries,
        assumed,
        install: installerFor(replica.plane),
        notices: async () => [
          { code: 'replica', message: LIMITS },
          ...noticeIf(
            differs,
            'replica-version',
            `The replica runs Kubernetes 1.${minor}, and the cluster ${live.info.version}${own ? '' : ', which could not be installed'}. Defaults and checks may differ.`,
          ),
          ...(await replica.notices()),
        ],
        async packageFor(rendered) {
          const made = await packageOf(rendered);
          if (!apps.includes(rendered)) await replica.add(await contentsOf([made], live));
          return { package: forReplica(made, replica), finish };
        },
      };
    },
  };
  return environment;
}
