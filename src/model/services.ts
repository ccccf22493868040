import { KNOWN_AFTER_APPLY } from './action.ts';
import { unique } from './collections.ts';
import { listAt, numberAt, textAt, textsAt } from './json.ts';
import type { KubeObject } from './object.ts';

/** The node ports that a Service holds or pins. */
export const nodePortsOf = (service: KubeObject | undefined): number[] =>
  unique(
    [
      ...listAt(service, 'spec', 'ports').map((port) => numberAt(port, 'nodePort')),
      numberAt(service, 'spec', 'healthCheckNodePort'),
    ].flatMap((port) => port || []),
  );

export const clusterIpsOf = (service: KubeObject | undefined): string[] =>
  unique([textAt(service, 'spec', 'clusterIP') ?? '', ...textsAt(service, 'spec', 'clusterIPs')]).filter(
    (ip) => ![KNOWN_AFTER_APPLY, 'None', ''].includes(ip),
  );
