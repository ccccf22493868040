import { createServer } from 'node:https';
import { onTestFinished } from './current-test.ts';
import { object } from './objects.ts';
import { listen, servingCertificate } from './proxy.ts';

/** Selects the lab's namespace alone, so that a cluster-wide rule disturbs no other test. */
export const onlyIn = (namespace) => ({ matchLabels: { 'kubernetes.io/metadata.name': namespace } });

/** An admission webhook on loopback, and the configuration that calls it. `review` gets each request, and gives the response. */
export async function webhookFor(lab, resources, review, { kind = 'Validating', namespace = lab.ns } = {}) {
  const tls = servingCertificate(lab.config);
  const { port } = await listen(
    createServer(tls, async (incoming, response) => {
      const { apiVersion, request } = JSON.parse(Buffer.concat(await incoming.toArray()));
      response.setHeader('content-type', 'application/json');
      response.end(
        JSON.stringify({
          apiVersion,
          kind: 'AdmissionReview',
          response: { uid: request.uid, ...review(request) },
        }),
      );
    }),
  );
  const configuration = object('admissionregistration.k8s.io/v1', `${kind}WebhookConfiguration`, lab.ns, {
    webhooks: [
      {
        name: `${lab.ns}.example.com`,
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        namespaceSelector: onlyIn(namespace),
        clientConfig: { url: `https://127.0.0.1:${port}`, caBundle: tls.cert.toString('base64') },
        rules: [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['CREATE', 'UPDATE'], resources }],
      },
    ],
  });
  onTestFinished(() => lab.tryKubectl(['delete', `${configuration.kind}/${lab.ns}`]));
  return configuration;
}
