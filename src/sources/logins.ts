// The logins that `helm repo add`, `helm registry login` and `docker login` have stored. Follows pkg/helmpath and
// pkg/registry/client.go of Helm 4.2.0. Callers ask `mayLogIn` before they use one.
import { existsSync, readFileSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import yaml from 'js-yaml';

import { remember } from '../model/collections.ts';
import { decodeText } from '../model/encoding.ts';
import { fileError, UserError } from '../model/errors.ts';
import { tryParseJson } from '../model/json-text.ts';
import { at, entriesOf, type Json, listAt, recordAt, textAt } from '../model/json.ts';
import type { TlsSettings } from '../system/connections.ts';
import { basicLogin } from '../system/download.ts';
import { findProgram, runProgram } from '../system/program.ts';

function helmConfig(file: string, { env, platform } = process): string {
  const usual =
    platform === 'win32'
      ? (env.APPDATA ?? homedir())
      : join(homedir(), platform === 'darwin' ? 'Library/Preferences' : '.config');
  return join(env.HELM_CONFIG_HOME || join(env.XDG_CONFIG_HOME || usual, 'helm'), file);
}

function readText(file: string): string {
  try {
    return decodeText(readFileSync(file));
  } catch (error) {
    throw fileError('read', file, error);
  }
}

function readSettings(file: string): Json | undefined {
  if (!existsSync(file)) return undefined;
  const text = readText(file);
  try {
    return tryParseJson(text) ?? (yaml.load(text, { schema: yaml.FAILSAFE_SCHEMA, json: true }) as Json);
  } catch {
    // The parser's message would quote a password.
    throw new UserError(`${file} is neither YAML nor JSON. Fix or remove it.`);
  }
}

export interface AddedRepository {
  readonly name: string;
  readonly url: string;
  /** Its login also goes to the other hosts that its index names. */
  readonly passesCredentials: boolean;
  login(): { readonly authorization?: string; readonly tls?: TlsSettings };
}

export const addedRepositories = (): AddedRepository[] =>
  listAt(
    readSettings(process.env.HELM_REPOSITORY_CONFIG || helmConfig('repositories.yaml')),
    'repositories',
  ).map((entry) => {
    const text = (field: string): string => String(at(entry, field) ?? '');
    const content = (field: string): string | undefined => (text(field) ? readText(text(field)) : undefined);
    return {
      name: text('name'),
      url: text('url'),
      passesCredentials: text('pass_credentials_all') === 'true',
      login: () => ({
        authorization: text('username') ? basicLogin(text('username'), text('password')) : undefined,
        tls: {
          ca: content('caFile'),
          cert: content('certFile'),
          key: content('keyFile'),
          rejectUnauthorized: text('insecure_skip_tls_verify') === 'true' ? false : undefined,
        },
      }),
    };
  });

/** A header, or a token that the registry's OAuth service takes in exchange for one. */
export type RegistryLogin = { readonly authorization: string } | { readonly refreshToken: string };

const DOCKER_HUB = 'https://index.docker.io/v1/';
const HELPER_LIMIT_MS = 30_000;

async function loginFromHelper(helper: string, server: string): Promise<RegistryLogin | undefined> {
  const program = findProgram(`docker-credential-${helper}`);
  if (!program) return undefined;
  const { code, stdout } = await runProgram(program, ['get'], {
    cwd: tmpdir(),
    input: server,
    timeLimitMs: HELPER_LIMIT_MS,
  });
  const answer = code === 0 ? tryParseJson(stdout.toString()) : undefined;
  const [user = '', secret] = [textAt(answer, 'Username'), textAt(answer, 'Secret')];
  if (!secret) return undefined;
  return user === '<token>' ? { refreshToken: secret } : { authorization: basicLogin(user, secret) };
}

async function loginIn(settings: Json | undefined, host: string): Promise<RegistryLogin | undefined> {
  const server = /^(?:(?:index|registry-1)\.)?docker\.io$/.test(host) ? DOCKER_HUB : host;
  const helper = textAt(settings, 'credHelpers', server) || textAt(settings, 'credsStore');
  const hostOf = (key: string): string => key.replace(/^https?:\/\//, '').replace(/\/.*/, '');
  const [, stored] =
    entriesOf(recordAt(settings, 'auths')).find(([key]) => [host, hostOf(server)].includes(hostOf(key))) ??
    [];
  const [refreshToken, auth, user, password = ''] = ['identitytoken', 'auth', 'username', 'password'].map(
    (field) => textAt(stored, field),
  );
  const authorization = auth ? `Basic ${auth}` : user && basicLogin(user, password);
  return (
    (helper ? await loginFromHelper(helper, server) : undefined) ??
    (refreshToken ? { refreshToken } : authorization ? { authorization } : undefined)
  );
}

const registryLogins = new Map<string, Promise<RegistryLogin | undefined>>();

/** `host` has the port, if the registry's URL does. */
export const registryLogin = (host: string, { env } = process): Promise<RegistryLogin | undefined> =>
  remember(
    registryLogins,
    host,
    async () =>
      (await loginIn(readSettings(env.HELM_REGISTRY_CONFIG || helmConfig('registry/config.json')), host)) ??
      loginIn(readSettings(join(env.DOCKER_CONFIG || join(homedir(), '.docker'), 'config.json')), host),
  );
