// The names in Argo CD's API, from pkg/apis/application/{register.go,v1alpha1/application_defaults.go} of Argo CD 3.4.3.
import type { GroupKind } from '../../model/identity.ts';

export const ARGO_PREFIX = 'argocd.argoproj.io/';
export const APPLICATION: GroupKind = { group: 'argoproj.io', kind: 'Application' };
export const APPLICATION_SET: GroupKind = { ...APPLICATION, kind: 'ApplicationSet' };
export const APP_PROJECT: GroupKind = { ...APPLICATION, kind: 'AppProject' };
export const ARGO_API_VERSION = `${APPLICATION.group}/v1alpha1`;

/** Only an Application with this, or with a variant after a slash, takes its objects along when it is deleted. */
export const RESOURCES_FINALIZER = 'resources-finalizer.argocd.argoproj.io';

export const USUAL_NAMESPACE = 'argocd';
