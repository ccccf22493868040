// A namespace of a real cluster, with kubeplan and kubectl pointed at it.
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect, inject } from 'vitest';
import { onTestFinished, poll } from './current-test.ts';
import { normalise } from '../../src/objects/diff/normalise.ts';
import { decodeKey, encodeKey } from '../../src/cluster/inventory/keys.ts';
import { idOf } from '../../src/model/identity.ts';
import { parseJson } from '../../src/model/json-text.ts';
import { findProgram } from '../../src/system/program.ts';
import { startControlPlane } from '../../src/environments/control-plane/control-plane.ts';
import {
  annotated,
  binding,
  ID_LABEL,
  namespace,
  object,
  OWNER,
  role,
  serviceAccount,
  stream,
  withMeta,
} from './objects.ts';
import { CLI, mustRun, run, start, tempDir, writeFiles } from './process.ts';
import { reportOf } from './report.ts';

export const uniqueName = (prefix) => `${prefix}-${randomBytes(4).toString('hex')}`;
export const eventually = (read, timeout = 20_000) => poll(read, { timeout, interval: 50 });

/** A control plane for one test, which may then change the whole cluster. */
export async function ownPlane(options = {}, binaries = inject('binaries')) {
  const plane = await startControlPlane(binaries, options);
  onTestFinished(() => plane.stop());
  return plane;
}

export const helmDirectory = () => inject('helm')[4] || inject('helm')[3];
export const INVENTORY = '--inventory=inventory';
export const hasControllers = () =>
  findProgram('kube-controller-manager', [inject('binaries').directory]) !== undefined;

/** To validate, kubectl reads the server's OpenAPI, which doubles its time. A server-side apply refuses unknown fields anyway. */
const APPLY = ['apply', '--server-side', '--validate=false', '-f', '-'];

/** A prediction as a matcher: an unknown value matches anything. */
function asMatcher(value) {
  if (value === '(known after apply)') return expect.anything();
  if (Array.isArray(value)) return value.map(asMatcher);
  return value && typeof value === 'object'
    ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, asMatcher(item)]))
    : value;
}

export async function openLab(adminKubeconfig = inject('kubeconfig')) {
  const ns = uniqueName('lab');
  const dir = tempDir();
  const config = JSON.parse(readFileSync(adminKubeconfig, 'utf8'));
  config.contexts[0].context.namespace = ns;
  const home = tempDir({ kubeconfig: JSON.stringify(config) });
  const PATH = [helmDirectory(), inject('gitops'), dirname(inject('kubectl')), process.env.PATH]
    .filter(Boolean)
    .join(delimiter);
  const env = {
    PATH,
    KUBECONFIG: join(home, 'kubeconfig'),
    KUBECACHEDIR: join(adminKubeconfig, '../kubectl-cache'),
  };
  const options = (more = {}) => ({ cwd: dir, ...more, env: { ...env, ...more.env } });
  const kubectl = (args, objects = []) =>
    mustRun(inject('kubectl'), args, options({ input: stream(objects) }));

  const lab = {
    ns,
    dir,
    config,
    env,
    kubectl,
    options,
    write: (files, mode = undefined) => writeFiles(dir, files, mode),
    start: (args, more = {}) => start(process.execPath, [CLI, ...args], options(more)),
    kubeplan: (args, more = {}) => lab.start(args, more).done,
    plan: async (objects, ...args) =>
      reportOf(await lab.kubeplan(['plan', '-f', '-', '-o', 'json', ...args], { input: stream(objects) })),
    apply: async (objects, ...args) =>
      reportOf(
        await lab.kubeplan(['apply', '--yes', '-f', '-', '-o', 'json', ...args], { input: stream(objects) }),
      ),
    /** The names that the ConfigMap inventory lists. */
    listed: async (...args) =>
      Object.keys((await lab.get('configmap/inventory', ...args))?.data ?? {})
        .map((key) => decodeKey(key).name)
        .sort(),
    tryKubectl: (args, objects = []) => run(inject('kubectl'), args, options({ input: stream(objects) })),

    /** Applies with kubectl, which is the truth that plans are held to. */
    async seed(objects, ...args) {
      const crds = objects.filter(({ kind }) => kind === 'CustomResourceDefinition');
      const rest = objects.filter((each) => !crds.includes(each));
      if (crds.length > 0) {
        await kubectl([...APPLY, ...args], crds);
        const paths = crds.flatMap(({ spec }) =>
          spec.versions
            .filter(({ served }) => served)
            .map(({ name }) => `/apis/${spec.group}/${name}/${spec.names.plural}`),
        );
        for (const path of paths)
          await eventually(async () => (await lab.tryKubectl(['get', '--raw', path])).code).toBe(0);
        // A changed schema takes effect a moment after it is stored.
        await new Promise((resolve) => setTimeout(resolve, 300));
      }
      if (rest.length > 0) await kubectl([...APPLY, ...args], rest);
    },

    /** Applies the objects as members of the ConfigMap inventory `inventory`, as cli-utils would. */
    async seedInventory(objects, id = ns) {
      await lab.seed(
        objects.map((each) => annotated(each, { [OWNER]: each.metadata.annotations?.[OWNER] ?? id })),
      );
      const live = parseJson(await kubectl(['get', '-f', '-', '-o', 'json'], objects));
      const data = Object.fromEntries((live.items ?? [live]).map((each) => [encodeKey(idOf(each)), '']));
      await lab.seed([
        object('v1', 'ConfigMap', 'inventory', { data, metadata: { labels: { [ID_LABEL]: id } } }),
      ]);
    },

    async get(...args) {
      const text = await kubectl([
        'get',
        ...args,
        '--ignore-not-found',
        '--show-managed-fields',
        '-o',
        'json',
      ]);
      return text ? parseJson(text) : undefined;
    },
    names: async (kind, ...args) =>
      (await kubectl(['get', kind, ...args, '-o', 'jsonpath={.items[*].metadata.name}']))
        .split(' ')
        .filter(Boolean),
    setStatus: (what, status, ...args) =>
      kubectl([
        'patch',
        what,
        '--subresource=status',
        '--type=merge',
        '-p',
        JSON.stringify({ status }),
        ...args,
      ]),

    /** A user with these rights in the namespace; the result is the flags to act as them. */
    async user(rules, clusterRules = []) {
      const name = uniqueName('user');
      const [local, global] = [role(name, rules), role(name, clusterRules, 'ClusterRole')];
      await lab.seed([
        global,
        binding(name, global, name, 'ClusterRoleBinding'),
        local,
        binding(name, local, name),
      ]);
      const [{ verbs, resources, apiGroups }] = [...rules, ...clusterRules];
      const probe = [
        'auth',
        'can-i',
        verbs[0],
        [resources[0], apiGroups[0]].filter(Boolean).join('.'),
        '--as',
        name,
      ];
      await eventually(async () => (await lab.tryKubectl(probe)).code).toBe(0);
      return ['--as', name];
    },

    /** Runs `act`, and holds the whole plan to what that did: its changes, its deletes, and what it left alone. */
    async expectDoneBy(plan, act) {
      const rest = plan.actions.filter(({ type }) => type !== 'Create' && type !== 'Update');
      const read = () =>
        Promise.all(
          rest.map(async ({ kind, group, namespace, name }) => {
            const live = await lab.get(
              `${[kind, group].filter(Boolean).join('.')}/${name}`,
              '-n',
              namespace || ns,
            );
            return live && !live.metadata.deletionTimestamp ? normalise(live) : undefined;
          }),
        );
      const before = await read();
      await act();
      expect(await read()).toEqual(
        rest.map(({ type }, index) => (type === 'Delete' ? undefined : before[index])),
      );
      if (rest.length < plan.actions.length) await lab.expectCameTrue(plan);
    },

    /** Each Create and Update of the plan equals the live object, field for field. */
    async expectCameTrue(plan) {
      const predicted = plan.actions
        .filter(({ type }) => type === 'Create' || type === 'Update')
        .map(({ updated }) => updated);
      expect(predicted).not.toEqual([]);
      const addresses = predicted.map(({ apiVersion, kind, metadata }) =>
        object(apiVersion, kind, metadata.name, { metadata: { namespace: metadata.namespace } }),
      );
      const live = parseJson(await kubectl(['get', '-f', '-', '-o', 'json'], addresses));
      expect((live.items ?? [live]).map(normalise)).toEqual(predicted.map(asMatcher));
    },
  };
  await lab.seed(
    [namespace(ns), withMeta(serviceAccount('default'), { namespace: ns })],
    '--field-manager=setup',
  );
  return lab;
}
