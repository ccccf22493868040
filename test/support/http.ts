import { createServer } from 'node:http';
import { listen } from './proxy.ts';

/** A server on loopback that ends with the test. `requests` has each one's path and login. */
export async function serve(answer) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push({ url: request.url, authorization: request.headers.authorization });
    answer(request, response, requests.length);
  });
  const { port } = await listen(server);
  return { url: `http://127.0.0.1:${port}`, port, requests };
}

export const redirectTo = (origin) => (request, response) =>
  response.writeHead(302, { location: origin + request.url }).end();
