import { delimiter, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { resolveAccess } from '../../../src/cluster/access.ts';
import { proxyFor } from '../../../src/cluster/http/proxy.ts';
import { tempDir } from '../../support/process.ts';

const config = (name, user = {}, server = `https://${name}.invalid`) =>
  JSON.stringify({
    'current-context': name,
    clusters: [
      { name: 'c', cluster: { server, 'certificate-authority': 'ca.crt' } },
      { name: 'unused', cluster: {} },
    ],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: 'c', user: name, namespace: `${name}-ns` } }],
  });

describe('resolving access', () => {
  it('lets the first file win, and skips missing and empty ones', () => {
    const dir = tempDir({
      empty: '',
      'one/config': config('one'),
      'two/config': config('two', { tokenFile: 't', exec: { command: './plugin' } }),
    });
    const env = {
      KUBECONFIG: ['missing', 'empty', 'one/config', 'two/config']
        .map((file) => join(dir, file))
        .join(delimiter),
    };
    expect(resolveAccess({}, env)).toMatchObject({ context: 'one', namespace: 'one-ns' });
    const two = resolveAccess({ context: 'two' }, env);
    expect(two.server.host).toBe('one.invalid');
    expect([two.cluster['certificate-authority'], two.user.tokenFile, two.user.exec.command]).toEqual(
      ['one/ca.crt', 'two/t', 'two/plugin'].map((file) => join(dir, file)),
    );
  });

  it('has no default address', () =>
    expect(() => resolveAccess({}, { HOME: tempDir() })).toThrow('no kubeconfig'));

  it("uses a pod's service account only inside a pod, and only for its own cluster", () => {
    const pod = tempDir({ token: 't', namespace: 'team\n' });
    const env = { HOME: tempDir(), KUBERNETES_SERVICE_HOST: '::1', KUBERNETES_SERVICE_PORT: '8080' };
    const access = resolveAccess({}, env, pod);
    expect([access.server.href, access.namespace, access.user.tokenFile]).toEqual([
      'https://[::1]:8080/',
      'team',
      join(pod, 'token'),
    ]);
    expect(resolveAccess({ server: 'https://other.invalid' }, env, pod).user).toEqual({});
    expect(() => resolveAccess({}, { HOME: env.HOME }, pod)).toThrow('no kubeconfig');
  });

  it.each([
    [config('one'), { context: 'nope' }, 'no context "nope". Choose one'],
    [config('one'), { asGroup: ['g'] }, 'Add --as'],
    [config('one'), { certificateAuthority: 'x', insecureSkipTlsVerify: true }, 'exclude each other'],
    ['users:\n- user: {token: hunter2\n', {}, /config:\d+: (?!.*hunter2)/s],
  ])('explains a fault (%#)', (text, flags, message) => {
    expect(() =>
      resolveAccess({ kubeconfig: join(tempDir({ config: text }), 'config'), ...flags }, {}),
    ).toThrow(message);
  });
});

it.each([
  ['https://api.corp.invalid', '', true],
  ['https://api.corp.invalid', 'x, corp.invalid', false],
  ['https://corp.invalid', '.corp.invalid', true],
  ['https://notcorp.invalid', 'corp.invalid', true],
  ['https://api.invalid:6443', 'api.invalid:443', true],
  ['https://192.0.2.9', '192.0.2.0/24', false],
  ['https://api.invalid', '*', false],
  ['https://127.0.0.1:6443', '', false],
])('%s with NO_PROXY=%j goes through the proxy: %s', (server, NO_PROXY, proxied) => {
  expect(proxyFor(new URL(server), undefined, { https_proxy: 'proxy.invalid:3128', NO_PROXY })?.host).toBe(
    proxied ? 'proxy.invalid:3128' : undefined,
  );
});

it("takes a pod's namespace for a context that names none, and a token for a missing user", () => {
  const pod = tempDir({ token: 't', namespace: 'own' });
  const contexts = [
    { name: 'c', context: { cluster: 'c', user: 'missing' } },
    { name: 'named', context: { cluster: 'c', namespace: 'default' } },
  ];
  const kubeconfig = join(
    tempDir({
      config: JSON.stringify({
        'current-context': 'c',
        contexts,
        clusters: [{ name: 'c', cluster: { server: 'https://127.0.0.1:1' } }],
      }),
    }),
    'config',
  );
  const env = { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: '1' };
  expect(resolveAccess({ kubeconfig, token: 'x' }, env, pod)).toMatchObject({
    namespace: 'own',
    namespaceIsPods: true,
    user: { token: 'x' },
  });
  expect(resolveAccess({ kubeconfig, context: 'named' }, env, pod)).toMatchObject({
    namespace: 'default',
    namespaceIsPods: false,
  });
  expect(() => resolveAccess({ kubeconfig }, env, pod)).toThrow('which the kubeconfig lacks');
});
