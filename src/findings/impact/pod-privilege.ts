import { sidesOf } from '../../model/action.ts';
import { unique } from '../../model/collections.ts';
import { finding } from '../../model/finding.ts';
import { at, listAt, textAt, textsAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import { containersOf, podTemplateOf } from '../../model/workloads.ts';
import type { FindingRule } from './world.ts';

const HOST_SHARING = {
  hostNetwork: "the host's network",
  hostPID: "the host's processes",
  hostIPC: "the host's IPC",
};

function privilegesOf(object: KubeObject | undefined): string[] {
  const template = podTemplateOf(object);
  return [
    ...containersOf(template).flatMap((container) => [
      ...(at(container, 'securityContext', 'privileged') === true
        ? [`the privileged container "${textAt(container, 'name')}"`]
        : []),
      // Binding a low port is allowed even by the strictest Pod Security level.
      ...textsAt(container, 'securityContext', 'capabilities', 'add')
        .filter((name) => name !== 'NET_BIND_SERVICE')
        .map((name) => `the capability ${name}`),
    ]),
    ...Object.entries(HOST_SHARING).flatMap(([field, phrase]) =>
      at(template, 'spec', field) === true ? [phrase] : [],
    ),
    ...listAt(template, 'spec', 'volumes')
      .flatMap((volume) => textAt(volume, 'hostPath', 'path') ?? [])
      .map((path) => `the host path ${path}`),
  ];
}

export const podPrivilege: FindingRule = (action) => {
  const { original, updated } = sidesOf(action);
  const held = privilegesOf(original);
  const gained = unique(privilegesOf(updated)).filter((privilege) => !held.includes(privilege));
  return gained.length > 0 ? [finding('privilege', `Its pods get ${enumerate(gained)}.`)] : [];
};
