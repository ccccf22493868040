import { readFileSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { Cluster, User } from '@kubernetes/client-node/dist/config_types.js';
import { fileError, messageOf, UserError } from '../../model/errors.ts';
import { entriesOf, isRecord, type JsonObject, recordAt, textAt, textsAt } from '../../model/json.ts';
import type { Access } from '../access.ts';

export type Headers = Readonly<Record<string, string | string[]>>;

export interface TlsSettings {
  readonly ca?: Buffer;
  readonly cert?: Buffer | string;
  readonly key?: Buffer | string;
  readonly servername?: string;
  readonly rejectUnauthorized: boolean;
}

export interface Credential {
  readonly headers: Headers;
  readonly tls: TlsSettings;
  readonly expiresAt: number;
}

/** How long a token from a file or an auth provider is used before it is read again. */
const REREAD_MS = 60_000;

function impersonation(user: JsonObject): Headers {
  const extra = entriesOf(recordAt(user, 'as-user-extra')).map(
    ([key, values]) => [`impersonate-extra-${encodeURIComponent(key)}`, textsAt(values)] as const,
  );
  const all = [
    ['impersonate-user', textAt(user, 'as')],
    ['impersonate-uid', textAt(user, 'as-uid')],
    ['impersonate-group', textsAt(user, 'as-groups')],
    ...extra,
  ] as const;
  return Object.fromEntries(all.flatMap(([name, value]) => (value?.length ? [[name, value]] : [])));
}

function readToken(user: JsonObject): string | undefined {
  const file = textAt(user, 'tokenFile');
  const inline = user.token ? String(user.token) : undefined;
  try {
    return file ? readFileSync(file, 'utf8').trim() : inline;
  } catch (error) {
    if (inline) return inline;
    throw fileError('read the token file', file ?? '', error);
  }
}

/** A KubeConfig that holds only what it handles as kubectl does: TLS material, basic auth and auth providers. */
function toKubeConfig({ cluster, user }: Access): KubeConfig {
  const inlineOrFile = (entry: JsonObject, field: string): [string | undefined, string | undefined] => {
    const data = textAt(entry, `${field}-data`);
    return [data, data ? undefined : textAt(entry, field)];
  };
  const [caData, caFile] = inlineOrFile(cluster, 'certificate-authority');
  const [certData, certFile] = inlineOrFile(user, 'client-certificate');
  const [keyData, keyFile] = inlineOrFile(user, 'client-key');
  const name = 'selected';
  const skipTLSVerify = cluster['insecure-skip-tls-verify'] === true;
  const clusters: Cluster[] = [
    {
      name,
      server: 'https://unused',
      caData,
      caFile,
      skipTLSVerify,
      tlsServerName: textAt(cluster, 'tls-server-name'),
    },
  ];
  const users: User[] = [
    {
      name,
      certData,
      certFile,
      keyData,
      keyFile,
      username: textAt(user, 'username'),
      password: textAt(user, 'password'),
      authProvider: user['auth-provider'],
    },
  ];
  const config = new KubeConfig();
  config.loadFromOptions({
    clusters,
    users,
    contexts: [{ name, cluster: name, user: name }],
    currentContext: name,
  });
  return config;
}

async function obtain(access: Access, config: KubeConfig): Promise<Credential> {
  const { user, cluster } = access;
  // As in kubectl, nothing secret goes to a server without TLS.
  if (access.server.protocol === 'http:')
    return { headers: impersonation(user), tls: { rejectUnauthorized: true }, expiresAt: Infinity };
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options).catch((cause: unknown) => {
    throw new UserError(`cannot load the kubeconfig's credentials: ${messageOf(cause)}`, { cause });
  });
  const { ca, cert, key } = options as { ca?: Buffer; cert?: Buffer; key?: Buffer };
  const ownToken = readToken(user);
  const given = ownToken
    ? `Bearer ${ownToken}`
    : options.auth
      ? `Basic ${Buffer.from(options.auth).toString('base64')}`
      : textAt(options.headers as JsonObject, 'Authorization');
  const plugin =
    isRecord(user.exec) && !given && !cert
      ? await (await import('./exec-plugin.ts')).runExecPlugin(user.exec, cluster, ca)
      : undefined;
  const authorization = plugin?.token ? `Bearer ${plugin.token}` : given;
  if (authorization && /[^ -~]/.test(authorization))
    throw new UserError(
      'the token holds a line break or another character that cannot be sent. Check where it comes from.',
    );
  return {
    headers: { ...impersonation(user), ...(authorization && { authorization }) },
    tls: {
      ca,
      cert: plugin?.cert ?? cert,
      key: plugin?.key ?? key,
      servername: options.servername,
      rejectUnauthorized: options.rejectUnauthorized !== false,
    },
    // A plugin whose clock is behind ours would otherwise run for every request; a 401 still renews it.
    expiresAt: plugin ? Math.max(plugin.expiresAt, Date.now() + 10_000) : Date.now() + REREAD_MS,
  };
}

/** Hands out one credential to all requests: however many ask at once, a plugin runs once. */
export class Credentials {
  readonly #access: Access;
  readonly #config: KubeConfig;
  #pending: Promise<Credential> | undefined;
  #latest: Credential | undefined;

  constructor(access: Access) {
    this.#access = access;
    this.#config = toKubeConfig(access);
  }

  current(): Promise<Credential> {
    if (this.#latest && this.#latest.expiresAt <= Date.now()) this.discard(this.#latest);
    this.#pending ??= obtain(this.#access, this.#config).then(
      (credential) => (this.#latest = credential),
      (error: unknown) => {
        // Requests that are already queued share the failure; a long watch tries again later.
        setTimeout(() => (this.#pending = undefined), 5000).unref();
        throw error;
      },
    );
    return this.#pending;
  }

  /** Forgets a credential that the server refused, unless another request has replaced it already. */
  discard(refused: Credential): void {
    if (this.#latest !== refused) return;
    this.#latest = undefined;
    this.#pending = undefined;
  }
}
