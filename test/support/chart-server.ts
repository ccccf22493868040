// A chart repository and an OCI registry on loopback, in one server.
import { createHash } from 'node:crypto';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { tempDir, writeFiles } from './process.ts';
import { listen } from './proxy.ts';

const sha256 = (bytes) => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;

/** With a `login`, as `user:password`, it serves nobody else. */
export async function startChartServer(login = undefined) {
  const [files, entries, tags, requests] = [new Map(), {}, {}, []];
  const server = createServer(({ url, headers }, response) => {
    requests.push({ url, authorization: headers.authorization });
    if (login && headers.authorization !== `Basic ${btoa(login)}`)
      return response.writeHead(401, { 'www-authenticate': 'Basic realm="charts"' }).end();
    const [body, type = 'application/octet-stream', status = 200] = files.get(url.split('?')[0]) ?? [];
    if (body === undefined) return response.writeHead(404).end();
    response
      .writeHead(status, {
        'content-type': type,
        'content-length': Buffer.byteLength(body),
        'docker-content-digest': sha256(body),
      })
      .end(body);
  });
  const { port } = await listen(server);
  files.set('/v2/', ['{}']);

  /** The result is the manifest's digest. */
  function push(name, tag, layer, config, [configType, layerType]) {
    const blob = (mediaType, bytes) => {
      files.set(`/v2/charts/${name}/blobs/${sha256(bytes)}`, [bytes]);
      return { mediaType, digest: sha256(bytes), size: Buffer.byteLength(bytes) };
    };
    const mediaType = 'application/vnd.oci.image.manifest.v1+json';
    const manifest = JSON.stringify({
      schemaVersion: 2,
      mediaType,
      config: blob(configType, config),
      layers: [blob(layerType, layer)],
    });
    for (const reference of [tag, sha256(manifest)])
      files.set(`/v2/charts/${name}/manifests/${reference}`, [manifest, mediaType]);
    files.set(`/v2/charts/${name}/tags/list`, [
      JSON.stringify({ name, tags: (tags[name] = [...(tags[name] ?? []), tag]) }),
      'application/json',
    ]);
    return sha256(manifest);
  }

  async function archive(prefix, content) {
    const directory = tempDir();
    writeFiles(join(directory, prefix), content);
    return (await import('tar')).create({ gzip: true, cwd: directory }, [prefix]).concat();
  }

  return {
    url: `http://127.0.0.1:${port}`,
    oci: `oci://127.0.0.1:${port}/charts`,
    requests,
    files,
    async publish(name, version, content) {
      const metadata = { apiVersion: 'v2', name, version };
      const bytes = await archive(name, { 'Chart.yaml': JSON.stringify(metadata), ...content });
      files.set(`/${name}-${version}.tgz`, [bytes]);
      entries[name] = [...(entries[name] ?? []), { ...metadata, urls: [`${name}-${version}.tgz`] }];
      files.set('/index.yaml', [JSON.stringify({ apiVersion: 'v1', entries })]);
      return push(name, version, bytes, JSON.stringify(metadata), [
        'application/vnd.cncf.helm.config.v1+json',
        'application/vnd.cncf.helm.chart.content.v1.tar+gzip',
      ]);
    },
    /** As `flux push artifact` does. */
    pushManifests: async (name, tag, content) =>
      push(name, tag, await archive('.', content), '{}', [
        'application/vnd.cncf.flux.config.v1+json',
        'application/vnd.cncf.flux.content.v1.tar+gzip',
      ]),
  };
}
