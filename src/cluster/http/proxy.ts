// Which proxy to use, by Go's rules, and how to get a socket through it.
import http from 'node:http';
import https from 'node:https';
import { BlockList, isIP, type Socket } from 'node:net';
import { UserError } from '../../model/errors.ts';

export const hostOf = (url: URL): string => url.hostname.replace(/^\[|\]$/g, '');
export const portOf = (url: URL): number =>
  Number(url.port || (url.protocol === 'https:' ? 443 : url.protocol === 'http:' ? 80 : 1080));
export const isLoopback = (url: URL): boolean => /^(?:localhost|127\.\d+\.\d+\.\d+|::1)$/.test(hostOf(url));

function inRange(host: string, range: string): boolean {
  const [network = '', bits] = range.split('/');
  const family = isIP(network) === 6 ? 'ipv6' : 'ipv4';
  if (!isIP(network) || isIP(host) !== isIP(network) || !(Number(bits) <= (family === 'ipv6' ? 128 : 32)))
    return false;
  const block = new BlockList();
  block.addSubnet(network, Number(bits), family);
  return block.check(host, family);
}

function isExempt(server: URL, entry: string): boolean {
  const host = hostOf(server);
  if (entry === '*' || entry === host) return true;
  if (entry.includes('/')) return inRange(host, entry);
  const [, pattern = '', port] = /^\[?(.*?)\]?(?::(\d+))?$/.exec(entry.replace(/^\*\./, '.')) ?? [];
  if (!pattern || (port && Number(port) !== portOf(server))) return false;
  return (
    host === pattern || (!isIP(host) && host.endsWith(pattern.startsWith('.') ? pattern : `.${pattern}`))
  );
}

export function proxyFor(
  server: URL,
  configured: string | undefined,
  env: NodeJS.ProcessEnv,
): URL | undefined {
  const variable = (name: string): string => env[name] || env[name.toLowerCase()] || '';
  const exempt =
    isLoopback(server) ||
    variable('NO_PROXY')
      .split(',')
      .some((entry) => isExempt(server, entry.trim().toLowerCase()));
  const proxy =
    configured || (exempt ? '' : variable(server.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY'));
  if (!proxy) return undefined;
  const spelled = proxy.includes('://') ? proxy : `http://${proxy}`;
  if (!URL.canParse(spelled) || !/^(?:https?|socks5h?):/.test(spelled)) {
    throw new UserError(
      'the proxy address must be an http, https or socks5 URL. Check proxy-url and HTTPS_PROXY.',
    );
  }
  return new URL(spelled);
}

export async function tunnel(proxy: URL, server: URL, timeoutMs: number): Promise<Socket> {
  const [userId, password] = [decodeURIComponent(proxy.username), decodeURIComponent(proxy.password)];
  if (proxy.protocol.startsWith('socks')) {
    const { SocksClient } = (await import('socks')).default;
    const destination = { host: hostOf(server), port: portOf(server) };
    const via = { host: hostOf(proxy), port: portOf(proxy), type: 5 as const, userId, password };
    return (
      await SocksClient.createConnection({ command: 'connect', proxy: via, destination, timeout: timeoutMs })
    ).socket;
  }
  const target = `${server.hostname}:${portOf(server)}`;
  const headers = {
    host: target,
    ...(userId && {
      'proxy-authorization': `Basic ${Buffer.from(`${userId}:${password}`).toString('base64')}`,
    }),
  };
  return new Promise((resolve, reject) => {
    const options = {
      host: hostOf(proxy),
      port: portOf(proxy),
      method: 'CONNECT',
      path: target,
      headers,
      timeout: timeoutMs,
      agent: false,
    };
    const request = (proxy.protocol === 'https:' ? https : http).request({
      ...options,
      servername: isIP(options.host) ? '' : options.host,
    });
    request.on('timeout', () =>
      request.destroy(
        Object.assign(new Error(`the proxy ${proxy.host} did not answer`), { code: 'ETIMEDOUT' }),
      ),
    );
    request.on('error', reject);
    request.on('connect', ({ statusCode }, socket) => {
      if (statusCode === 200) return resolve(socket.setTimeout(0));
      socket.destroy();
      reject(new Error(`the proxy ${proxy.host} refused the tunnel with status ${statusCode}`));
    });
    request.end();
  });
}
