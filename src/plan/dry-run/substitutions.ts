// Changes to a manifest that let today's server judge it, each with the way back.
import { randomBytes } from 'node:crypto';
import { tryParseJson } from '../../model/json-text.ts';
import {
  at,
  isEmpty,
  isRecord,
  type Json,
  type JsonObject,
  listAt,
  mapLeaves,
  mapValues,
  numberAt,
  recordAt,
  setAt,
  textAt,
  without,
} from '../../model/json.ts';
import { type KubeObject, LAST_APPLIED, withMetadata } from '../../model/object.ts';
import { serviceAccountOf } from '../../model/workloads.ts';
import { isCoreSecret } from '../../objects/secrets/secret-values.ts';
import { applyLocally } from '../../objects/ssa/local-apply.ts';
import type { Substitution } from './result.ts';

/**
 * Gives the object a random name. `restore` puts the real name back, also where the server has copied it, as into a
 * Job's labels.
 */
export function underFreeName(object: KubeObject): Substitution {
  const name = `kubeplan-${randomBytes(8).toString('hex')}`;
  return {
    body: withMetadata(object, { name }),
    restore: (result) =>
      mapLeaves(result, (leaf) =>
        typeof leaf === 'string' ? leaf.replaceAll(name, object.metadata.name ?? '') : leaf,
      ) as KubeObject,
  };
}

const DOCKER_KEYS = ['.dockerconfigjson', '.dockercfg'];

/**
 * A Secret's values do not go to another namespace, whose webhooks would see them. They are replaced by placeholders
 * that pass the same validation.
 */
export function withPlaceholders(object: KubeObject): Substitution {
  if (!isCoreSecret(object)) return { body: object, restore: (result) => result };
  const stored = applyLocally(undefined, object, '').object;
  const data = mapValues(recordAt(stored, 'data'), (value, key) => {
    const real = Buffer.from(String(value ?? ''), 'base64');
    const isDockerConfig = DOCKER_KEYS.includes(key) && isRecord(tryParseJson(real.toString()));
    return Buffer.from(isDockerConfig ? '{}' : 'x'.repeat(real.length)).toString('base64');
  });
  const bare = setAt(
    { ...without(object, 'stringData'), data } as JsonObject as KubeObject,
    ['metadata', 'annotations', LAST_APPLIED],
    undefined,
  );
  // The server stores base64 in one spelling, without the line breaks that it accepts.
  const real = mapValues(recordAt(stored, 'data'), (value) =>
    Buffer.from(String(value ?? ''), 'base64').toString('base64'),
  );
  return { body: bare, restore: (result) => setAt(result, ['data'], isEmpty(real) ? undefined : real) };
}

/** Runs the Pod as `default`, and gives it what admission would take from its real account. */
export function asDefaultAccount(pod: KubeObject, account: KubeObject | undefined): Substitution {
  const spec = recordAt(pod, 'spec');
  const name = serviceAccountOf(pod);
  const automountServiceAccountToken =
    spec.automountServiceAccountToken ?? at(account, 'automountServiceAccountToken') ?? true;
  const pullSecrets =
    listAt(spec, 'imagePullSecrets').length > 0 ? spec.imagePullSecrets : at(account, 'imagePullSecrets');
  return {
    body: {
      ...pod,
      spec: {
        ...without(spec, 'serviceAccount'),
        serviceAccountName: 'default',
        automountServiceAccountToken,
      },
    },
    restore: (result) =>
      withSpec(result, {
        serviceAccountName: name,
        serviceAccount: name,
        automountServiceAccountToken: spec.automountServiceAccountToken ?? undefined,
        imagePullSecrets: pullSecrets,
      }),
  };
}

const withSpec = (object: KubeObject, fields: JsonObject): KubeObject => ({
  ...object,
  spec: without({ ...recordAt(object, 'spec'), ...fields }),
});

export const withoutPriorityClass = (
  pod: KubeObject,
  priorityClass: KubeObject | undefined,
): Substitution => ({
  body: withSpec(pod, { priorityClassName: undefined, priority: undefined, preemptionPolicy: undefined }),
  restore: (result) =>
    withSpec(result, {
      priorityClassName: priorityClass?.metadata.name,
      priority: at(priorityClass, 'value'),
      preemptionPolicy: at(priorityClass, 'preemptionPolicy'),
    }),
});

const STORAGE = ['spec', 'resources', 'requests', 'storage'];

export const atPresentSize = (claim: KubeObject, live: KubeObject | undefined): Substitution => ({
  body: setAt(claim, STORAGE, at(live, ...STORAGE)),
  restore: (result) => setAt(result, STORAGE, at(claim, ...STORAGE)),
});

/** Lets the server pick these node ports, and puts them back afterwards. */
export function withoutNodePorts(service: KubeObject, ports: readonly number[]): Substitution {
  const isHeld = (value: Json | undefined): boolean => typeof value === 'number' && ports.includes(value);
  const nameOf = (port: Json): string => `${numberAt(port, 'port')}/${textAt(port, 'protocol') ?? 'TCP'}`;
  const pinned = new Map(
    listAt(service, 'spec', 'ports')
      .filter((port) => isHeld(at(port, 'nodePort')))
      .map((port) => [nameOf(port), at(port, 'nodePort')]),
  );
  const health = at(service, 'spec', 'healthCheckNodePort');
  const set = (object: KubeObject, isRestoring: boolean): KubeObject =>
    withSpec(object, {
      ports: listAt(object, 'spec', 'ports').map((port) =>
        pinned.has(nameOf(port))
          ? setAt(port, ['nodePort'], isRestoring ? pinned.get(nameOf(port)) : undefined)
          : port,
      ),
      ...(isHeld(health) && { healthCheckNodePort: isRestoring ? health : undefined }),
    });
  return pinned.size > 0 || isHeld(health)
    ? { body: set(service, false), restore: (result) => set(result, true) }
    : { body: service, restore: (result) => result };
}
