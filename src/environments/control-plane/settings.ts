// The files and flags of a control plane that keeps to loopback.
import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

export interface PlaneSettings {
  readonly kubeconfig: string;
  readonly certificate: string;
  /** The paths that answer once it is ready, and past the first things that it makes for itself. */
  readonly readyPaths: readonly string[];
  readonly etcd: readonly string[];
  readonly etcdAddress: { readonly socketPath: string } | { readonly host: string; readonly port: number };
  readonly apiServer: readonly string[];
  readonly controllerManager: readonly string[];
}

export interface PlaneOptions {
  /** Let the API server call webhooks. Only for manifests that are trusted. */
  readonly allowEgress?: boolean;
  /** Whoever has a token may do anything. The built-in roles are not made, and no other built-in object is waited for. */
  readonly isUnauthorized?: boolean;
  /** etcd asks for no login, so it then listens only on sockets in the private directory. */
  readonly holdsSecrets?: boolean;
  /** One for each IP family, the primary one first. */
  readonly serviceRanges?: readonly string[];
  readonly apiServerFlags?: readonly string[];
}

export interface Ports {
  readonly client: number;
  readonly peer: number;
  readonly api: number;
}

const toFlags = (flags: Readonly<Record<string, string | number | boolean>>): string[] =>
  Object.entries(flags).map(([name, value]) => `--${name}=${value}`);

/**
 * Sends every call that the API server makes for an object (webhooks, conversion, aggregated APIs) to a socket
 * that does not exist. So no manifest can make it dial anything.
 */
const blockedEgress = (socket: string): object => ({
  apiVersion: 'apiserver.k8s.io/v1beta1',
  kind: 'EgressSelectorConfiguration',
  egressSelections: ['cluster', 'controlplane'].map((name) => ({
    name,
    connection: { proxyProtocol: 'HTTPConnect', transport: { uds: { udsName: socket } } },
  })),
});

export function writeSettings(directory: string, ports: Ports, options: PlaneOptions): PlaneSettings {
  const write = (name: string, content: string | object): string => {
    writeFileSync(
      join(directory, name),
      typeof content === 'string' ? content : JSON.stringify(content, undefined, 2),
      { mode: 0o600 },
    );
    return join(directory, name);
  };
  const token = randomBytes(24).toString('hex');
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const signingKey = write(
    'service-accounts.key',
    privateKey.export({ type: 'sec1', format: 'pem' }).toString(),
  );
  // The API server makes this certificate itself when it starts.
  const certificate = join(directory, 'apiserver.crt');
  const kubeconfig = write('kubeconfig', {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'sandbox',
    clusters: [
      {
        name: 'sandbox',
        cluster: { server: `https://127.0.0.1:${ports.api}`, 'certificate-authority': certificate },
      },
    ],
    users: [{ name: 'admin', user: { token } }],
    contexts: [{ name: 'sandbox', context: { cluster: 'sandbox', user: 'admin' } }],
  });
  // etcd names a socket after a host and a port. A socket's path can have about 100 bytes.
  const hasSockets =
    options.holdsSecrets && process.platform !== 'win32' && Buffer.byteLength(directory) < 85;
  const urlOf = (port: number): string =>
    hasSockets ? `unix://localhost:${port}` : `http://127.0.0.1:${port}`;
  const [client, peer] = [urlOf(ports.client), urlOf(ports.peer)];
  return {
    kubeconfig,
    certificate,
    readyPaths: options.isUnauthorized
      ? ['/readyz?exclude=poststarthook/scheduling/bootstrap-system-priority-classes']
      : ['/readyz', '/api/v1/namespaces/default/services/kubernetes', '/api/v1/namespaces/kube-public'],
    etcdAddress: hasSockets
      ? { socketPath: join(directory, `localhost:${ports.client}`) }
      : { host: '127.0.0.1', port: ports.client },
    etcd: toFlags({
      'data-dir': join(directory, 'etcd'),
      'unsafe-no-fsync': true,
      'listen-client-urls': client,
      'advertise-client-urls': client,
      'listen-peer-urls': peer,
      'initial-advertise-peer-urls': peer,
      'initial-cluster': `default=${peer}`,
      'heartbeat-interval': 20,
      'election-timeout': 100,
      'log-level': 'warn',
    }),
    apiServer: [
      ...toFlags({
        'etcd-servers': client,
        'bind-address': '127.0.0.1',
        'advertise-address': '127.0.0.1',
        'secure-port': ports.api,
        'cert-dir': directory,
        'endpoint-reconciler-type': 'none',
        'enable-aggregator-routing': true,
        'service-cluster-ip-range': options.serviceRanges?.join() || '127.96.0.0/16',
        'token-auth-file': write('tokens.csv', `${token},admin,admin,system:masters\n`),
        'authorization-mode': options.isUnauthorized ? 'AlwaysAllow' : 'RBAC',
        'anonymous-auth': !options.isUnauthorized,
        'allow-privileged': true,
        'service-account-issuer': 'https://localhost',
        'service-account-key-file': signingKey,
        'service-account-signing-key-file': signingKey,
        ...(!options.allowEgress && {
          'egress-selector-config-file': write('egress.json', blockedEgress(join(directory, 'none'))),
        }),
      }),
      ...(options.apiServerFlags ?? []),
    ],
    controllerManager: toFlags({
      kubeconfig,
      'leader-elect': false,
      'secure-port': 0,
      'service-account-private-key-file': signingKey,
      'root-ca-file': certificate,
    }),
  };
}
