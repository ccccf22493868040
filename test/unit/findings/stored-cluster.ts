// A cluster that is a list of objects, behind the real reader, so that a rule can be tested as a table.
import { DryRunner } from '../../../src/cluster/changes.ts';
import { failed, failureOf, succeeded } from '../../../src/cluster/failure.ts';
import { Mapper } from '../../../src/cluster/mapper.ts';
import { Reader } from '../../../src/cluster/reader.ts';
import { FULL_COVERAGE, NO_PROGRESS } from '../../../src/environments/environment.ts';
import { withAllFindings } from '../../../src/findings/findings.ts';
import { builtInKinds, usualPlural } from '../../../src/model/built-in-kinds.ts';
import { groupBy, indexBy } from '../../../src/model/collections.ts';
import { idOf, kindKey } from '../../../src/model/identity.ts';
import { withMeta } from '../../support/objects.ts';

export const SANDBOX = { hasLiveObjects: false, hasUntouchedApps: true };

const CLUSTER_WIDE =
  /^(?:Namespace|Node|PersistentVolume|CSINode|Cluster.*|.*Class|.*Definition|.*AdmissionPolicy.*)$/;

/** In the namespace `shop`, unless it names one or its kind has none. */
export const placed = (object) =>
  CLUSTER_WIDE.test(object.kind)
    ? object
    : withMeta(object, { namespace: object.metadata.namespace ?? 'shop' });

const actionOn = (object, rest) => ({
  id: idOf(object),
  version: 'v1',
  needs: [],
  stage: 0,
  verified: 'server',
  findings: [],
  ...rest,
});
const written = (object) => ({ desired: object, source: { file: 'a.yaml', line: 1 } });

export function creates(object) {
  const updated = placed(object);
  return actionOn(updated, { type: 'Create', updated, ...written(updated) });
}
export function updates(before, after, rest = {}) {
  const [original, updated] = [placed(before), placed(after)];
  return actionOn(updated, {
    type: 'Update',
    live: original,
    original,
    updated,
    ...written(updated),
    ...rest,
  });
}
export function keeps(object) {
  const live = placed(object);
  return actionOn(live, { type: 'Unchanged', live, ...written(live) });
}
export function deletes(object) {
  const live = placed(object);
  return actionOn(live, { type: 'Delete', live, original: live });
}

export const refusal = (status, message, rest = {}) => failed(failureOf(status, { message, ...rest }, ''));

/** `forbidden` are the kinds that may not be read. `admit` answers the dry-run of a Pod; undefined admits it. */
export function clusterOf(given, { forbidden = [], admit = (pod) => void pod } = {}) {
  const objects = given.map(placed);
  const resources = [...indexBy([...objects.map(idOf), ...builtInKinds()], kindKey).values()].map(
    ({ group, kind }) => ({
      group,
      kind,
      version: 'v1',
      plural: usualPlural(kind),
      namespaced: !CLUSTER_WIDE.test(kind),
      verbs: ['list', 'delete'],
      aliases: [],
      categories: [],
    }),
  );
  async function send({ method, path, body }) {
    if (method === 'POST') return admit(JSON.parse(body)) ?? succeeded(JSON.parse(body));
    const [, group = '', namespace, plural, name] =
      /^\/(?:api|apis\/([^/]+))\/v1(?:\/namespaces\/([^/]+)(?=\/))?\/([^/?]+)(?:\/([^/?]+))?/.exec(path);
    const { kind } = resources.find((each) => each.group === group && each.plural === plural);
    if (forbidden.includes(kind)) return refusal(403, 'forbidden');
    const items = objects.filter(
      (each) => each.kind === kind && (!namespace || each.metadata.namespace === namespace),
    );
    if (!name) return succeeded({ items });
    const found = items.find((each) => each.metadata.name === name);
    return found ? succeeded(found) : refusal(404, 'not found', { reason: 'NotFound', details: { name } });
  }
  const versions = [...groupBy(resources, ({ group }) => group)].map(([group, own]) => ({
    group,
    version: 'v1',
    resources: own,
  }));
  return {
    info: { version: 'v1.34.0' },
    mapper: new Mapper(versions, async () => undefined),
    reader: new Reader({ send }),
    dryRun: new DryRunner({ send }),
  };
}

/** The cluster holds `around`, and whatever the actions say is live. */
export function preparedFor(actions, { around = [], coverage = FULL_COVERAGE, ...options } = {}) {
  const cluster = clusterOf([...around, ...actions.flatMap(({ live }) => live ?? [])], options);
  return { cluster, surroundings: cluster, coverage };
}

export const planOf = (actions) => ({ actions, inventory: null, notices: [] });
export const NO_SECRECY = { showSecrets: false, mask: [] };

export const withAll = (actions, options = {}) =>
  withAllFindings([planOf(actions)], preparedFor(actions, options), [], {
    ...NO_SECRECY,
    progress: NO_PROGRESS,
  });

/** Each finding with this code, as "NAME: message". */
export async function found(code, actions, options = {}) {
  const { plans } = await withAll(actions, options);
  return plans[0].actions.flatMap(({ id, findings }) =>
    findings.filter((each) => each.code === code).map(({ message }) => `${id.name}: ${message}`),
  );
}
