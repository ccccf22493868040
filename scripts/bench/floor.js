// The least that any client must do: one LIST for each kind and namespace, then a dry-run of each object, 16 at a time.
import { readFileSync } from 'node:fs';
import { connect } from 'node:http2';

const [kubeconfig, requests] = process.argv.slice(2).map((file) => JSON.parse(readFileSync(file, 'utf8')));
const { cluster } = kubeconfig.clusters[0];
const session = connect(cluster.server, { ca: readFileSync(cluster['certificate-authority']) });
const headers = {
  authorization: `Bearer ${kubeconfig.users[0].user.token}`,
  'content-type': 'application/apply-patch+yaml',
};

const send = (method, path, body) =>
  new Promise((resolve, reject) => {
    const chunks = [];
    const stream = session.request({ ...headers, ':method': method, ':path': path });
    stream.on(
      'response',
      (answer) => answer[':status'] < 300 || reject(new Error(`${path}: ${answer[':status']}`)),
    );
    stream.on('data', (chunk) => chunks.push(chunk)).on('error', reject);
    stream.on('end', () => resolve(JSON.parse(Buffer.concat(chunks)))).end(body);
  });

async function each(items, work) {
  const queue = items.values();
  await Promise.all(
    Array.from({ length: 16 }, async () => {
      for (const item of queue) await work(item);
    }),
  );
}

await each([...new Set(requests.map(({ collection }) => collection))], (collection) =>
  send('GET', collection),
);
await each(requests, ({ collection, name, body }) =>
  send('PATCH', `${collection}/${name}?dryRun=All&fieldManager=kubectl`, body),
);
session.close();
