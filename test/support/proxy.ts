// A loopback proxy in front of the real API server, to watch requests and to inject faults.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http2 from 'node:http2';
import https from 'node:https';
import { join } from 'node:path';
import { onTestFinished } from './current-test.ts';
import { eventually } from './lab.ts';
import { tempDir } from './process.ts';

/** The control plane's own serving certificate, which is good for any port on 127.0.0.1. */
export function servingCertificate(config) {
  const file = config.clusters[0].cluster['certificate-authority'];
  return { cert: readFileSync(file), key: readFileSync(file.replace(/crt$/, 'key')) };
}

export async function listen(server) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket.on('close', () => sockets.delete(socket))));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const dropConnections = () => sockets.forEach((socket) => socket.destroy());
  const close = () => {
    server.close();
    dropConnections();
  };
  onTestFinished(close);
  return { port: server.address().port, dropConnections, close };
}

export function answer(response, code, reason, message, headers = {}) {
  response.writeHead(code, { 'content-type': 'application/json', ...headers });
  response.end(
    JSON.stringify({
      kind: 'Status',
      apiVersion: 'v1',
      metadata: {},
      status: 'Failure',
      code,
      reason,
      message,
    }),
  );
  return true;
}

/**
 * `proxy.fault({ method, url, body, headers, response, upstream })` sees each request first. If it returns true it has
 * dealt with it; otherwise the request goes on to the server.
 */
export async function startProxy(lab, { h2 = false } = {}) {
  const tls = servingCertificate(lab.config);
  const agent = new https.Agent({ ca: tls.cert, keepAlive: true });
  onTestFinished(() => agent.destroy());
  const proxy = { requests: [], connections: 0, fault: () => false };

  async function handle(request, response) {
    const { method, url } = request;
    const body = Buffer.concat(await request.toArray()).toString();
    const headers = Object.fromEntries(
      Object.entries(request.headers).filter(([name]) => !/^(:|connection$|host$)/.test(name)),
    );
    const upstream = (overrides = {}) =>
      new Promise((resolve, reject) => {
        https
          .request(
            lab.config.clusters[0].cluster.server + url,
            { method, headers: { ...headers, ...overrides }, agent },
            resolve,
          )
          .on('error', reject)
          .end(body);
      });
    const relay = (reply) => {
      const { connection, 'transfer-encoding': encoding, ...replyHeaders } = reply.headers;
      response.writeHead(reply.statusCode, replyHeaders).flushHeaders?.();
      reply.on('error', () => response.destroy()).pipe(response);
      response.on('close', () => reply.destroy());
      return true;
    };
    const exchange = { method, url, body, headers, response, upstream, relay, at: Date.now() };
    proxy.requests.push(exchange);
    if (!(await proxy.fault(exchange))) relay(await upstream());
  }

  const onRequest = (request, response) => handle(request, response).catch(() => response.destroy());
  const server = h2 ? http2.createSecureServer(tls, onRequest) : https.createServer(tls, onRequest);
  server.on('secureConnection', () => proxy.connections++);
  const listening = await listen(server);
  const config = structuredClone(lab.config);
  config.clusters[0].cluster.server = `https://127.0.0.1:${listening.port}`;
  const kubeconfig = join(tempDir({ kubeconfig: JSON.stringify(config) }), 'kubeconfig');
  return Object.assign(proxy, listening, { config, kubeconfig, flags: ['--kubeconfig', kubeconfig] });
}

export const isWatch = ({ url }) => url.includes('watch=true');
export const watches = (proxy) => proxy.requests.filter(isWatch);

/** Ends the open watches without an error, once there is one. With `last`, that is their last event. */
export async function endWatches(proxy, last = undefined) {
  const open = () => watches(proxy).filter(({ response }) => response.headersSent && !response.writableEnded);
  await eventually(open).not.toEqual([]);
  for (const { response } of open()) response.end(last && `${JSON.stringify(last)}\n`);
}

/** Ends the open watches, and leaves all requests unanswered until the result is called. */
export async function holdRenewals(proxy, last = undefined) {
  let release;
  const released = new Promise((resolve) => (release = () => resolve(false)));
  await endWatches(proxy, last);
  proxy.fault = () => released;
  return release;
}

export const isRealWrite = ({ method, url }) => method !== 'GET' && !url.includes('dryRun');

/** Runs `act` just before the first real write to a path that ends in `name`. */
export function beforeWriteTo(proxy, name, act) {
  let acted = false;
  proxy.fault = async (exchange) => {
    if (acted || !isRealWrite(exchange) || !exchange.url.split('?')[0].endsWith(name)) return false;
    acted = true;
    return (await act(exchange)) === true;
  };
}
