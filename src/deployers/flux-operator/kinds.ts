const GROUP = 'fluxcd.controlplane.io';

/** What the operator's own annotations start with. */
export const OPERATOR_PREFIX = `${GROUP}/`;

export const FLUX_INSTANCE = { group: GROUP, kind: 'FluxInstance' };
export const RESOURCE_SET = { group: GROUP, kind: 'ResourceSet' };
export const INPUT_PROVIDER = { group: GROUP, kind: 'ResourceSetInputProvider' };

export type ControllerName = 'kustomize-controller' | 'helm-controller';
