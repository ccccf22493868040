// `kubeplan inspect`, as a tree.
import { describeId, isKind, type ObjectId } from '../../model/identity.ts';
import { entriesOf } from '../../model/json.ts';
import { POD } from '../../model/kinds.ts';
import type { ListenerAddress, ResolvedPod, ResolvedVolume } from '../../objects/references/pod.ts';
import { printable, withoutLogCommands } from './text.ts';

type Branch = readonly [label: string, children?: readonly Branch[]];

const entry = (label: string, value: string | readonly string[] | undefined): Branch[] =>
  value?.length ? [[`${label}: ${[value].flat().join(', ')}`]] : [];

const addressLine = ({ address, ports }: ListenerAddress): string =>
  [address, ...entriesOf(ports).map(([name, port]) => `${name}:${String(port)}`)].join(' ');

const volumeBranch = ({ name, claim, listener, secret }: ResolvedVolume): Branch => [
  `volume ${name}`,
  [
    ...entry('claim', claim),
    ...entry('listener', listener?.name),
    ...entry(
      'listener class',
      listener?.class && `${listener.class}${listener.serviceType ? ` (${listener.serviceType})` : ''}`,
    ),
    ...entry('secret class', secret?.class),
    ...entry('scopes', secret?.scopes),
    ...entry('addresses', listener?.addresses.map(addressLine) ?? secret?.addresses),
  ],
];

const REFERENCE_STATES = { found: '', absent: ' (missing)', unknown: ' (not readable)' };

function podBranches({
  ips,
  headlessService,
  dnsNames,
  node,
  tiedToNode,
  volumes,
  references,
  errors,
}: ResolvedPod): Branch[] {
  const nodeBranch: Branch[] = node
    ? [
        [
          `node: ${node.name}`,
          [...entry('internal', node.internalAddresses), ...entry('external', node.externalAddresses)],
        ],
      ]
    : [];
  const uses = references.map((reference): Branch => [
    `${describeId(reference)}${reference.optional ? ' (optional)' : ''}${REFERENCE_STATES[reference.state]}`,
  ]);
  return [
    ...entry('IPs', ips),
    ...entry('headless service', headlessService),
    ...entry('DNS names', dnsNames),
    ...nodeBranch,
    ...entry('tied to its node', tiedToNode === null ? 'not known' : tiedToNode ? 'yes' : 'no'),
    ...volumes.map(volumeBranch).filter(([, children]) => children?.length),
    ['uses', uses],
    ...errors.map(({ state, code, message }): Branch => [`${state} ${code}: ${message}`]),
  ];
}

const linesOf = (branches: readonly Branch[]): string[] =>
  branches.flatMap(([label, children = []], index) => {
    const [head, rest] = index === branches.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  '];
    return [head + printable(label), ...linesOf(children).map((line) => rest + line)];
  });

export function formatTree(target: ObjectId, pods: readonly ResolvedPod[]): string {
  const branches = isKind(target, POD)
    ? pods.flatMap(podBranches)
    : pods.map((pod): Branch => [pod.name ? `Pod ${pod.name}` : 'no pods; its template', podBranches(pod)]);
  return withoutLogCommands(`${[printable(describeId(target)), ...linesOf(branches)].join('\n')}\n`);
}
