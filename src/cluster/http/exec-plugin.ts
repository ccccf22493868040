// client-go's credential plugin protocol: https://kubernetes.io/docs/reference/access-authn-authz/authentication/
import yaml from 'js-yaml';

import { hasCode, messageOf, UserError } from '../../model/errors.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { at, type Json, type JsonObject, listAt, textAt } from '../../model/json.ts';
import { runProgram } from '../../system/program.ts';

export interface PluginCredential {
  readonly token?: string;
  readonly cert?: string;
  readonly key?: string;
  readonly expiresAt: number;
}

function clusterInfo(cluster: JsonObject, ca: Buffer | undefined): JsonObject {
  const extension = listAt(cluster, 'extensions').find(
    (entry) => textAt(entry, 'name') === 'client.authentication.k8s.io/exec',
  );
  return {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'],
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'],
    'certificate-authority-data': ca?.toString('base64'),
    'proxy-url': cluster['proxy-url'],
    config: at(extension, 'extension') ?? null,
  };
}

/** JSON or YAML. The parser's message would quote the credential. */
function parseReply(output: string): Json | undefined {
  try {
    return yaml.load(output, { schema: yaml.CORE_SCHEMA, json: true }) as Json;
  } catch {
    return undefined;
  }
}

function readReply(reply: Json | undefined, exec: JsonObject, command: string): PluginCredential {
  if (textAt(reply, 'kind') !== 'ExecCredential' || at(reply, 'apiVersion') !== exec.apiVersion) {
    throw new UserError(
      `the credential plugin ${command} did not print an ExecCredential of ${String(exec.apiVersion)}. Check the kubeconfig's exec entry.`,
    );
  }
  const [token, cert, key, expiry] = [
    'token',
    'clientCertificateData',
    'clientKeyData',
    'expirationTimestamp',
  ].map((field) => textAt(reply, 'status', field) || undefined);
  if (!token && !(cert && key))
    throw new UserError(
      `the credential plugin ${command} gave neither a token nor a certificate with its key.`,
    );
  return { token, cert, key, expiresAt: expiry ? Date.parse(expiry) : Infinity };
}

export async function runExecPlugin(
  exec: JsonObject,
  cluster: JsonObject,
  ca: Buffer | undefined,
): Promise<PluginCredential> {
  const command = textAt(exec, 'command');
  if (!command) throw new UserError("the kubeconfig's exec entry has no command. Add it.");
  const interactive = exec.interactiveMode !== 'Never' && process.stdin.isTTY === true;
  if (exec.interactiveMode === 'Always' && !interactive) {
    throw new UserError(
      `the credential plugin ${command} needs a terminal (interactiveMode: Always), and there is none. Log in first, or use --token.`,
    );
  }
  const spec = {
    interactive,
    ...(exec.provideClusterInfo === true && { cluster: clusterInfo(cluster, ca) }),
  };
  const env = {
    ...process.env,
    ...Object.fromEntries(
      listAt(exec, 'env').map((entry) => [String(at(entry, 'name')), String(at(entry, 'value') ?? '')]),
    ),
    KUBERNETES_EXEC_INFO: stringifyJson({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec }),
  };
  const { code, signal, stdout } = await runProgram(command, listAt(exec, 'args').map(String), {
    env,
    inherit: interactive ? ['stdin', 'stderr'] : ['stderr'],
  }).catch((error: unknown) => {
    const why = hasCode(error, 'missing-program')
      ? `was not found. ${textAt(exec, 'installHint') ?? 'Install it.'}`
      : `could not start: ${messageOf((error as Error).cause ?? error)}`;
    throw new UserError(`the credential plugin ${command} ${why}`);
  });
  if (code !== 0)
    throw new UserError(
      `the credential plugin ${command} failed (${signal ?? `exit ${code}`}). Log in again.`,
    );
  return readReply(parseReply(stdout.toString()), exec, command);
}
