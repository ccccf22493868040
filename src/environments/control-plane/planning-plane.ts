// A control plane to plan in. Nobody but its administrator has a token, so it needs no authorization; and without that,
// it is ready in half the time, which otherwise goes into making the built-in roles.
import { connect, type Session } from '../../cluster/connect.ts';
import type { TransportOptions } from '../../cluster/http/transport.ts';
import type { Binaries } from './binaries.ts';
import { binaryCache } from './binary-cache.ts';
import { type ControlPlane, type ControlPlaneOptions, startControlPlane } from './control-plane.ts';
import type { KeyValue } from './etcd.ts';

export interface PlanningPlane extends Session, Pick<ControlPlane, 'etcd' | 'run' | 'kubeconfig'> {
  stop(): Promise<void>;
}

const BUILT_IN = [
  'namespaces',
  'clusterroles',
  'clusterrolebindings',
  'roles',
  'rolebindings',
  'priorityclasses',
];

const FLAGS = [
  '--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook',
  '--enable-priority-and-fairness=false',
];

/** The built-in namespaces, roles and classes are those that the same binary made at its first start. */
export async function startPlanningPlane(
  binaries: Binaries,
  {
    concurrency,
    apiServerFlags = [],
    fill,
    ...options
  }: Pick<TransportOptions, 'concurrency'> &
    Pick<ControlPlaneOptions, 'apiServerFlags' | 'fill' | 'holdsSecrets' | 'serviceRanges'>,
): Promise<PlanningPlane> {
  const cache = binaryCache<KeyValue[]>(binaries, 'built-in');
  const learn = async (): Promise<KeyValue[]> => {
    const { etcd, stop } = await startControlPlane(binaries);
    const lists = await Promise.all(BUILT_IN.map((plural) => etcd.read(`/registry/${plural}/`))).finally(
      stop,
    );
    return cache.keep(lists.flat());
  };
  const builtIn = cache.kept ?? (await learn());
  const plane = await startControlPlane(binaries, {
    ...options,
    isUnauthorized: true,
    apiServerFlags: [...FLAGS, ...apiServerFlags],
    fill: (etcd) => etcd.write(builtIn).then(() => fill?.(etcd)),
  });
  const session = await connect({ kubeconfig: plane.kubeconfig, concurrency });
  return { ...plane, ...session, stop: () => (session.transport.close(), plane.stop()) };
}
