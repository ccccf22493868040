// Decides which cluster to talk to, and as whom.
import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { join, resolve } from 'node:path';
import { UserError } from '../model/errors.ts';
import { type JsonObject, textAt, without } from '../model/json.ts';
import { enumerate } from '../model/words.ts';
import { type MergedKubeconfig, mergeKubeconfigs } from './kubeconfig-files.ts';

export interface AccessOptions {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly namespace?: string;
  readonly as?: string;
  readonly asGroup?: readonly string[];
  readonly server?: string;
  readonly token?: string;
  readonly certificateAuthority?: string;
  readonly insecureSkipTlsVerify?: boolean;
}

/** One context with the flags laid over it. `cluster` and `user` keep the kubeconfig's own field names. */
export interface Access {
  readonly context: string;
  readonly server: URL;
  readonly namespace: string;
  /** The namespace is the pod's own, because the kubeconfig in the pod names none. */
  readonly namespaceIsPods?: boolean;
  readonly cluster: JsonObject;
  readonly user: JsonObject;
}

type Entries = Omit<Access, 'server'>;

const SERVICE_ACCOUNT_DIRECTORY = '/var/run/secrets/kubernetes.io/serviceaccount';

function fromContext(config: MergedKubeconfig, name: string, hasToken: boolean): Entries {
  const context = config.contexts.get(name);
  if (!context) {
    const known =
      config.contexts.size > 0
        ? `Choose ${enumerate([...config.contexts.keys()])}`
        : 'Check --kubeconfig and KUBECONFIG';
    throw new UserError(`the kubeconfig has no context "${name}". ${known}.`);
  }
  const entry = (section: 'cluster' | 'user'): JsonObject => {
    const wanted = String(context[section] ?? '');
    const found = config[`${section}s`].get(wanted);
    if (wanted && !found && !(section === 'user' && hasToken))
      throw new UserError(
        `the context "${name}" names the ${section} "${wanted}", which the kubeconfig lacks. Add it.`,
      );
    return found ?? {};
  };
  return {
    context: name,
    namespace: String(context.namespace ?? ''),
    cluster: entry('cluster'),
    user: entry('user'),
  };
}

function fromPod(env: NodeJS.ProcessEnv, directory: string): Entries | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  if (!host || !port || !existsSync(join(directory, 'token'))) return undefined;
  const namespaceFile = join(directory, 'namespace');
  return {
    context: 'in-cluster',
    namespace:
      env.POD_NAMESPACE || (existsSync(namespaceFile) ? readFileSync(namespaceFile, 'utf8').trim() : ''),
    cluster: {
      server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
      'certificate-authority': join(directory, 'ca.crt'),
    },
    user: { tokenFile: join(directory, 'token') },
  };
}

function overrideCluster(cluster: JsonObject, options: AccessOptions): JsonObject {
  const replacesTrust = options.certificateAuthority !== undefined || options.insecureSkipTlsVerify === true;
  const kept = without(
    cluster,
    ...(replacesTrust
      ? ['certificate-authority', 'certificate-authority-data', 'insecure-skip-tls-verify']
      : []),
    ...(options.server ? ['tls-server-name'] : []),
  );
  return {
    ...kept,
    ...(options.server && { server: options.server }),
    ...(options.certificateAuthority && { 'certificate-authority': resolve(options.certificateAuthority) }),
    ...(options.insecureSkipTlsVerify && { 'insecure-skip-tls-verify': true }),
  };
}

const overrideUser = (user: JsonObject, options: AccessOptions): JsonObject => ({
  ...(options.token
    ? { ...without(user, 'tokenFile', 'auth-provider', 'username', 'password'), token: options.token }
    : user),
  ...(options.as && { as: options.as }),
  ...(options.asGroup?.length && { 'as-groups': options.asGroup }),
});

function parseServer(server: string): URL {
  const spelled = server.includes('://') ? server : `https://${server}`;
  if (!URL.canParse(spelled) || !/^https?:/.test(spelled)) {
    throw new UserError(`"${server}" is not a server address. Write it like https://host:6443.`);
  }
  return new URL(spelled);
}

export function resolveAccess(
  options: AccessOptions,
  env: NodeJS.ProcessEnv,
  podDirectory = SERVICE_ACCOUNT_DIRECTORY,
): Access {
  const config = mergeKubeconfigs(options.kubeconfig, env);
  const name = options.context || config.currentContext;
  // A pod's token goes only to the pod's own cluster, never to a server named by flag.
  const pod = fromPod(env, podDirectory);
  const entries = name ? fromContext(config, name, Boolean(options.token)) : options.server ? undefined : pod;
  const namespace = options.namespace || entries?.namespace;
  const cluster = overrideCluster(entries?.cluster ?? {}, options);
  const server = textAt(cluster, 'server');
  if (!server) {
    if (name)
      throw new UserError(
        `the cluster of context "${name}" has no server. Add it to the kubeconfig, or pass --server.`,
      );
    if (config.contexts.size > 0)
      throw new UserError('the kubeconfig has no current context. Pass --context.');
    throw new UserError(
      'no kubeconfig was found, so there is no cluster to ask. Set KUBECONFIG, or pass --kubeconfig or --server.',
    );
  }
  if (
    cluster['insecure-skip-tls-verify'] === true &&
    (cluster['certificate-authority'] || cluster['certificate-authority-data'])
  ) {
    throw new UserError(
      'a certificate authority and insecure-skip-tls-verify exclude each other. Keep one of the two.',
    );
  }
  const user = overrideUser(entries?.user ?? {}, options);
  if (!user.as && (user['as-groups'] || user['as-uid']))
    throw new UserError('impersonating a group needs a user as well. Add --as.');
  return {
    context: name || (entries?.context ?? ''),
    server: parseServer(server),
    namespace: namespace || pod?.namespace || 'default',
    namespaceIsPods: !namespace && Boolean(pod?.namespace) && pod?.namespace !== 'default',
    cluster,
    user,
  };
}
