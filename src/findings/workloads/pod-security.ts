import { unique } from '../../model/collections.ts';
import { at, entriesOf, type Json, listAt, numberAt, recordAt, textAt, textsAt } from '../../model/json.ts';
import { type KubeObject, labelOf } from '../../model/object.ts';
import { minorOf } from '../../model/version.ts';
import { containersOf } from '../../model/workloads.ts';

// The Pod Security Standards, for a level that the server does not enforce yet. A test holds them to the server's own.

interface Level {
  readonly name: string;
  /** The minor version of the standard. */
  readonly minor: number;
}

interface Check {
  readonly level: 'baseline' | 'restricted';
  /** The minor version that brought it. */
  readonly since?: number;
  /** In the server's words. */
  readonly name: string;
  readonly fails: (pod: KubeObject, minor: number) => boolean;
}

const ENFORCE = 'pod-security.kubernetes.io/enforce';

export const enforcedBy = (namespace: KubeObject | undefined, serverMinor: number): Level => ({
  name: labelOf(namespace, ENFORCE) ?? 'privileged',
  minor: Math.min(serverMinor, minorOf(labelOf(namespace, `${ENFORCE}-version`) ?? '')),
});

const ofContainers = (pod: KubeObject, ...path: string[]): (Json | undefined)[] =>
  containersOf(pod).map((container) => at(container, 'securityContext', ...path));
const ofPod = (pod: KubeObject, ...path: string[]): Json | undefined =>
  at(pod, 'spec', 'securityContext', ...path);
const everywhere = (pod: KubeObject, ...path: string[]): (Json | undefined)[] => [
  ofPod(pod, ...path),
  ...ofContainers(pod, ...path),
];

/** Whether a value that is set is none of the allowed ones. */
const hasOtherThan = (values: readonly (Json | undefined)[], allowed: readonly Json[]): boolean =>
  values.some((value) => value !== undefined && !allowed.includes(value));
/** Whether the pod or each of its containers fails to set one of the allowed values. */
const lacks = (pod: KubeObject, path: string[], allowed: readonly Json[]): boolean =>
  hasOtherThan(everywhere(pod, ...path), allowed) ||
  (ofPod(pod, ...path) === undefined && ofContainers(pod, ...path).includes(undefined));

const added = (pod: KubeObject): Json[] =>
  ofContainers(pod, 'capabilities', 'add').flatMap((list) => listAt(list));
const isWindows = (pod: KubeObject, minor: number): boolean =>
  minor >= 25 && textAt(pod, 'spec', 'os', 'name') === 'windows';
/** Root in a user namespace is not the host's. */
const isRemapped = (pod: KubeObject, minor: number): boolean =>
  minor >= 35 && at(pod, 'spec', 'hostUsers') === false;

const CONFINED = ['RuntimeDefault', 'Localhost'];
const CAPABILITIES =
  'AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT'.split(
    ' ',
  );
const VOLUME_TYPES =
  'configMap csi downwardAPI emptyDir ephemeral image persistentVolumeClaim projected secret'.split(' ');
/** Each with the minor version that allows it. */
const SYSCTLS: Readonly<Record<string, number>> = {
  'kernel.shm_rmid_forced': 0,
  'net.ipv4.ip_local_port_range': 0,
  'net.ipv4.ip_unprivileged_port_start': 0,
  'net.ipv4.ping_group_range': 0,
  'net.ipv4.tcp_syncookies': 0,
  'net.ipv4.ip_local_reserved_ports': 27,
  'net.ipv4.tcp_fin_timeout': 29,
  'net.ipv4.tcp_keepalive_intvl': 29,
  'net.ipv4.tcp_keepalive_probes': 29,
  'net.ipv4.tcp_keepalive_time': 29,
  'net.ipv4.tcp_rmem': 32,
  'net.ipv4.tcp_wmem': 32,
};

const handlersOf = (container: Json): (Json | undefined)[] => [
  ...['livenessProbe', 'readinessProbe', 'startupProbe'].map((probe) => at(container, probe)),
  ...Object.values(recordAt(container, 'lifecycle')),
];

const baseline = (name: string, fails: Check['fails'], since?: number): Check => ({
  level: 'baseline',
  name,
  fails,
  since,
});
const restricted = (name: string, fails: Check['fails'], since?: number): Check => ({
  level: 'restricted',
  name,
  fails,
  since,
});

const CHECKS: readonly Check[] = [
  baseline(
    'forbidden AppArmor profile',
    (pod) =>
      hasOtherThan(everywhere(pod, 'appArmorProfile', 'type'), CONFINED) ||
      entriesOf(recordAt(pod, 'metadata', 'annotations')).some(
        ([key, value]) =>
          key.startsWith('container.apparmor.security.beta.kubernetes.io/') &&
          !/^(?:$|runtime\/default$|localhost\/)/.test(String(value)),
      ),
  ),
  baseline('non-default capabilities', (pod) => hasOtherThan(added(pod), CAPABILITIES)),
  baseline('host namespaces', (pod) =>
    ['hostNetwork', 'hostPID', 'hostIPC'].some((key) => at(pod, 'spec', key) === true),
  ),
  baseline('hostPath volumes', (pod) =>
    listAt(pod, 'spec', 'volumes').some((volume) => at(volume, 'hostPath')),
  ),
  baseline('hostPort', (pod) =>
    containersOf(pod).some((container) => listAt(container, 'ports').some((port) => at(port, 'hostPort'))),
  ),
  baseline(
    'probe or lifecycle host',
    (pod) =>
      containersOf(pod)
        .flatMap(handlersOf)
        .some((handler) => at(handler, 'httpGet', 'host') || at(handler, 'tcpSocket', 'host')),
    34,
  ),
  baseline('privileged', (pod) => ofContainers(pod, 'privileged').includes(true)),
  baseline(
    'procMount',
    (pod, minor) => !isRemapped(pod, minor) && hasOtherThan(ofContainers(pod, 'procMount'), ['Default']),
  ),
  baseline(
    'seLinuxOptions',
    (pod, minor) =>
      ['user', 'role'].some((key) => hasOtherThan(everywhere(pod, 'seLinuxOptions', key), [''])) ||
      hasOtherThan(everywhere(pod, 'seLinuxOptions', 'type'), [
        ...['', 'container_t', 'container_init_t', 'container_kvm_t'],
        ...(minor >= 31 ? ['container_engine_t'] : []),
      ]),
  ),
  baseline('seccompProfile', (pod) => hasOtherThan(everywhere(pod, 'seccompProfile', 'type'), CONFINED), 19),
  baseline('forbidden sysctls', (pod, minor) =>
    listAt(ofPod(pod, 'sysctls')).some(
      (sysctl) => (numberAt(SYSCTLS, textAt(sysctl, 'name') ?? '') ?? Infinity) > minor,
    ),
  ),
  baseline('hostProcess', (pod) => everywhere(pod, 'windowsOptions', 'hostProcess').includes(true)),
  restricted(
    'allowPrivilegeEscalation != false',
    (pod, minor) =>
      !isWindows(pod, minor) &&
      ofContainers(pod, 'allowPrivilegeEscalation').some((value) => value !== false),
    8,
  ),
  restricted(
    'unrestricted capabilities',
    (pod, minor) =>
      !isWindows(pod, minor) &&
      (hasOtherThan(added(pod), ['NET_BIND_SERVICE']) ||
        ofContainers(pod, 'capabilities', 'drop').some((list) => !textsAt(list).includes('ALL'))),
    22,
  ),
  restricted('procMount', (pod) => hasOtherThan(ofContainers(pod, 'procMount'), ['Default'])),
  restricted('restricted volume types', (pod) =>
    listAt(pod, 'spec', 'volumes').some((volume) =>
      hasOtherThan(Object.keys(recordAt(volume)), ['name', ...VOLUME_TYPES]),
    ),
  ),
  restricted(
    'runAsNonRoot != true',
    (pod, minor) => !isRemapped(pod, minor) && lacks(pod, ['runAsNonRoot'], [true]),
  ),
  restricted(
    'runAsUser=0',
    (pod, minor) => !isRemapped(pod, minor) && everywhere(pod, 'runAsUser').includes(0),
    23,
  ),
  restricted(
    'seccompProfile',
    (pod, minor) => !isWindows(pod, minor) && lacks(pod, ['seccompProfile', 'type'], CONFINED),
    19,
  ),
];

/** Why that level refuses the pod, if it does. */
export function podSecurityRefusal(pod: KubeObject, { name, minor }: Level): string | undefined {
  const failed = CHECKS.filter(
    ({ level, since = 0, fails }) =>
      (name === 'restricted' || name === level) && minor >= since && fails(pod, minor),
  );
  return failed.length > 0
    ? `violates PodSecurity "${name}": ${unique(failed.map((check) => check.name)).join(', ')}.`
    : undefined;
}
